"""One self-contained page of what training, an evaluation or a comparison found."""

from fieldsense.reports.pages import (
    check_report,
    write_comparison_report,
    write_evaluation_report,
    write_training_report,
)
from fieldsense.reports.standings import comparison_lines

__all__ = [
    "check_report",
    "comparison_lines",
    "write_comparison_report",
    "write_evaluation_report",
    "write_training_report",
]
