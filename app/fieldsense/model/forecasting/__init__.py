"""Predictors that answer plant readings with forecasts. Importing this lets a model file name them."""

from fieldsense.model.forecasting.forecaster import Forecaster
from fieldsense.model.forecasting.from_history import HistoryForecaster
from fieldsense.model.forecasting.from_readings import ReadingForecaster
from fieldsense.model.forecasting.question import MAX_STEPS
from fieldsense.model.forecasting.reply import Backtest, Forecast, ForecastReply

__all__ = [
    "MAX_STEPS",
    "Backtest",
    "Forecast",
    "ForecastReply",
    "Forecaster",
    "HistoryForecaster",
    "ReadingForecaster",
]
