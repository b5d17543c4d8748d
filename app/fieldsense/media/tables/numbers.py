"""A column of cells as numbers."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from fieldsense.arrays import Integers
from fieldsense.errors import InputError
from fieldsense.media.tables.aliases import MISSING
from fieldsense.media.tables.names import fold
from fieldsense.media.tables.options import option_hint
from fieldsense.media.tables.readings import Values
from fieldsense.media.tables.table import Cells, shown

_MISSING = frozenset(MISSING.split("|"))
# A trailing L is how Chinese laboratories write "below this detection limit".
_NUMBER = re.compile(r"'?([<≤>≥]?)=? ?([+-]?[.,]?\d[\d.,' ]*(?:e[+-]?\d+)?)(l?)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:,\d\d)*[,' ]\d{3})+(?:\.\d*)?")
_EITHER = re.compile(r"(?<![\d.,' ])[ ]*[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")
# A mark that cannot be one between thousands; or two of the other kind, which can be nothing else.
_PROOF = {
    mark: re.compile(
        rf"[{mark}](?:(?:\d\d?|\d{{4,}})(?![\d.,])"
        rf"|(?:(?<=(?<!\d)0.)|(?<=\d{{4}}.)|(?<=[{other} ]\d{{3}}.))\d{{3}}(?![\d.,]))"
    )
    for mark, other in (".,", ",.")
}
_SWAP_MARKS = str.maketrans(",.", ".,")


class Kind(IntEnum):
    NUMBER = 0
    EMPTY = 1
    MISSING = 2
    BELOW = 3
    ABOVE = 4
    TEXT = 5


class Numbers(NamedTuple):
    values: Values
    kinds: Integers


def is_number(cell: Any) -> bool:
    return type(cell) in (float, int) or (isinstance(cell, str) and bool(_NUMBER.fullmatch(fold(cell))))


def text_of(cells: Cells) -> str:
    return "\0".join([cell for cell in cells.tolist() if type(cell) is str])


def proven_marks(text: str) -> set[str]:
    """The marks that some number in the text uses for its decimals, beyond doubt."""
    return {mark for mark, proof in _PROOF.items() if mark in text and proof.search(text)}


def decimal_mark(name: str, text: str, table_marks: Callable[[], set[str]], points_are_decimal: bool) -> str:
    """A column's decimal mark: by its own numbers, or else by the rest of the table's."""
    if "," not in text and "." not in text:
        return "."
    marks = proven_marks(text) or table_marks()
    if len(marks) == 1:
        return next(iter(marks))
    if ("," in text or not points_are_decimal) and (doubtful := _EITHER.search(text)):
        raise InputError(
            f"{shown(doubtful[0])} in {shown(name)} may have a decimal mark or a thousands mark; "
            f"give the decimal mark with {option_hint('decimal', ',')}, or with decimal=.",
            "ambiguous_number",
            {"option": "decimal", "choices": [".", ","]},
        )
    return "."


def parse_numbers(cells: Cells, text: str, mark: str) -> Numbers:
    """`text` is `text_of(cells)`. Plain numbers are converted in bulk, and each other spelling once."""
    items = cells.tolist()
    types = set(map(type, items))
    if mark == "," and types == {str} and text.count("\0") == len(items) - 1:
        items = text.translate(_SWAP_MARKS).split("\0")
    elif mark == ",":
        items = [cell.translate(_SWAP_MARKS) if type(cell) is str else cell for cell in items]
    if "_" in text or bool in types:  # float() takes 1_0 and True.
        items = [str(cell).replace("_", "?") for cell in items]
    try:
        values = np.fromiter(map(float, items), float, len(items))
    except (ValueError, TypeError, OverflowError):
        values = np.fromiter(map(_float_or_nan, items), float, len(items))
    kinds = np.zeros(len(items), np.int8)
    odd = np.flatnonzero(~np.isfinite(values))
    empty = cells[odd] == ""
    kinds[odd[empty]] = Kind.EMPTY
    if len(odd := odd[~empty]):
        read = cache(_spelt_number)
        values[odd], kinds[odd] = zip(*(read(_short_text(items[row])) for row in odd.tolist()), strict=True)
    return Numbers(values, kinds)


def _short_text(cell: Any) -> str:
    return "inf" if type(cell) is int else str(cell)[:100]  # Only an enormous integer gets here.


def _float_or_nan(cell: Any) -> float:
    try:
        return float(cell) if cell != "" else nan
    except (ValueError, TypeError, OverflowError):
        return nan


def _spelt_number(cell: str) -> tuple[float, int]:
    """A cell in which a point is the decimal mark, unless it plainly uses a comma."""
    text = fold(cell).replace("−", "-").replace("’", "'")
    if text in _MISSING:
        return nan, Kind.MISSING if text else Kind.EMPTY
    if not (match := _NUMBER.fullmatch(text)):
        return nan, Kind.TEXT
    bound, digits, below = match.groups()
    digits = digits.strip()
    value = _float_or_nan(
        re.sub("[,' ]", "", digits) if _GROUPED.fullmatch(digits) else digits.replace(",", ".")
    )
    if not -inf < value < inf:
        return nan, Kind.TEXT
    if below or bound in ("<", "≤"):
        return value / 2, Kind.BELOW
    return value, Kind.ABOVE if bound else Kind.NUMBER
