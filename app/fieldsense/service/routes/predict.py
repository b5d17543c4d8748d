"""Predictions."""

from collections.abc import Mapping
from typing import Any, Literal, cast

from fastapi import APIRouter, Request, Response
from pydantic import Field

from fieldsense.errors import FieldsenseError, UsageError
from fieldsense.forecasting.question import MAX_STEPS
from fieldsense.forecasting.reply import ForecastReply as Forecasts
from fieldsense.model.options import column_names, permit_limits
from fieldsense.model.predictor import PredictOptions
from fieldsense.service.answers import answer, may_be_quick, model_for
from fieldsense.service.queries import Query, query_parameters, read_query
from fieldsense.service.replies import json_reply
from fieldsense.service.schemas import (
    ERRORS,
    READINGS_CONTENT,
    UPLOAD_CONTENT,
    ClassificationReply,
    ErrorReply,
    Named,
)
from fieldsense.service.state import service_of
from fieldsense.service.uploads import uploads

router = APIRouter(tags=["answers"], responses=ERRORS)


class ForecastingReply(Named, Forecasts):
    pass


class PredictQuery(Query):
    steps: int | None = Field(
        None, ge=1, le=MAX_STEPS, description="Forecast this many steps ahead. The default is 1."
    )
    history: int | None = Field(None, description="Also give this many of each target's latest readings.")
    limit: list[str] = Field(
        [], description="A permit limit such as effluent_tp:0.5, for the chance of exceeding it."
    )
    column: list[str] = Field([], description="Read a column as another, such as Phosphor:effluent_tp.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="Where dates allow several.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where 1,234 allows both.")
    year: int | None = Field(None, description="The year of the oldest row, for dates that have none.")
    side: Literal["influent", "effluent"] | None = Field(None, description="For columns that do not say.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name or number.")
    species: list[str] = Field([], description="For birdnet: consider only these species.")


def predict_options(request: Request, parameters: Mapping[str, Any] | None = None) -> PredictOptions:
    """From the query, and from those of an inference request's `parameters` that are options."""
    if not request.scope["query_string"] and not parameters:
        return {}
    options = read_query(request, PredictQuery, parameters).model_dump(exclude_unset=True)
    if "limit" in options:
        options["limit"] = permit_limits(options["limit"])
    if "column" in options:
        options["columns"] = column_names(options.pop("column"))
    return cast(PredictOptions, options)


@router.post(
    "/v1/models/{name}/predict",
    response_model=ClassificationReply
    | ForecastingReply
    | list[ClassificationReply | ForecastingReply | ErrorReply],
    openapi_extra={
        "parameters": query_parameters(PredictQuery),
        "requestBody": {"required": True, "content": UPLOAD_CONTENT | READINGS_CONTENT},
    },
)
async def predict(name: str, request: Request) -> Response:
    """Answer for a file, sent as the body or as the form part `file`, or for JSON readings.

    Several `file` parts give a list, in which a bad file has an error in its place.
    """
    service, model, options = service_of(request), await model_for(request, name), predict_options(request)
    if not may_be_quick(request, model):
        service.predictions.check_room()
    async with uploads(request, service.settings, service.settings.max_upload_bytes) as files:
        results = await answer(request, model, files, options)
    first = results[0]
    # An option that suits no file is the request's fault, and not theirs.
    if len(results) > 1 and not all(isinstance(each, UsageError) for each in results):
        return json_reply([each.reply() if isinstance(each, FieldsenseError) else each for each in results])
    if isinstance(first, FieldsenseError):
        raise first
    return json_reply(first)
