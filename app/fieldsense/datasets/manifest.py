"""Read a manifest: a CSV with `path`, `label` and optionally `group`, `source`, `credit`, `license`."""

import unicodedata
from pathlib import Path, PureWindowsPath

from fieldsense.datasets.examples import Dataset, Example
from fieldsense.datasets.typed_rows import Row, rows_of, text_of
from fieldsense.errors import UsageError
from fieldsense.media.spreadsheet import from_text
from fieldsense.model.card import Credit

NO_LICENCE = "no licence stated"


def read_manifest(manifest: Path, group_by: str | None, encoding: str | None = None) -> Dataset:
    """Its labelled files, grouped by the column `group_by`, or else by `group` where it has one."""
    header, rows = _header_and_rows(manifest, encoding)
    column = "group" if group_by is None else group_by.strip().lower()
    if group_by is not None and column not in header:
        raise UsageError(f"{manifest} has no column {group_by!r}; it has {', '.join(header)}")
    examples, warnings, credits = [], [], set()
    for line, cells in rows:
        row = dict(zip(header, cells, strict=False))
        if any(cells[len(header) :]):
            raise UsageError(
                f"line {line} of {manifest} has more cells than the header: put labels in quotes"
            )
        if not row.get("path") or not row.get("label"):
            warnings.append(f"skipped line {line} of {manifest.name}: it has no path or no label")
            continue
        path = row["path"].replace("\\", "/")
        examples.append(
            Example(
                path=manifest.parent / path,
                name=_public_name(path, line),
                label=unicodedata.normalize("NFC", from_text(row["label"])),
                group=f"{column} {row[column].casefold()}" if row.get(column) else path,
                source=unicodedata.normalize("NFC", row.get("source", "")),
            )
        )
        if credit := row.get("credit") or row.get("source"):
            credits.add((credit, row.get("license") or row.get("licence") or NO_LICENCE))
    if not examples:
        raise UsageError(f"{manifest} lists no labelled files")
    refuse_two_spellings(manifest, {example.label for example in examples})
    return Dataset(
        examples=examples,
        grouped_by=column if column in header else "file",
        credits=[Credit(credit=credit, licence=licence) for credit, licence in sorted(credits)],
        warnings=warnings,
    )


def _public_name(path: str, line: int) -> str:
    """Names go into cards and reports, which must not show the folders of whoever trained the model."""
    parsed = PureWindowsPath(path)
    return f"{parsed.name} (line {line})" if parsed.anchor or ".." in parsed.parts else path


def _header_and_rows(manifest: Path, encoding: str | None) -> tuple[list[str], list[Row]]:
    """The header is the first row that, under some separator, names both required columns."""
    text = text_of(manifest, encoding) or ""
    for separator in ",;\t|":
        rows = rows_of(manifest, text, separator)
        for _, cells in rows:
            header = [cell.lower() for cell in cells]
            if {"path", "label"} <= set(header):
                return header, [(line, row) for line, row in rows if row != cells]
    raise UsageError(f"{manifest} is not a manifest: it must be a CSV with the columns path and label")


def folded_label(label: str) -> str:
    """The same for all ways to type a label. Phones and word processors curl apostrophes unasked."""
    return " ".join(label.casefold().replace("\u2019", "'").split())


def refuse_two_spellings(manifest: Path, labels: set[str]) -> None:
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        if (other := spellings.setdefault(folded_label(label), label)) != label:
            raise UsageError(
                f"{manifest} has the labels {other!r} and {label!r}, which differ only in letter case, "
                "spaces or the kind of apostrophe: spell them alike, or rename one"
            )
