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
    reading_noun,
)


def reply_lines(reply: ForecastReply) -> Iterator[str]:
    """The permit's verdict, the forecasts, and then how they did and what moved them."""
    noun = reading_noun(reply.get("every"))
    clock = any("T00:00:00" not in (each["time"] or "T00:00:00") for each in reply["forecasts"])
    clock |= reply.get("every") == "hour"
    yield from (_risk_line(risk, noun, clock) for risk in reply["risks"])
    for target in dict.fromkeys(each["target"] for each in reply["forecasts"]):
        yield from (_forecast_line(each, clock) for each in reply["forecasts"] if each["target"] == target)
    yield from (_backtest_line(score, noun) for score in reply["backtest"])
    others = {column["read_as"] for column in reply["columns"]} - {None, "time"}
    for target in dict.fromkeys(score["target"] for score in reply["backtest"]):
        if reply["forecasts"][0]["basis"] == "history" and others - {target}:
            yield _drivers_line(target, [each for each in reply["drivers"] if each["target"] == target])
    if any(each["contribution"] for each in reply["drivers"]):
        yield "these are associations in the plant's history, not what changing a column would bring about"


def figure_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    """Of `evaluate`, or the `held_out` of a model's card."""
    noun = reading_noun(figures.get("every"))
    if "method" in figures:
        yield figures["method"]
    for score in figures.get("backtest", ()):
        yield (f"{score['plant']}: " if "plant" in score else "") + _backtest_line(score, noun)
    if figures.get("mean_ratio") is not None:
        yield (
            f"mean_ratio {figures['mean_ratio']:.3f}, worst_ratio {figures['worst_ratio']:.3f} "
            "(RMSE over that of persistence; under 1 beats it)"
        )
    for each in figures.get("limits", ()):
        # A limit on a mean is scored many times within each period, so these are no counts of periods.
        yield (
            f"{each['target']}, {_limit_words(each, noun)}: a breach followed {each['breaches']:,} of "
            f"{counted(each['points'], 'forecast')}; "
            f"hits {each['hits']:,}, misses {each['misses']:,}, false alarms {each['false_alarms']:,}; "
            f"Brier score {each['brier']:.3g}, against {each['base_rate_brier']:.3g} for the plant's base "
            f'rate and {each["persistence_brier"]:.3g} for "as today"'
        )
    if coverage := figures.get("one_reading_coverage"):
        yield f"without history, the typical level's interval held {100 * coverage:.0f} % of readings"


def _risk_line(risk: Risk, noun: str, clock: bool) -> str:
    until = f" up to {_when(risk['until'], clock and not risk['period'])}" if risk["until"] else ""
    so_far = (
        "" if risk["so_far"] is None else f"; the mean so far is {_amount(risk['so_far'], risk['target'])}"
    )
    return (
        f"{risk['target']}, {_limit_words(risk, noun)}: {'IN BREACH now; ' * risk['in_breach']}"
        f"{_percent(risk['chance'])} chance of a breach{until}{so_far}"
    )


def _forecast_line(forecast: Forecast, clock: bool) -> str:
    target, time, step = forecast["target"], forecast["time"], forecast["step"]
    if time:
        when = f" {'at' if clock else 'on'} {_when(time, clock)}"
    else:
        when = f", {counted(step, 'step')} ahead" if forecast["basis"] == "history" else ""
    line = (
        f"{target}{when}: {_amount(forecast['value'], target)} "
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


def _backtest_line(score: Backtest, noun: str) -> str:
    return (
        f"{score['target']}: back-test {counted(score['steps'], 'step')} ahead on "
        f"{counted(score['points'], noun)}: RMSE {format_number(score['rmse'])}, against "
        f"{format_number(score['persistence_rmse'])} for persistence"
        # The card of an earlier release has no smoothed mean.
        + (
            f" and {format_number(score['smoothed_rmse'])} for a smoothed mean"
            if "smoothed_rmse" in score
            else ""
        )
        + f"; {100 * score['coverage']:.0f} % inside the interval"
    )


def _when(time: str, clock: bool) -> str:
    """An ISO time as its day, or with its clock and any offset from UTC."""
    return f"{time[:10]} {time[11:19].removesuffix(':00')}{time[19:]}" if clock else time[:10]


def _limit_words(entry: Mapping[str, Any], noun: str) -> str:
    scope = f"the mean of each {entry['period']}" if entry["period"] else f"each {noun}"
    return f"limit {_amount(entry['limit'], entry['target'])} on {scope}"


def _amount(value: float, target: str) -> str:
    return f"{format_number(value)} {unit_of(target)}".strip()


def _percent(chance: float) -> str:
    return "under 1 %" if chance < 0.01 else "over 99 %" if chance > 0.99 else f"{100 * chance:.0f} %"
