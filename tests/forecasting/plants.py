"""Made-up plants whose true behaviour the tests know."""

from datetime import datetime, timedelta

import numpy as np

from fieldsense.forecasting.options import ForecastOptions, PlantOptions
from fieldsense.forecasting.training.change import Effort
from fieldsense.forecasting.training.trainer import train_forecaster
from fieldsense.media.limits import DEFAULT_LIMITS
from fieldsense.tuners import Method

START = datetime(2026, 3, 1)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
QUICK = Effort(simulated_series=80, members=1, first_rates=(3e-3, 3e-3, 1e-3), second_rates=(5e-4,))
READING = {"do": 2.1, "ph": 7.2, "influent_cod": 310, "influent_tp": 4.2, "influent_nh3": 28}


def noisy(count, level=0.2, seed=0):
    """Independent readings: the best forecast errs by 0.71 of what persistence does."""
    return level * np.exp(np.random.default_rng(seed).normal(0, 0.2, count))


def rows(step=HOUR, **columns):
    return [
        {"time": (START + index * step).isoformat()}
        | {name: None if np.isnan(value) else float(value) for name, value in zip(columns, row, strict=True)}
        for index, row in enumerate(zip(*columns.values(), strict=True))
    ]


def saved(path, readings):
    cells = [["" if cell is None else str(cell) for cell in row.values()] for row in readings]
    path.write_text("\n".join(",".join(line) for line in [readings[0], *cells]), encoding="utf-8")
    return path


def plant_rows(count=160, seed=0, level=1.0):
    """Effluent phosphorus follows the same day's influent, and ammonia falls as oxygen rises."""
    random = np.random.default_rng(seed)
    do, influent_tp = random.uniform(1, 3, count), random.uniform(3, 6, count)
    return rows(
        DAY,
        do=do,
        influent_tp=influent_tp,
        effluent_tp=level * (0.05 * influent_tp + random.normal(0, 0.005, count)),
        effluent_nh3=level * (2 / do + random.normal(0, 0.03, count)),
    )


def train(tables, features="history", method=None, **options):
    method = method or (Method("bp", "none") if features == "history" else Method("lssvm", "grid"))
    return train_forecaster(tables, features, method, PlantOptions(**options), effort=QUICK)


def ask(predictor, request, **options):
    return predictor.predict(
        {"readings": request} if isinstance(request, list) else request,
        ForecastOptions(**options),
        DEFAULT_LIMITS,
    )


def said(reply, *words):
    return any(all(word in warning for word in words) for warning in reply["warnings"])
