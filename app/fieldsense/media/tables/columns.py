"""Decide what each column is read as: by the options first, then by its name, never by its position."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from typing import NamedTuple

from fieldsense.errors import Doubt, InputError, UsageError
from fieldsense.media.tables.aliases import QUANTITIES
from fieldsense.media.tables.names import (
    CANONICAL,
    Meaning,
    canonical_name,
    fold,
    side_in_title,
    target_name,
    unit_in_title,
)
from fieldsense.media.tables.options import TableOptions, column_hint, option_hint
from fieldsense.media.tables.table import Heading, listed, shown

UNKNOWN = "the name is not one that we know"
_CONCENTRATIONS = {name for name, quantity in CANONICAL.items() if quantity.sampled == "either side"}
# Doubt about these stops the reading. Doubt about any other column only leaves it out, with a warning.
_TARGETS = ("effluent_tp", "effluent_nh3")


class ColumnUse(NamedTuple):
    """A column is read as `scale * cell + shift`, which must lie from `low` to `high`."""

    read_as: str | None
    note: str = ""
    scale: float = 1
    shift: float = 0
    low: float = -inf
    high: float = inf
    flow_unit: str = ""
    in_doubt: bool = False
    """It is unused, but may hold what the user wants forecast."""


_SIDELESS = ColumnUse(None, "it may be influent or effluent", in_doubt=True)
_UNCONVERTIBLE = "that we can convert"


def asked_for(headings: Sequence[Heading], options: TableOptions) -> dict[int, str]:
    """What the options say to read each column as, by the column's index."""
    asked = {}
    for name in options.keep:
        if name not in CANONICAL and (index := find_column(headings, name)) is not None:
            asked[index] = name
    for name, read_as in options.columns.items():
        if (index := find_column(headings, name)) is not None:
            word = fold(read_as)
            asked[index] = word if word in ("time", "ignore") else target_name(word) or read_as.strip()
    return asked


def find_column(headings: Sequence[Heading], name: str) -> int | None:
    names = [heading.name for heading in headings]
    if name in names:
        return names.index(name)
    folded = [fold(other) for other in names]
    return next(
        (folded.index(key) for key in (fold(name), fold(name).removesuffix("#1")) if key in folded), None
    )


def check_names_exist(names: Iterable[str], options: TableOptions) -> None:
    headings = [Heading(name, name) for name in dict.fromkeys(names)]
    for name in options.columns:
        if find_column(headings, name) is None:
            found = listed([heading.name for heading in headings], 50)
            raise UsageError(f"columns names {shown(name)}, but the columns are {found}")


@lru_cache(maxsize=16)
def plan_columns(
    headings: tuple[Heading, ...],
    requested: tuple[tuple[int, str], ...],
    given_side: str | None,
    title: str,
    empty: frozenset[int],
) -> tuple[tuple[ColumnUse, ...], tuple[str, ...]]:
    """A use for each column of values, and warnings. `requested` holds the items of `asked_for`."""
    asked, meanings = dict(requested), [heading.meaning for heading in headings]
    stated = {meaning.side for meaning in meanings if meaning.quantity and meaning.side}
    title_side = side_in_title(title) if title else None
    side = given_side or (title_side if stated <= {title_side} else None)
    title_unit, title_unit_text = unit_in_title(title)
    uses, warnings = [], []
    for index, (heading, meaning) in enumerate(zip(headings, meanings, strict=True)):
        if asked.get(index) == "ignore":
            use = ColumnUse(None, "ignored, as asked")
        elif asked.get(index) == "time":
            use = ColumnUse(None, "it adds nothing to the time")
        elif index in empty:
            use = ColumnUse(None, "it has no values")
        elif index in asked:
            use = _as_asked(heading.name, meaning, asked[index])
        else:
            if not meaning.unit and f"effluent_{meaning.quantity}" in _CONCENTRATIONS:
                meaning = replace(meaning, unit=title_unit, unit_text=title_unit_text)
            use = _by_name(meaning, side, bool(stated))
        if use.note.endswith(_UNCONVERTIBLE):
            warnings.append(f"{shown(heading.name)} is unused: {use.note}")
        uses.append(use)
    warnings += _settle_repeats(headings, uses, asked)
    if sideless := [index for index, use in enumerate(uses) if use == _SIDELESS]:
        warnings.append(_settle_sideless(headings, meanings, uses, sideless, asked))
    return tuple(uses), tuple(warnings)


