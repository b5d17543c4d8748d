"""Obey the columns that qualify a row's value, time or place, or stop and name them.

Ignoring one would mix faulty readings with good ones, or the river's with the plant's.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from fieldsense.arrays import Booleans, Integers
from fieldsense.errors import InputError, UsageError
from fieldsense.media.tables.aliases import CODES, QUANTITIES
from fieldsense.media.tables.columns import find_column
from fieldsense.media.tables.long_form import names_both_sides
from fieldsense.media.tables.names import fold, meaning_of, without_flag_word
from fieldsense.media.tables.numbers import is_number
from fieldsense.media.tables.options import TableOptions, column_hint
from fieldsense.media.tables.readings import Times
from fieldsense.media.tables.table import (
    Cells,
    Heading,
    Table,
    distinct,
    left_out,
    listed,
    mostly,
    sample_of,
    shown,
)

_MOST_CODES = 12
_OPC_GOOD = 192
_KIND_OF_CODE = {code: kind for kind, codes in CODES.items() for code in codes.split("|")}
_CLOCK_SUFFIX = re.compile(r"[ap]\.?m\.?|z|utc|gmt|(?:utc|gmt)?[+-]?\d\d?(?::?\d\d)?")


def qualified(
    table: Table, asked: dict[int, str], options: TableOptions, warnings: list[str]
) -> tuple[Table, list[int]]:
    """The table with its qualifying columns obeyed, and which those are."""
    obeyed = []
    for name, wanted in options.where.items():
        table, index = _where(table, name, str(wanted))
        obeyed.append(index)
    found = [index for index, heading in enumerate(table.headings) if heading.role in _RULES]
    # Rows are chosen first, so that the flags of those that are left out raise no question.
    for role, obey in _RULES.items() if found else ():
        for index in found:
            if table.headings[index].role != role or index in asked or index in obeyed:
                continue
            if (changed := obey(table, index, asked, warnings)) is not None:
                table = changed
                obeyed.append(index)
    return table, obeyed


def refuse_mixed_series(table: Table, times: Times, keys: Iterable[int], unread: Collection[int]) -> None:
    """A column of codes that tells apart the rows of one time means that the table holds several series."""
    candidates = [index for index in unread if not mostly(is_number, sample_of(table.cells[:, index]))]
    if not candidates:
        return

    def split(groups: Integers, index: int) -> Integers:
        codes, code_of = _codes(table.cells[:, index])
        return np.unique(groups * len(codes) + code_of, return_inverse=True)[1]

    groups: Integers = np.unique(times, return_inverse=True)[1]
    for index in keys:
        groups = split(groups, index)
    if (repeats := len(groups) - 1 - groups.max()) < max(len(groups) / 5, 2):
        return
    for index in candidates:
        codes = list(filter(None, _codes(table.cells[:, index])[0]))
        if 1 < len(codes) <= _MOST_CODES and split(groups, index).max() - groups.max() > repeats / 2:
            raise _question(table, index, "tells apart rows of the same time")


def _where(table: Table, name: str, wanted: str) -> tuple[Table, int]:
    if (index := find_column(table.headings, name)) is None:
        names = listed([heading.name for heading in table.headings], 50)
        raise UsageError(f"where names {shown(name)}, but the columns are {names}")
    codes, code_of = _codes(table.cells[:, index])
    # A spreadsheet turns the outfall 001 into 1.
    kept = np.array([fold(code).lstrip("0") == fold(wanted).lstrip("0") and code != "" for code in codes])
    if not kept.any():
        raise UsageError(f"no row has {shown(wanted)} in {shown(name)}, which holds {listed(codes)}")
    return table.take(kept[code_of]), index


def _one_place(table: Table, index: int, asked: dict[int, str], warnings: list[str]) -> Table | None:
    if names_both_sides(table, index):
        return None
    river = _rows_of(table, index, "receiving water")
    if river.any() and not river.all():
        warnings.append(left_out(table, river, f"receiving water, by {shown(table.headings[index].name)}"))
        table = table.take(~river)
    if len(_filled_codes(table, index)) > 1 or river.all():
        raise _question(table, index, "says where each sample was taken")
    return table


def _one_statistic(table: Table, index: int, asked: dict[int, str], warnings: list[str]) -> Table:
    codes, name = _filled_codes(table, index), table.headings[index].name
    if len(codes) < 2:
        return table
    means = [code for code in codes if re.search("avg|average|mean|均", fold(code))]
    if len(means) != 1:
        raise _question(table, index, "says what kind of figure each row holds")
    other = next(code for code in codes if code not in means)
    warnings.append(
        f"only the rows whose {shown(name)} is {shown(means[0])} were read; "
        f"choose others with {_where_hint(name, other)}"
    )
    return _where(table, name, means[0])[0]


def _flags(table: Table, index: int, asked: dict[int, str], warnings: list[str]) -> Table | None:
    name, codes = table.headings[index].name, _filled_codes(table, index)
    if len(codes) > _MOST_CODES or not (scope := _scope(table, index, asked)):
        return None
    kinds = {code: _KIND_OF_CODE.get(fold(code).partition(":")[0].split(" - ")[0]) for code in codes}
    if str(_OPC_GOOD) in codes:
        kinds |= {code: "good" if int(code) >= _OPC_GOOD else "bad" for code in codes if code.isdecimal()}
    spellings, code_of = _codes(table.cells[:, index])
    if None in kinds.values() and len(spellings) > 1:
        raise _question(table, index, "may say which readings can be trusted")
    kind = np.array([kinds.get(code) for code in spellings])[code_of]
    cells = table.cells.copy()
    for column in scope:
        for row in np.flatnonzero((kind == "<") | (kind == ">")).tolist():
            if is_number(cells[row, column]):
                cells[row, column] = kind[row] + str(cells[row, column]).lstrip("<>≤≥ ")
        cells[kind == "bad", column] = ""
    if bad := [code for code in codes if kinds[code] == "bad"]:
        warnings.append(left_out(table, kind == "bad", f"{shown(name)} is {listed(bad, 3)}"))
    return table._replace(cells=cells)


def _units(table: Table, index: int, asked: dict[int, str], warnings: list[str]) -> Table | None:
    """In a table with a row for each parameter, the unit is one of the keys that it is spread by."""
    codes = _filled_codes(table, index)
    if any(each.role == "value" for each in table.headings) or not any(meaning_of(c).unit for c in codes):
        return None
    if len({meaning_of(code).unit for code in codes}) > 1:
        raise _question(table, index, "gives more than one unit")
    headings = list(table.headings)
    for column in _scope(table, index, asked):
        quantity = QUANTITIES.get(headings[column].meaning.quantity or "")
        if column == index - 1 or quantity is None or quantity.sampled == "either side":
            each = headings[column]
            headings[column] = Heading(each.name, each.label, (*each.context, codes[0]))
    return table._replace(headings=tuple(headings))


def _clock_suffix(table: Table, index: int, asked: dict[int, str], warnings: list[str]) -> Table | None:
    """AM or PM, or the offset from UTC, joins the clock time that it belongs to."""
    codes, code_of = _codes(table.cells[:, index])
    timed = [i for i in range(len(table.headings)) if i != index and ":" in str(table.cells[0, i])]
    if not timed or not all(_CLOCK_SUFFIX.fullmatch(fold(code)) for code in codes if code):
        return None
    suffixes = [f"+{code}" if code[:1].isdigit() else code.upper() for code in codes]
    cells, column = table.cells.copy(), min(timed, key=lambda other: abs(other - index))
    cells[:, column] = [
        cell and f"{cell} {suffixes[code]}".strip()
        for cell, code in zip(cells[:, column], code_of, strict=True)
    ]
    return table._replace(cells=cells)


_RULES = {
    "place": _one_place,
    "statistic": _one_statistic,
    "flag": _flags,
    "unit": _units,
    "clock suffix": _clock_suffix,
}


def _scope(table: Table, index: int, asked: dict[int, str]) -> list[int]:
    """The columns of values that a qualifier is about: those it names, else the one before it, else all."""
    headings, own = table.headings, table.headings[index]
    values = [
        column
        for column, each in enumerate(headings)
        if each.role != own.role and asked.get(column) not in ("time", "ignore")
        if each.meaning.quantity or each.role == "value" or column in asked
    ]
    if (named := meaning_of(without_flag_word(own.label), own.context)).quantity:
        values = [
            column
            for column in values
            if headings[column].meaning.quantity == named.quantity
            and named.side in (None, headings[column].meaning.side)
        ]
    repeated = sum(fold(each.label) == fold(own.label) for each in headings) > 1
    return [column for column in values if column < index][-1:] if repeated else values


def _codes(cells: Cells) -> tuple[list[str], Integers]:
    spellings, spelling_of = distinct(cells.tolist())
    texts = ["" if cell == "null" else str(cell).strip().removesuffix(".0") for cell in spellings]
    codes, code_of = distinct(texts)
    return codes, code_of[spelling_of]


def _filled_codes(table: Table, index: int) -> list[str]:
    """The commonest first."""
    codes, code_of = _codes(table.cells[:, index])
    return [codes[code] for code, _ in Counter(code_of.tolist()).most_common() if codes[code]]


def _rows_of(table: Table, index: int, kind: str) -> Booleans:
    codes, code_of = _codes(table.cells[:, index])
    rows: Booleans = np.array([_KIND_OF_CODE.get(fold(code)) == kind for code in codes])[code_of]
    return rows


def _where_hint(name: str, code: str) -> str:
    return column_hint(name, code, "where")


def _question(table: Table, index: int, what_it_does: str) -> InputError:
    name, codes = table.headings[index].name, _filled_codes(table, index)
    return InputError(
        f"{shown(name)} {what_it_does}, and holds {listed(codes)}; choose the rows to read with "
        f"{_where_hint(name, codes[0])}, or read them all with {column_hint(name, 'ignore')}",
        "ambiguous_rows",
        {"option": "where", "choices": [f"{name}:{code}" for code in codes[:_MOST_CODES]], "columns": [name]},
    )
