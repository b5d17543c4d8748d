"""Cells on their way to becoming readings, and how many there may be."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fieldsense.arrays import Integers
from fieldsense.errors import LimitError
from fieldsense.media.limits import Limits
from fieldsense.media.tables.names import Meaning, meaning_of, role_of

# Text, numbers, and a workbook's dates and times. An empty cell is "".
Cells: TypeAlias = NDArray[np.object_]

MAX_COLUMNS = 2_000
MAX_CELLS = 30_000_000
MAX_BYTES = 1_000_000_000
MAX_REPEATED_TEXT = 250_000_000
HEADER_ROWS = 200  # How far down the header may be.
LONG_HISTORY = 20  # From this many rows on, a bad cell is a sensor's fault and not the caller's slip.


class Sheet(NamedTuple):
    """A file's cells as they stand, titles and all."""

    grid: Cells
    name: str = ""
    widths: Integers | None = None  # The fields on each line of a text file.
    points_are_decimal: bool = True  # False where 1.234 may be over a thousand.


@dataclass(frozen=True, eq=False)
class Heading:
    name: str  # What the user calls the column.
    label: str  # What names its quantity.
    context: tuple[str, ...] = ()  # The header cells above and below it.

    @cached_property
    def meaning(self) -> Meaning:
        return meaning_of(self.label, self.context)

    @cached_property
    def role(self) -> str | None:
        return role_of(self.label)


class Table(NamedTuple):
    """Named columns. `cells` is (rows, columns), and `row_numbers` count from 1 as the source does."""

    headings: tuple[Heading, ...]
    cells: Cells
    row_numbers: Integers
    row_word: str = "row"
    title: str = ""
    points_are_decimal: bool = True

    def take(self, rows: NDArray[Any]) -> "Table":
        return self._replace(cells=self.cells[rows], row_numbers=self.row_numbers[rows])

    def select(self, columns: Sequence[int]) -> "Table":
        if len(columns) == len(self.headings):
            return self
        return self._replace(headings=tuple(self.headings[i] for i in columns), cells=self.cells[:, columns])

    def place(self, row: int | np.integer[Any]) -> str:
        return f"{self.row_word} {self.row_numbers[row]}"


def numbered(headings: Sequence[Heading]) -> tuple[Heading, ...]:
    """The headings with repeated names told apart: TP, TP#2."""
    seen: Counter[str] = Counter()
    taken = {heading.name for heading in headings}
    result = []
    for heading in headings:
        name = heading.name
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}#{seen[name]}" in taken:
                seen[name] += 1
            heading = replace(heading, name=f"{name}#{seen[name]}")
        result.append(heading)
    return tuple(result)


def grid_of(rows: Iterable[Sequence[Any]], limits: Limits) -> tuple[Cells, Integers]:
    """Rows of any lengths as one rectangle, and their lengths."""
    # One flat list: keeping a list for each row would have the garbage collector visit them again and again.
    cells: list[Any] = []
    lengths = []
    for row in rows:
        cells += row
        lengths.append(len(row))
    height, width = len(lengths), max(lengths, default=0)
    check_extent(height, width, limits, spare_rows=HEADER_ROWS)
    widths, flat = np.array(lengths, int), np.fromiter(cells, object, len(cells))
    if len(cells) == height * width:
        return flat.reshape(height, width), widths
    grid = np.full((height, width), "", object)
    grid[np.arange(width) < widths[:, None]] = flat
    return grid, widths


def check_extent(rows: int, columns: int, limits: Limits, spare_rows: int = 0) -> None:
    if rows > limits.max_rows + spare_rows:
        excess = f"{rows:,} rows; the limit is {limits.max_rows:,}"
    elif columns > MAX_COLUMNS:
        excess = f"{columns:,} columns; the limit is {MAX_COLUMNS:,}"
    elif rows * columns > MAX_CELLS:
        excess = f"{rows * columns:,} cells; the limit is {MAX_CELLS:,}"
    else:
        return
    raise LimitError(
        f"the table spans {excess}. "
        "Send a shorter period or fewer columns, and clear any stray cells far from the readings"
    )


def check_text(characters: int) -> None:
    """A workbook stores a text once, however many cells show it."""
    if characters > MAX_REPEATED_TEXT:
        raise LimitError(
            f"the workbook's cells hold {characters:,} characters of text; the limit is "
            f"{MAX_REPEATED_TEXT:,}. Remove the columns of long text"
        )


def sample_of(cells: Cells, size: int = 24) -> list[Any]:
    """Some filled cells, from all along a column."""
    spread = [cell for cell in cells[:: max(1, len(cells) // size)] if cell != ""]
    if len(spread) >= min(size // 2, len(cells)):
        return spread
    filled = cells[cells != ""]
    return list(filled[:: max(1, len(filled) // size)])


def mostly(test: Callable[[Any], bool], sample: list[Any]) -> bool:
    return 2 * sum(map(test, sample)) > len(sample)


def shown(cell: object) -> str:
    """A cell for a message: quoted if it is text, and never long."""
    text = f"{cell:g}" if isinstance(cell, float) else str(cell).strip()
    text = text if len(text) <= 60 else text[:57] + "..."
    return repr(text) if isinstance(cell, str) else text


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more


def distinct(items: list[Any]) -> tuple[list[Any], Integers]:
    """The distinct items in order of appearance, and each item's index among them."""
    index = {item: number for number, item in enumerate(dict.fromkeys(items))}
    return list(index), np.fromiter(map(index.__getitem__, items), int, len(items))


def left_out(table: Table, rows: NDArray[Any] | list[int], reason: str) -> str:
    """A warning that names the rows, which are given by their indices or by a mask."""
    numbers = table.row_numbers[rows]
    more = f" and {len(numbers) - 8:,} more" if len(numbers) > 8 else ""
    shown_rows = ", ".join(map(str, numbers[:8]))
    return f"left out as {reason}: {table.row_word}{'s' * (len(numbers) > 1)} {shown_rows}{more}"