def _by_name(meaning: Meaning, table_side: str | None, columns_state_sides: bool) -> ColumnUse:
    if meaning.quantity is None:
        return ColumnUse(None, UNKNOWN, in_doubt=True)
    if meaning.refusal:
        return ColumnUse(None, f"it is {meaning.refusal}")
    if meaning.unknown:
        return ColumnUse(
            None, f"it names {meaning.quantity} but also {listed(meaning.unknown, 3)}", in_doubt=True
        )
    sampled = QUANTITIES[meaning.quantity].sampled
    follows_table = sampled == "either side" or (sampled == "influent" and not columns_state_sides)
    read_as = canonical_name(meaning.quantity, meaning.side or (table_side if follows_table else None))
    use = _in_our_unit(read_as or f"effluent_{meaning.quantity}", meaning)
    return _SIDELESS if use.read_as and not read_as else use


def _as_asked(name: str, meaning: Meaning, read_as: str) -> ColumnUse:
    if read_as not in CANONICAL:
        return ColumnUse(read_as, "as asked")
    use = _in_our_unit(read_as, meaning)
    if use.read_as is None:
        raise InputError(
            f"{shown(name)} cannot be read as {read_as}: {use.note}. "
            "Convert it, or give it a name of your own",
            "unknown_unit",
        )
    return use


def _in_our_unit(read_as: str, meaning: Meaning) -> ColumnUse:
    quantity, unit = CANONICAL[read_as], meaning.unit
    # Flow keeps the plant's own unit, tonnes included. A unit over pH belongs to its neighbours.
    if unit is None or quantity.dimension in ("flow", "pH"):
        flow_unit = meaning.unit_text if quantity.dimension == "flow" else ""
        return ColumnUse(read_as, low=quantity.low, high=quantity.high, flow_unit=flow_unit)
    if unit.dimension == quantity.dimension:
        note = f"converted from {meaning.unit_text}" if unit.scale != 1 else ""
        return ColumnUse(read_as, note, unit.scale, unit.shift, quantity.low, quantity.high)
    if unit.dimension == "mass":
        return ColumnUse(None, f"it is a load in {meaning.unit_text}")
    return ColumnUse(
        None,
        f"its unit, {meaning.unit_text}, is no unit of {quantity.dimension} {_UNCONVERTIBLE}",
        in_doubt=True,
    )


def _settle_repeats(headings: Sequence[Heading], uses: list[ColumnUse], asked: dict[int, str]) -> list[str]:
    """Leave at most one column for each name."""
    claims = defaultdict(list)
    for index, use in enumerate(uses):
        if use.read_as:
            claims[use.read_as].append(index)
    warnings = []
    for read_as, rivals in claims.items():
        if len(rivals) == 1:
            continue
        names = [headings[index].name for index in rivals]
        chosen = [index for index in rivals if index in asked]
        problem = f"{listed(names)} would each be {read_as}; choose with {column_hint(names[-1], read_as)}"
        if len(chosen) > 1:
            raise UsageError(
                f"columns reads each of {listed([headings[i].name for i in chosen])} as {read_as}"
            )
        if not chosen and (read_as in _TARGETS or len(claims) == 1):
            choices = [f"{name}:{read_as}" for name in names]
            raise InputError(problem, "ambiguous_column", {"option": "column", "choices": choices})
        if not chosen:
            warnings.append(f"{problem}. For now they are unused")
        for index in set(rivals) - set(chosen):
            uses[index] = ColumnUse(None, f"another column would also be {read_as}", in_doubt=True)
    return warnings


def _settle_sideless(
    headings: Sequence[Heading],
    meanings: Sequence[Meaning],
    uses: Sequence[ColumnUse],
    sideless: Sequence[int],
    asked: dict[int, str],
) -> str:
    """The warning about concentrations that name no side, or an error if the answer hangs on them."""
    read = {use.read_as for use in uses if use.read_as}
    as_effluent = {index: f"effluent_{meanings[index].quantity}" for index in sideless}
    targets = [index for index in sideless if as_effluent[index] in _TARGETS]
    example = (targets or sideless)[-1]
    remedy = f"name each one that you need with {column_hint(headings[example].name, as_effluent[example])}"
    names = [headings[index].name for index in sideless]
    doubt: Doubt = {"option": "column", "columns": names}
    if len(set(as_effluent.values())) == len(sideless):
        doubt = {"option": "side", "choices": ["influent", "effluent"], "columns": names}
        remedy = (
            f"if all are of one side, give {option_hint('side', 'effluent')} or side=influent; or {remedy}"
        )
    problem = f"nothing says whether {listed(names)} is influent (inlet) or effluent (outlet); {remedy}"
    needed = not read & _CONCENTRATIONS or any(as_effluent[index] not in read for index in targets)
    if needed and not read & set(asked.values()):
        raise InputError(problem, "ambiguous_side", doubt)
    return f"{problem}. For now they are unused"
