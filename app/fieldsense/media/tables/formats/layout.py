"""Find the header and the rows of readings among a sheet's titles, units and notes."""

from collections import Counter
from itertools import groupby, pairwise, takewhile
from typing import Any

import numpy as np

from fieldsense.arrays import Booleans
from fieldsense.errors import InputError
from fieldsense.media.tables.names import meaning_of, role_of
from fieldsense.media.tables.numbers import is_number
from fieldsense.media.tables.table import HEADER_ROWS, Cells, Heading, Sheet, Table, numbered
from fieldsense.media.tables.times.date_text import is_clock, is_date

_PROBED_COLUMNS = 60


def table_of_sheet(sheet: Sheet) -> Table:
    grid, row_word, title = sheet.grid, "row", [sheet.name]
    if (dates_row := _row_of_dates(grid)) is not None:
        title += [text for row in grid[:dates_row] for text in _texts(row)]
        grid, row_word = grid[dates_row:].T, "column"
    block, start = _header_block(grid)
    texts = {row: _texts(grid[row]) for row in range(start)}
    main = max(block, key=lambda row: _header_score(texts[row]))
    touching = takewhile(
        lambda row: row in block and _is_group_row(texts[row], texts[main]), (main - 1, main - 2)
    )
    above = sorted(touching)
    below = [row for row in block if row > main]
    title += [text for row in range(main) if row not in above for text in texts[row]]
    if sheet.widths is not None and row_word == "row":
        _refuse_long_rows(grid, start, int(sheet.widths[block].max()))
    headings = _headings([texts[row] for row in (*above, main, *below)], len(above))
    body = grid[start:]
    rows = np.flatnonzero(_filled_rows(body))
    columns = [
        index for index, heading in enumerate(headings) if heading.label or (body[:, index] != "").any()
    ]
    if len(rows) < len(body) or len(columns) < len(headings):
        body = body[np.ix_(rows, np.array(columns, int))]
    named = numbered([headings[index] for index in columns])
    title_text = " ; ".join(filter(None, title))
    return Table(named, body, rows + start + 1, row_word, title_text, sheet.points_are_decimal)


def _texts(row: Cells) -> list[str]:
    return [" ".join(str(cell).split()).removesuffix(".0") for cell in row]


def _is_value(cell: Any) -> bool:
    return cell != "" and (is_number(cell) or is_date(cell) or is_clock(cell))


def _known_names(texts: list[str]) -> int:
    meanings = [meaning_of(text) for text in texts if text]
    return sum(bool(meaning.quantity or meaning.is_time) for meaning in meanings)


def _header_score(texts: list[str]) -> tuple[int, int]:
    filled = sum(map(bool, texts))
    # A title may well mention a quantity.
    return _known_names(texts) if filled > 1 or len(texts) == 1 else 0, filled


def _row_of_dates(grid: Cells) -> int | None:
    """The row along which the days run, if the table lies on its side."""
    for index, row in enumerate(grid[: min(20, len(grid) - 1), :_PROBED_COLUMNS]):
        cells = [cell for cell in row[1:] if cell != ""]
        if len(cells) >= 2 and not is_date(row[0]) and sum(map(is_date, cells)) >= max(2, len(cells) - 2):
            under = grid[index + 1 : index + HEADER_ROWS, :_PROBED_COLUMNS]
            dated = [column for column, cell in enumerate(row) if is_date(cell)]
            filled = [cell for cell in under[:3, dated].ravel() if cell != ""]
            numbers = sum(is_number(cell) and not is_date(cell) for cell in filled)
            if 2 * numbers > len(filled) and not any(map(is_date, under[:, 0])):
                return index
    return None


def _header_block(grid: Cells) -> tuple[list[int], int]:
    """The run of rows of text that is most like a header, and the first row of values after it."""
    head = {index: _texts(row) for index, row in enumerate(grid[:HEADER_ROWS, :_PROBED_COLUMNS])}
    filled = [index for index, texts in head.items() if any(texts)]
    if not filled:
        raise InputError("the table is empty", "no_readings")

    def is_text_row(index: int) -> bool:
        values = (text for text in head[index] if _is_value(text))
        if (first := next(values, None)) is None:
            return True
        # A header may have a column or two named by a number.
        return not is_date(first) and _known_names(head[index]) > 1 + sum(1 for _ in values)

    runs = [(is_text, list(rows)) for is_text, rows in groupby(filled, is_text_row)]
    blocks = [(rows, runs[i + 1][1][0]) for i, (is_text, rows) in enumerate(runs[:-1]) if is_text]
    if blocks:
        return max(blocks, key=lambda block: max(_header_score(head[row]) for row in block[0]))
    if runs[0][0]:
        raise InputError("the table has no rows of numbers under a header; send CSV, TSV, xlsx, xls or JSON "
                         "with at least one reading", "no_readings")  # fmt: skip
    raise InputError(
        "the table has no header, and columns are matched by name; add a first row such as "
        "time,effluent_tp,effluent_nh3",
        "no_header",
    )


def _is_group_row(texts: list[str], names: list[str]) -> bool:
    """Whether a row above the names labels some of the columns. A title starts at the edge, alone."""
    edge = next(index for index, name in enumerate(names) if name)
    filled = [index for index, text in enumerate(texts) if text]
    return len(filled) > 1 or filled[0] > edge or not names[filled[0]]


def _headings(rows: list[list[str]], main: int) -> list[Heading]:
    stacks = _spanned(rows)
    labels = [
        next(filter(None, [stack[main], *reversed(stack[:main]), *stack[main:]]), "") for stack in stacks
    ]
    repeats = Counter(labels)
    headings = []
    for number, (label, stack) in enumerate(zip(labels, stacks, strict=True), 1):
        whole = " ".join(filter(None, stack))
        # Under "Value" or a unit, the quantity is named higher up.
        plain = not meaning_of(label).quantity and not meaning_of(label).is_time and not role_of(label)
        lifted = next((text for text in stack if plain and _names_quantity(text)), None)
        name = whole if repeats[label] > 1 else label
        context = tuple(text for text in stack if text and text != label)
        headings.append(Heading(name or f"column {number}", whole if lifted else label, context))
    return headings


def _names_quantity(text: str) -> bool:
    meaning = meaning_of(text)
    return bool(meaning.quantity) and not meaning.unknown


def _spanned(rows: list[list[str]]) -> list[list[str]]:
    """Each column's header cells. A merged cell is saved once, and covers the blanks on its right."""
    stacks = [list(stack) for stack in zip(*rows, strict=True)]
    for left, stack in pairwise(stacks):
        first = next((level for level, text in enumerate(stack) if text), 0)
        for level in range(first):
            if not meaning_of(left[level]).is_time:
                stack[level] = left[level]
    return stacks


def _filled_rows(body: Cells) -> Booleans:
    filled = np.zeros(len(body), bool)
    for column in body.T:
        rest = np.flatnonzero(~filled)
        filled[rest] = column[rest] != ""
    return filled


def _refuse_long_rows(grid: Cells, start: int, width: int) -> None:
    """A row with more fields than the header has its values under the wrong names."""
    if (long := np.flatnonzero((grid[start:, width:] != "").any(axis=1))).size:
        raise InputError(
            f"row {start + long[0] + 1} has more fields than the header's {width}; name every column, "
            'and put quotation marks around any value that contains the separator, such as "1,5"',
            "unreadable_table",
        )
