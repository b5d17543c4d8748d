"""A forecaster's replies and figures as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from fieldsense.forecasting.plants.targets import unit_of
from fieldsense.forecasting.reply import (
    Backtest,
    Driver,
    Forecast,
    ForecastReply,
    Risk,
    counted,
    format_number,
)


def reply_lines(reply: ForecastReply) -> Iterator[str]:
    """The permit's verdict, the forecasts, and then how they did and what moved them."""
    yield from map(_risk_line, reply["risks"])
    yield from map(_forecast_line, reply["forecasts"])
    yield from map(_backtest_line, reply["backtest"])
    others = {column["read_as"] for column in reply["columns"]} - {None, "time"}
    for target in dict.fromkeys(score["target"] for score in reply["backtest"]):
        if reply["forecasts"][0]["basis"] == "history" and others - {target}:
            yield _drivers_line(target, [each for each in reply["drivers"] if each["target"] == target])
    if reply["drivers"]:
        yield "these are associations in the plant's history, not what changing a column would bring about"


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    """Of `evaluate`, or the `held_out` of a model's card."""
    if "method" in figures:
        yield figures["method"]
    for score in figures.get("backtest", ()):
        yield (f"{score['plant']}: " if "plant" in score else "") + _backtest_line(score)
    if figures.get("mean_ratio") is not None:
        yield (
            f"mean_ratio {figures['mean_ratio']:.3f}, worst_ratio {figures['worst_ratio']:.3f} "
            "(RMSE over that of persistence; under 1 beats it)"
        )
    for each in figures.get("limits", ()):
        yield (
            f"{each['target']}, {_limit_words(each)}: {each['breaches']:,} breaches in {each['points']:,}; "
            f"hits {each['hits']:,}, misses {each['misses']:,}, false alarms {each['false_alarms']:,}; "
            f"Brier score {each['brier']:.3g}, against {each['base_rate_brier']:.3g} for the plant's base "
            f'rate and {each["persistence_brier"]:.3g} for "as today"'
        )
    if coverage := figures.get("one_reading_coverage"):
        yield f"without history, the typical level's interval held {100 * coverage:.0f} % of readings"


def _risk_line(risk: Risk) -> str:
    until = f" up to {risk['until']}" if risk["until"] else ""
    so_far = (
        "" if risk["so_far"] is None else f"; the mean so far is {_amount(risk['so_far'], risk['target'])}"
    )
    return (
        f"{risk['target']}, {_limit_words(risk)}: {'IN BREACH now; ' * risk['in_breach']}"
        f"{_percent(risk['chance'])} chance of a breach{until}{so_far}"
    )


def _forecast_line(forecast: Forecast) -> str:
    target, when = forecast["target"], f" at {forecast['time']}" if forecast["time"] else ""
    line = (
        f"{target}{when}: {format_number(forecast['value'])} "
        f"(90 % interval {format_number(forecast['low'])} to {format_number(forecast['high'])})"
    )
    if forecast["basis"] == "typical":
        return f"{line}; a typical level, not a forecast for this plant"
    if "limit" in forecast:
        chance = _percent(forecast["chance_of_exceeding"])
        return f"{line}; {chance} chance of exceeding {_amount(forecast['limit'], target)}"
    return line


def _drivers_line(target: str, drivers: list[Driver]) -> str:
    moves = [
        f"{each['column']} moved it by {'+' * (change > 0)}{_amount(change, target)}"
        for each in drivers
        if (change := each["contribution"])
    ]
    if moves:
        return f"{target}, at the next step: {'; '.join(moves)}"
    return f"{target}: no other column {'moved this forecast' if drivers else 'has helped to forecast it'}"


def _backtest_line(score: Backtest) -> str:
    return (
        f"{score['target']}: back-test {counted(score['steps'], 'step')} ahead on "
        f"{counted(score['points'], 'reading')}: RMSE {format_number(score['rmse'])}, against "
        f"{format_number(score['persistence_rmse'])} for persistence"
        # The card of an earlier release has no smoothed mean.
        + (
            f" and {format_number(score['smoothed_rmse'])} for a smoothed mean"
            if "smoothed_rmse" in score
            else ""
        )
        + f"; {100 * score['coverage']:.0f} % inside the interval"
    )


def _limit_words(entry: Mapping[str, Any]) -> str:
    scope = f"the mean of each {entry['period']}" if entry["period"] else "each reading"
    return f"limit {_amount(entry['limit'], entry['target'])} on {scope}"


def _amount(value: float, target: str) -> str:
    return f"{format_number(value)} {unit_of(target)}".strip()


def _percent(chance: float) -> str:
    return "under 1 %" if chance < 0.01 else "over 99 %" if chance > 0.99 else f"{100 * chance:.0f} %"
