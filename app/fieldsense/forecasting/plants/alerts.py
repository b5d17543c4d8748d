"""What an operator should hear before any forecast: a breach, or readings far from the plant's history."""

import numpy as np

from fieldsense.arrays import Booleans, Floats
from fieldsense.forecasting.options import Limit
from fieldsense.forecasting.permits.risks import mean_so_far, period_starts
from fieldsense.forecasting.plants.plant import Plant, usual_step
from fieldsense.forecasting.plants.targets import LOAD
from fieldsense.forecasting.reply import counted, format_duration, format_number, format_time, reading_noun

_LATEST = 10
"""So many readings are left out of the history that they are compared with."""
_FEWEST_COMPARED, _MOST_COMPARED = 15, 4000
_MOST_INPUTS = 3


def breach_alert(plant: Plant, limit: Limit) -> str | None:
    series, value = plant.series[limit.target], format_number(limit.value)
    if limit.period:
        mean, count = mean_so_far(series, limit.period, series.times[-1])
        if mean > limit.value:
            start = format_time(int(period_starts(series.times[-1:], limit.period)[0]))[:10]
            return (
                f"{limit.target} is in breach: the mean of its {counted(count, 'reading')} in the "
                f"{limit.period} from {start} is {format_number(mean)}, above the limit of {value}"
            )
    elif (above := series.values > limit.value)[-1]:
        starts, stops = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2).T
        latest = _latest(series.values, above, reading_noun(plant.every))
        text = f"{limit.target} is in breach: {latest} above the limit of {value}"
        if len(starts) > 1:
            lasted = series.times[stops[:-1] - 1] - series.times[starts[:-1]] + series.step_s
            median, longest = (
                format_duration(each) if plant.timed else counted(each // series.step_s, "reading")
                for each in (int(np.median(lasted)), int(lasted.max()))
            )
            text += f". Earlier breaches typically lasted {median}, and at most {longest}"
        return text
    return None


def unusual_alerts(plant: Plant) -> list[str]:
    """For the targets, and then for the few other columns that are furthest out."""
    targets = [_unusual(name, series.values) for name, series in plant.series.items()]
    inputs = []
    for name, column in plant.columns.items():
        rows = np.flatnonzero(np.isfinite(column[-_MOST_COMPARED:])) + max(len(column) - _MOST_COMPARED, 0)
        if name in plant.series or name.endswith(LOAD) or not len(rows):
            continue
        if plant.times[-1] - plant.times[rows[-1]] <= 2 * max(usual_step(plant.times[rows]), plant.step_s):
            inputs.append(_unusual(name, column[rows]))
    furthest = sorted(filter(None, inputs), reverse=True)[:_MOST_INPUTS]
    return [text for _, text in (*filter(None, targets), *furthest)]


def _unusual(name: str, values: Floats) -> tuple[float, str] | None:
    """Far is beyond all but the rarest readings by the width of the usual range, or a fifth of the lowest."""
    held_back = min(_LATEST, len(values) // 5)
    if len(history := values[-_MOST_COMPARED : len(values) - held_back]) < _FEWEST_COMPARED:
        return None
    lowest, low, median, high, highest = np.quantile(history, [0.01, 0.05, 0.5, 0.95, 0.99], method="nearest")
    if not (width := max(high - low, 0.2 * abs(median))):
        return None
    latest = values[-_MOST_COMPARED:]
    for side, far in (
        ("above", latest > highest + width),
        ("below", latest < max(lowest - width, min(lowest / 5, lowest))),
    ):
        if far[-1]:
            return abs(values[-1] - median) / width, (
                f"{name}: {_latest(latest, far)} far {side} its history, which lies mostly from "
                f"{format_number(low)} to {format_number(high)}, so the forecast is less sure than usual"
            )
    return None


def _latest(values: Floats, marked: Booleans, noun: str = "reading") -> str:
    """The run of marked readings at the end, as the subject and verb of a sentence."""
    count = int(np.argmin(np.append(marked[::-1], False)))
    if count == 1:
        return f"the latest {noun}, {format_number(values[-1])}, is"
    numbers = ", ".join(map(format_number, values[-min(count, 3) :]))
    return f"the latest {counted(count, noun)} ({'ending ' * (count > 3)}{numbers}) are"
