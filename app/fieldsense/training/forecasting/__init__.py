"""Training forecasters from plants' tables, and back-testing them."""

from fieldsense.training.forecasting.evaluation import evaluate_forecaster
from fieldsense.training.forecasting.trainer import TrainedForecaster, train_forecaster

__all__ = ["TrainedForecaster", "evaluate_forecaster", "train_forecaster"]
