"""Which of a table's columns the names that a caller gives stand for, and the loads that follow from them."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.errors import Doubt, InputError
from fieldsense.media.tables import Readings
from fieldsense.media.tables.aliases import QUANTITIES
from fieldsense.media.tables.names import CANONICAL, fold, meaning_of, target_name
from fieldsense.media.tables.options import column_hint, option_hint
from fieldsense.media.tables.table import listed, shown

LOAD = "_load"
_EFFLUENT = frozenset(
    name for name, each in CANONICAL.items() if "effluent" in name and each.sampled == "either side"
)
_CUBIC_METRES = {"m3": 1, "立方米": 1, "万m3": 1e4, "万立方米": 1e4, "l": 1e-3, "ml": 1e3}
_A_DAY = {"d": 1, "day": 1, "天": 1, "日": 1, "h": 24, "hr": 24, "小时": 24, "min": 1440, "s": 86_400}
_WHOLE_UNITS = {"mgd": 3785.41, "mld": 1e3, "gpm": 5.45099}


def own_names(names: Iterable[str]) -> tuple[str, ...]:
    """Those that the table reader must be told to keep, since it would not know them."""
    return tuple(name for name in names if not target_name(name))


def resolved(name: str, tables: Sequence[Readings], known: Sequence[str] = ()) -> str:
    """The name of the values that `name` stands for: by itself, a column's heading, or another spelling."""
    spellings = {_letters(target): target for target in known}
    for readings in tables:
        for column in readings.columns:
            if (read_as := column["read_as"]) and read_as in readings.values:
                spellings |= {_letters(column["name"]): read_as, _letters(read_as): read_as}
    if found := spellings.get(_letters(name)):
        return found
    if load := re.fullmatch(r"(.+)[ _]load", name, re.IGNORECASE):
        return resolved(load[1], tables, known) + LOAD
    return target_name(name) or target_name(f"effluent {name}") or name


def add_loads(readings: Readings, targets: Iterable[str], flow_unit: str | None) -> None:
    """A column in kg/d for each target that is a load, from its concentration and the flow."""
    for target in targets:
        concentration = readings.values.get(target.removesuffix(LOAD))
        if target not in readings.values and concentration is not None:
            readings.values[target] = concentration * _daily_flow(readings, target, flow_unit) / 1000


def _daily_flow(readings: Readings, target: str, flow_unit: str | None) -> Floats:
    """In m³/d at each row. A flow that is logged at other times is interpolated."""
    names = [
        name for name in ("effluent_flow", "flow") if np.isfinite(readings.values.get(name, np.nan)).any()
    ]
    if not names:
        raise InputError(
            f"{target} needs a flow, and the table has {', '.join(readings.values)}; give its column with "
            f"{column_hint('NAME', 'effluent_flow')}",
            "missing_readings",
            {"option": "column", "columns": readings.unread},
        )
    name = names[-1 if target.startswith("influent") else 0]
    unit = re.sub(r"[ ^]", "", flow_unit or readings.flow_units.get(name, ""))
    volume, _, time = unit.replace("_", "/").partition("/")
    if not (factor := _WHOLE_UNITS.get(unit) or _CUBIC_METRES.get(volume, 0) * _A_DAY.get(time, 0)):
        raise InputError(
            f"{target} needs the unit of {name}, which its heading does not give as a rate; "
            f"give it with {option_hint('flow_unit', 'm3/d')}",
            "unknown_unit",
            {"option": "flow_unit", "choices": ["m3/d", "m3/h", "m3/s", "l/s", "ml/d", "mgd"]},
        )
    flow = readings.values[name] * factor
    if readings.times is None or np.count_nonzero(present := np.isfinite(flow)) < 2:
        return flow
    times = readings.times.astype(np.int64)
    logged = times[present]
    after = np.clip(np.searchsorted(logged, times), 1, len(logged) - 1)
    near = np.minimum(abs(logged[after] - times), abs(times - logged[after - 1])) < np.median(np.diff(logged))
    return np.where(present | ~near, flow, np.interp(times, logged, flow[present]))


def likeliest_column(readings: Readings, target: str) -> str:
    """Of the unread columns of numbers, the one whose name is most like a name of the target."""
    quantity = meaning_of(target.removesuffix(LOAD)).quantity
    aliases = [target, *(QUANTITIES[quantity].aliases.split("|") if quantity else ())]

    def likeness(name: str) -> float:
        meaning, words = meaning_of(name), re.findall(r"[^\W_]+", fold(name[:100])) or [""]
        spelling = max(SequenceMatcher(None, word, alias).ratio() for word in words for alias in aliases)
        same = 0 if meaning.quantity is None else 2 if meaning.quantity == quantity else -2
        return spelling + same + {"effluent": 0.5, "influent": -3}.get(meaning.side or "", 0)

    return max(readings.unread[:200], key=likeness)


def column_question(readings: Readings, target: str) -> str:
    """The end of a message about a target that the table lacks. It is empty if nothing could be it."""
    if not readings.unread:
        return ""
    name, read_as = likeliest_column(readings, target), target.removesuffix(LOAD)
    return f". Is {shown(name)} {read_as}? If so, say so with {column_hint(name, read_as)}"


def measured_effluent(readings: Readings) -> list[str]:
    """The effluent's concentrations that have any reading."""
    return [
        name for name, values in readings.values.items() if name in _EFFLUENT and np.isfinite(values).any()
    ]


def no_history(readings: Readings, targets: Sequence[str]) -> InputError:
    """For a table that has none of `targets`, but does have something that may be meant."""
    message = f"the table has no readings of {' or '.join(targets)}; it has {', '.join(readings.values)}"
    if readings.unread:
        message += f", and numbers that were not read in {listed(readings.unread)}"
    doubt: Doubt = {"option": "column", "columns": readings.unread}
    if others := measured_effluent(readings):
        message += f"; choose what to forecast with {option_hint('target', others[0])}"
        doubt = {"option": "target", "choices": others, "columns": readings.unread}
    message += column_question(readings, targets[0])
    if readings.unread and not others:
        message += "; or read each of them as ignore, to get a typical level"
    return InputError(message, "missing_readings", doubt if others or readings.unread else None)


def unit_of(target: str) -> str:
    """Empty for a column of the user's own."""
    quantity = CANONICAL.get(target.removesuffix(LOAD))
    if quantity is None or quantity.dimension != "concentration":
        return ""
    return "kg/d" if target.endswith(LOAD) else "mg/L"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
