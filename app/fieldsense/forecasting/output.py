"""Forecasts and back-tests as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fieldsense.forecasting.reply import ForecastReply
from fieldsense.media.spreadsheet import csv_lines

_FORECAST_COLUMNS = (
    *("file", "target", "step", "time", "value", "low", "high", "limit", "chance_of_exceeding"),
    *("basis", "measured", "period", "chance_of_any_breach"),
)


def forecast_csv(replies: Mapping[str, ForecastReply]) -> str:
    """For each file, a row for each past reading that was asked for, each forecast, and each limit's risk.

    A past reading has no `step`, and its `value` is what was forecast one step before it. A risk has no
    `value`, and its `time` is the end of the span that it is about.
    """
    rows: list[Mapping[str, Any]] = []
    for file, reply in replies.items():
        rows += [
            {**past, "file": file, "value": past.get("forecast"), "measured": past["value"]}
            for past in reply.get("history", ())
        ]
        rows += [{**forecast, "file": file} for forecast in reply["forecasts"]]
        # A limit on each reading of a single step would only repeat that step's row.
        several = any(forecast["step"] > 1 for forecast in reply["forecasts"])
        rows += [
            {**risk, "file": file, "time": risk["until"], "chance_of_any_breach": risk["chance"]}
            for risk in reply["risks"]
            if several or risk["period"]
        ]
    return _csv(_FORECAST_COLUMNS, rows)


def backtest_csv(figures: Mapping[str, Any]) -> str:
    """A row for each reading, from what `evaluate` gives with `curves=True`."""
    curves = figures["curves"]
    columns = dict.fromkeys(column for curve in curves.values() for column in curve)
    rows = (
        {"steps": figures["steps"], "target": target, **dict(zip(curve, row, strict=True))}
        for target, curve in curves.items()
        for row in zip(*curve.values(), strict=True)
    )
    return _csv(["steps", "target", *columns], rows)


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    return b"".join(csv_lines(columns, rows)).decode()
