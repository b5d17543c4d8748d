"""What the two kinds of forecaster share: reading a request, and being back-tested."""

import dataclasses
from typing import ClassVar

from fieldsense.forecasting.curve import Curve
from fieldsense.forecasting.options import ForecastOptions
from fieldsense.forecasting.past import past_readings
from fieldsense.forecasting.plant import Plant
from fieldsense.forecasting.question import Question
from fieldsense.forecasting.reply import ForecastReply
from fieldsense.media.formats import InputKind
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.tables import Readings, TableOptions, read_readings
from fieldsense.model.predictor import Predictor, Request

SENSORS = ("do", "ph", "influent_cod", "influent_tp", "influent_nh3")
"""The published method's inputs."""
BACKTEST_READINGS = 1000
"""A reply's back-test covers at most this many of the latest readings."""


class Forecaster(Predictor):
    options: ClassVar = ForecastOptions

    targets: tuple[str, ...]
    own_columns: tuple[str, ...] = ()
    """The columns that the table reader would not know by name."""

    @property
    def input_kind(self) -> InputKind:
        return "table"

    def predict(self, request: Request, options: ForecastOptions, limits: Limits) -> ForecastReply:
        question = Question(options.steps, options.limits_of(self.targets), options.history)
        readings = self.read(request, options, limits)
        reply = self.answer(readings, question)
        reply["warnings"][:0] = readings.warnings
        if question.history:
            reply["history"] = past_readings(readings, self.targets, question.history)
        return reply

    def read(self, request: Request, options: TableOptions, limits: Limits = DEFAULT_LIMITS) -> Readings:
        if self.own_columns:
            options = dataclasses.replace(options, keep=(*options.keep, *self.own_columns))
        return read_readings(request, options, limits)

    def answer(self, readings: Readings, question: Question) -> ForecastReply:
        raise NotImplementedError

    def replay(self, plant: Plant, target: str, steps: int, since: int) -> Curve | None:
        """What it would have answered, `steps` earlier, for each measurement from the time `since` on."""
        raise NotImplementedError
