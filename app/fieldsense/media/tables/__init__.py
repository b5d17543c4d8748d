"""Plant readings from JSON, CSV and workbooks, as their users saved them."""

from typing import TYPE_CHECKING, Any

from fieldsense.media.tables.options import TableOptions
from fieldsense.media.tables.readings import ColumnReport, Readings

if TYPE_CHECKING:
    from fieldsense.media.tables.reader import read_readings

__all__ = ["ColumnReport", "Readings", "TableOptions", "read_readings"]


def __getattr__(name: str) -> Any:
    """Every command imports the options, and few need the reader, which is slow to import."""
    if name != "read_readings":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fieldsense.media.tables.reader import read_readings

    return read_readings
