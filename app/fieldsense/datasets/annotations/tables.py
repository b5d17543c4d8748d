"""Read selections from a Raven table, a CSV of detections or Audacity labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from fieldsense.datasets.typed_rows import Row, rows_of, text_of
from fieldsense.errors import UsageError
from fieldsense.media.spreadsheet import from_text

TABLE_SUFFIXES = (".txt", ".tsv", ".csv")

_STARTS = ("begin time (s)", "start (s)", "start")
_ENDS = ("end time (s)", "end (s)", "end")
_OFFSET = "file offset (s)"
_SOUNDS = ("begin path", "begin file", "file")
_PRESENT = "present"
_ANSWERS = {"": True, "yes": True, "y": True, "true": True, "1": True} | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
# A table with one of these began as a scan's or as a list of answers, and says nothing of the time between.
_PARTIAL_COLUMNS = ("confidence", "model", _PRESENT)
_SCAN_LABEL = "fieldsense scan:"
_UNNAMED = ("unknown", "unidentified", "?")
_LABELS = ("annotation", "label", "species", "common name", "class")
# Raven's own columns, and those that scans write. Measurements are known by their unit.
_NOT_LABELS = re.compile(
    r"selection|view|channel|confidence|score|time|file|recorded at|start|end|(begin|end) .*|.*\(.+\)|"
    r"model|(model )?version|threshold|present|"
)
_SECONDS = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_HEADER_LINES = 20


class Selection(NamedTuple):
    start: float
    end: float
    label: str
    """Empty where somebody marked a sound and did not name it."""
    sound: str = ""
    """The recording, as the table names it."""
    present: bool = True
    """False where somebody listened, and found that the label is not there."""


class Table(NamedTuple):
    selections: list[Selection]
    complete: bool
    """Whether somebody listened to all of the sound, so that what no selection touches is background."""


def read_selections(table: Path, label_column: str | None = None) -> list[Selection] | None:
    """The selections of `read_table`."""
    return found.selections if (found := read_table(table, label_column)) else None


def read_table(table: Path, label_column: str | None = None, encoding: str | None = None) -> Table | None:
    """None if the file is some other text. An empty file is Audacity's way to say that nothing is there."""
    if (text := text_of(table, encoding)) is None:
        return None
    for separator in "\t,;":
        rows = rows_of(table, text, separator)
        for _, (_, cells) in zip(range(_HEADER_LINES), rows, strict=False):
            header = [_column_name(cell) for cell in cells]
            # A manifest has a path, and may have times too.
            if _first(_STARTS, header) and _first(_ENDS, header) and "path" not in header:
                selections = _from_table(
                    table, header, [row for row in rows if row[1] != cells], label_column
                )
                return Table(selections, complete=not _first(_PARTIAL_COLUMNS, header))
    labels = [row for row in rows_of(table, text, "\t") if not row[1][0].startswith("\\")]
    if labels and not any(len(cells) > 1 and _SECONDS.fullmatch(cells[0]) for _, cells in labels):
        return None
    marked = [_from_audacity(table, line, cells) for line, cells in labels]
    selections = [each for each in marked if not each.label.startswith(_SCAN_LABEL)]
    return Table(selections, complete=selections == marked and ".fieldsense." not in table.name)


def _from_table(table: Path, header: list[str], rows: Sequence[Row], asked: str | None) -> list[Selection]:
    records = [(line, dict(zip(header, cells, strict=False))) for line, cells in rows]
    if not records:
        return []
    column = _label_column(table, header, [record for _, record in records], asked)
    start, end, sound = (_first(names, header) for names in (_STARTS, _ENDS, _SOUNDS))
    selections, shifts = [], defaultdict(list)
    for (line, record), (_, cells) in zip(records, rows, strict=True):
        if any(cells[len(header) :]):
            raise UsageError(f"line {line} of {table} has more cells than the header: put labels in quotes")
        begins, ends = _span(table, line, record.get(start, ""), record.get(end, ""))
        label, named = (from_text(record.get(name, "")) if name else "" for name in (column, sound))
        if record.get(_OFFSET):
            shifts[named].append(round(begins - _seconds(table, line, record[_OFFSET]), 3))
        if (present := _ANSWERS.get(record.get(_PRESENT, "").lower())) is None:
            raise UsageError(f"line {line} of {table} has {record[_PRESENT][:40]!r} where it needs yes or no")
        # BirdNET-Analyzer fills an empty table with one such row.
        if label != "nocall":
            selections.append(Selection(begins, ends, _normal(label), named, present))
    # Raven saves a selection once for each view and channel.
    return _from_each_sounds_start(dict.fromkeys(selections), shifts)


def _from_each_sounds_start(
    selections: Iterable[Selection], shifts: Mapping[str, list[float]]
) -> list[Selection]:
    """Over several sounds, Raven's times run on from one to the next, and only the offsets start anew.

    A sound's rows decide together how far, since whoever mends a time by hand leaves its offset as it was.
    """
    before = {sound: 0 if 0 in own else mode(own) for sound, own in shifts.items()}
    moved = []
    for each in selections:
        start, end = (max(0, round(time - before.get(each.sound, 0), 6)) for time in (each.start, each.end))
        moved.append(each._replace(start=start, end=end))
    return moved


def _label_column(table: Path, header: list[str], records: list[dict[str, str]], asked: str | None) -> str:
    if asked is not None:
        if (name := _column_name(asked)) not in header:
            raise UsageError(f"{table} has no column {asked!r}; it has {', '.join(filter(None, header))}")
        return name
    filled = [name for name in header if any(record.get(name) for record in records)]
    candidates = [name for name in filled if name in _LABELS]
    candidates = candidates or [name for name in filled if not _NOT_LABELS.fullmatch(name)]
    if not candidates:
        raise UsageError(f"{table} has no labels: add a column such as Annotation, and fill it in")
    if len(candidates) > 1:
        raise UsageError(
            f"{table} may have its labels in {' or '.join(map(repr, candidates))}: give --label-column"
        )
    return candidates[0]


def _from_audacity(table: Path, line: int, cells: list[str]) -> Selection:
    if len(cells) == 2 and not _SECONDS.fullmatch(cells[1]):
        cells = [cells[0], *cells]
    start, end, label, *_ = *cells, "", ""
    return Selection(*_span(table, line, start, end), _normal(label))


def _span(table: Path, line: int, start: str, end: str) -> tuple[float, float]:
    begins, ends = _seconds(table, line, start), _seconds(table, line, end)
    if ends < begins:
        raise UsageError(f"line {line} of {table} ends at {end} s, before its start at {start} s")
    return begins, ends


def _seconds(table: Path, line: int, cell: str) -> float:
    """Both programs write the decimal mark of the user's language, and never group thousands."""
    if not _SECONDS.fullmatch(cell):
        raise UsageError(f"line {line} of {table} has {cell[:40]!r} where it needs seconds, such as 12.5")
    return float(cell.replace(",", "."))


def _column_name(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).lower().replace("_", " ").split())


def _first(names: Sequence[str], header: Sequence[str]) -> str:
    return next((name for name in names if name in header), "")


def _normal(label: str) -> str:
    return "" if label.casefold() in _UNNAMED else unicodedata.normalize("NFC", label)
