"""Spread a table with a row for each parameter or sampling point into a column for each."""

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.media.limits import Limits
from fieldsense.media.tables.names import SIDES, meaning_of
from fieldsense.media.tables.numbers import is_number
from fieldsense.media.tables.readings import Times
from fieldsense.media.tables.table import Heading, Table, check_extent, distinct, numbered, sample_of


def key_columns(table: Table, taken: list[int]) -> dict[int, str]:
    """The columns that say what a row holds, with their roles: point, parameter or unit."""
    unread = {
        i: each.role for i, each in enumerate(table.headings) if not (each.meaning.quantity or i in taken)
    }
    keys = {}
    for index, role in unread.items():
        if role == "point" or (
            role in ("parameter", "unit") and any(h.role == "value" for h in table.headings)
        ):
            keys[index] = role
        elif role in (None, "place") and names_both_sides(table, index):
            keys[index] = "point"
    return keys


def names_both_sides(table: Table, index: int) -> bool:
    column = table.cells[:, index]
    texts = {
        cell for cell in (*column[:8], *sample_of(column)) if isinstance(cell, str) and not is_number(cell)
    }
    meanings = [meaning_of(text) for text in texts]
    return {meaning.side for meaning in meanings if not meaning.unknown} >= set(SIDES)


def spread(
    table: Table, keys: dict[int, str], others: list[int], times: Times | None, limits: Limits
) -> tuple[Table, Times | None]:
    """The columns `others`, once for each combination of keys. Rows of one time are joined."""
    key_rows = [
        tuple(str(cell).strip().removesuffix(".0") for cell in row)
        for row in table.cells[:, list(keys)].tolist()
    ]
    series, series_of = distinct(key_rows)
    if "parameter" in keys.values():
        others = [index for index in others if table.headings[index].role == "value"]
    row_of = np.arange(len(series_of)) if times is None else joined_rows(times, series_of)
    _, first = np.unique(row_of, return_index=True)
    check_extent(len(first), len(series) * len(others), limits)
    cells = np.full((len(first), len(series), len(others)), "", object)
    cells[row_of, series_of] = table.cells[:, others]
    headings = [
        _heading(table.headings[index], dict(zip(keys, texts, strict=True)), keys, len(series) > 1)
        for texts in series
        for index in others
    ]
    wide = table._replace(
        headings=numbered(headings),
        cells=cells.reshape(len(first), -1),
        row_numbers=table.row_numbers[first],
    )
    if len(first) < len(row_of):
        wide = wide._replace(row_word=f"the {table.row_word}s at the time of {table.row_word}")
    return wide, None if times is None else times[first]


def joined_rows(times: Times, series_of: Integers) -> Integers:
    """A row for each time; a series that repeats a time gets a further row, so that nothing is lost."""
    order = np.lexsort((series_of, times))
    new_time = np.r_[True, times[order][1:] != times[order][:-1]]
    new_run = new_time | np.r_[True, np.diff(series_of[order]) != 0]
    position = np.arange(len(order))
    repeat = position - np.maximum.accumulate(np.where(new_run, position, 0))
    rows = np.empty(len(order), int)
    rows[order] = np.unique(np.cumsum(new_time) * len(order) + repeat, return_inverse=True)[1]
    return rows


def _heading(heading: Heading, texts: dict[int, str], keys: dict[int, str], several: bool) -> Heading:
    parameter = " ".join(text for index, text in texts.items() if keys[index] == "parameter")
    context = tuple(
        text
        for index, text in texts.items()
        if keys[index] == "unit" or (keys[index] == "point" and meaning_of(text).side)
    )
    parts = [*texts.values(), "" if parameter else heading.name]
    name = " ".join(filter(None, parts)) if several else heading.name
    return Heading(name, parameter or heading.label, heading.context + context)
