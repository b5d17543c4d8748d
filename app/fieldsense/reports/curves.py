"""Charts over trials and over time: tuner convergence, and forecast against measurement."""

from collections.abc import Mapping, Sequence

import numpy as np

from fieldsense.forecasting.training.evaluation import CurveLists, Curves
from fieldsense.reports.charts import Axis, Chart, Series, axis, colour

_TIME_TICKS = 5
_FAILED_TRIAL = 1e29


def convergence(histories: Mapping[str, Sequence[float]], title: str = "Tuner convergence") -> Chart | None:
    """Each search's lowest objective after every trial. None if nothing was tuned."""
    lines = {name: np.array(history) for name, history in histories.items()}
    series = [
        Series(name, np.flatnonzero(sound) + 1, values[sound], colour(number), dots=len(values) == 1)
        for number, (name, values) in enumerate(lines.items())
        if (sound := values < _FAILED_TRIAL).any()
    ]
    if not series:
        return None
    return Chart(
        title,
        axis("trial", [0, 5], *(each.x for each in series)),
        axis("held-out loss", *(each.y for each in series)),
        series,
    )


def forecast_charts(curves: Curves) -> list[Chart]:
    return [_forecast_chart(name, curve) for name, curve in curves.items() if curve["measured"]]


def _forecast_chart(name: str, curve: CurveLists) -> Chart:
    x = np.arange(len(curve["time"])) + 1
    across = axis("reading", x)
    if curve["time"][0] is not None and len(x) > 1:
        x = np.array(curve["time"], "datetime64[s]").astype(np.int64)
        unit = "D" if x[-1] - x[0] > _TIME_TICKS * 86_400 else "m"
        inner = np.linspace(x[0], x[-1], 2 * _TIME_TICKS + 1)[1::2].astype(np.int64)
        ticks = inner.astype("datetime64[s]").astype(f"datetime64[{unit}]")
        spelt = [
            (float(each.astype("datetime64[s]").astype(np.int64)), str(each).replace("T", " "))
            for each in ticks
        ]
        across = Axis("time", x[0], x[-1], spelt)
    series = [
        Series("90% interval", x, curve["low"], "c0", upper=curve["high"]),
        Series("forecast", x, curve["forecast"], "c0"),
        Series("measurement", x, curve["measured"], "ink"),
    ]
    down = axis("value", 0, curve["measured"], curve["forecast"], np.median(curve["high"]))
    return Chart(name, across, down, series, width=1080, height=240)
