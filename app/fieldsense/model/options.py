"""Every option of a prediction. Each kind of model takes those of one class."""

from fieldsense.birdnet.options import BirdnetOptions
from fieldsense.forecasting.options import ForecastOptions

PREDICT_OPTIONS = (ForecastOptions, BirdnetOptions)
