"""Reading the tables that a forecaster is trained on, and refusing those that cannot teach it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsense.errors import FieldsenseError, UsageError
from fieldsense.forecasting.plant import Plant, plant_of
from fieldsense.forecasting.training.validation import last_quarter
from fieldsense.media.tables import Readings, TableOptions, read_readings

DEFAULT_TARGETS = ("effluent_tp", "effluent_nh3")
_FEWEST_READINGS = 15


@dataclass(frozen=True)
class Plants:
    by_name: dict[str, Plant]
    targets: tuple[str, ...]
    warnings: list[str]


def read_plants(tables: Sequence[Path], targets: Sequence[str] | None, options: TableOptions) -> Plants:
    """One plant a table. Without `targets`, those of the default ones that the tables have."""
    if not tables:
        raise UsageError("there is no table to train on")
    options = dataclasses.replace(options, keep=(*options.keep, *(targets or ())))
    stems = [table.stem for table in tables]
    names = stems if len(set(stems)) == len(stems) else [f"{stem}#{at}" for at, stem in enumerate(stems, 1)]
    read = {name: _read(table, options) for name, table in zip(names, tables, strict=True)}
    wanted = _canonical(targets, list(read.values())) if targets else DEFAULT_TARGETS

    plants = {name: plant_of(readings, wanted) for name, readings in read.items()}
    warnings = []
    for name, plant in plants.items():
        prefix = f"{name}: " if len(plants) > 1 else ""
        warnings += [prefix + warning for warning in read[name].warnings + plant.warnings]
        if not plant.series:
            raise UsageError(
                f"{name} has no readings of {' or '.join(wanted)}; name what to forecast with --target, "
                f"from {', '.join(plant.columns)}"
            )
    _refuse_repeats(plants)

    shortages = {target: why for target in wanted if (why := _shortage(list(plants.values()), target))}
    if shortages and (targets or len(shortages) == len(wanted)):
        raise UsageError("; ".join(shortages.values()))
    warnings += [f"{why}, so it is left out" for why in shortages.values()]
    kept = tuple(target for target in wanted if target not in shortages)
    plants = {name: plant_of(readings, kept) for name, readings in read.items()} if shortages else plants
    return Plants({name: plant for name, plant in plants.items() if plant.series}, kept, warnings)


def _read(table: Path, options: TableOptions) -> Readings:
    try:
        return read_readings(table, options)
    except FieldsenseError as error:
        raise type(error)(f"{table}: {error}", error.code) from None


def _canonical(targets: Sequence[str], tables: Sequence[Readings]) -> tuple[str, ...]:
    """A target may be named by its heading, which the reader may know under another name."""
    read_as = {
        _plain(spelling): name
        for readings in tables
        for column in readings.columns
        if (name := column["read_as"]) is not None and name in readings.values
        for spelling in (column["name"], name)
    }
    return tuple(dict.fromkeys(read_as.get(_plain(target), target) for target in targets))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _shortage(plants: Sequence[Plant], target: str) -> str | None:
    """Why `target` cannot be both learnt and validated, if it cannot."""
    having = [plant for plant in plants if target in plant.series]
    if not having:
        columns = dict.fromkeys(name for plant in plants for name in plant.columns)
        return f"there are no readings of {target} (the columns are {', '.join(columns)})"
    if any(np.mean(plant.columns[target] < 0) > 0.02 for plant in having):
        return f"{target} has negative readings, and forecasts are never negative"
    if len(plants) > 1:
        enough = sum(len(plant.series[target].times) >= _FEWEST_READINGS for plant in having) >= 2
        return None if enough else f"{target} needs {_FEWEST_READINGS} or more readings in two of the tables"
    (plant,) = having
    count = np.searchsorted(plant.series[target].times, plant.times[last_quarter(plant)])
    if count < _FEWEST_READINGS:
        return (
            f"{target} has {count} readings in the first three quarters of the table, and training needs "
            f"{_FEWEST_READINGS}; the shipped wastewater model forecasts from fewer"
        )
    return None


def _refuse_repeats(plants: dict[str, Plant]) -> None:
    """A plant that is left out must not come back under another name."""
    seen: dict[bytes, str] = {}
    for name, plant in plants.items():
        key = b"".join(series.values.tobytes() for series in plant.series.values())
        if seen.setdefault(key, name) != name:
            raise UsageError(f"{seen[key]} and {name} hold the same readings; give each plant once")
