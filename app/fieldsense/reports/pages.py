"""The three pages, and writing them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2

from fieldsense import __version__
from fieldsense.errors import ReportError, UsageError
from fieldsense.model.model import Model
from fieldsense.reports import standings
from fieldsense.reports.curves import convergence
from fieldsense.storage import check_output, replacing
from fieldsense.training.job import Trained


def checked_report(report: str | os.PathLike[str] | None, others: Iterable[Path]) -> Path | None:
    """Refuse, before any long work, a report that cannot be written or would replace one of `others`."""
    if report is None:
        return None
    path = Path(report)
    # The suffix also keeps a slip of the hand from replacing a recording, a manifest or a model.
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"a report is a web page, so its name must end in .html, unlike {path}")
    check_output(path)
    if any(path.resolve() == other.resolve() for other in others):
        raise UsageError(f"{path} is also the data or the model: give the report a name of its own")
    return path


def write_training_report(path: Path, model: Model, trained: Trained) -> None:
    _write(
        path,
        "model.html",
        model,
        title=f"Training report: {model.name}",
        card=model.card,
        figures=model.card["held_out"],
        warnings=model.card["warnings"],
        convergence=convergence({model.card["tuner"]: trained.history}),
        **trained.sections(),
    )


def write_evaluation_report(
    path: Path, model: Model, figures: Mapping[str, Any], sections: Mapping[str, Any]
) -> None:
    _write(
        path,
        "model.html",
        figures,
        title=f"Evaluation report: {model.name}",
        card=model.card,
        figures=figures,
        warnings=figures["warnings"],
        **sections,
    )


def write_comparison_report(path: Path, figures: Mapping[str, Any], sections: Mapping[str, Any]) -> None:
    rows = figures["rows"]
    last = [row for row in rows if row.get("classes") == rows[-1].get("classes")]
    # Losses on different features do not share a scale.
    searches = [
        convergence({row["name"]: row["history"] for row in last if row["features"] == features}, features)
        for features in dict.fromkeys(row["features"] for row in last)
    ]
    _write(
        path,
        "comparison.html",
        figures,
        title=f"Comparison: {figures['domain']}",
        figures=figures,
        warnings=figures["warnings"],
        caution=standings.caution(figures),
        notes=standings.notes(figures),
        tables=standings.tables(figures),
        searches=[chart for chart in searches if chart],
        names={row["role"]: row["name"] for row in last},
        **{"classes": {}, "forecasts": {}, **sections},
    )


def _write(path: Path, template: str, result: object, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    templates.filters["short"] = _short
    page = templates.get_template(template).render(version=__version__, **values)
    try:
        with replacing(path) as temporary:
            # A file's name need not be valid Unicode.
            temporary.write_text(page, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        failure = ReportError(f"the report {path} cannot be written: {error.strerror}")
        failure.result = result
        raise failure from None


def _short(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_short, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "–" if value is None else str(value)
