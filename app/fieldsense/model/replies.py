"""What `Model.predict` answers: a job's reply, with the model's name and version."""

from typing import TypeAlias

from typing_extensions import TypedDict

from fieldsense.classification.reply import Classification
from fieldsense.forecasting.reply import ForecastReply


class Named(TypedDict):
    model: str
    version: str


class ClassificationReply(Named, Classification):
    pass


class ForecastingReply(Named, ForecastReply):
    pass


Reply: TypeAlias = ClassificationReply | ForecastingReply
