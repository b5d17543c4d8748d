"""Predictions."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from fieldsense.errors import FieldsenseError, UsageError
from fieldsense.model.options import PREDICT_OPTIONS
from fieldsense.model.replies import ForecastingReply
from fieldsense.options import declared
from fieldsense.service.answers import answer, may_be_quick, model_for
from fieldsense.service.queries import option_parameters, query_options
from fieldsense.service.replies import json_reply
from fieldsense.service.schemas import (
    ERRORS,
    READINGS_CONTENT,
    UPLOAD_CONTENT,
    ClassificationReply,
    ErrorReply,
)
from fieldsense.service.state import service_of
from fieldsense.service.uploads import uploads

router = APIRouter(tags=["answers"], responses=ERRORS)


_OPTIONS = declared(*PREDICT_OPTIONS)


def predict_options(request: Request, parameters: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """From the query, and from those of an inference request's `parameters` that are options."""
    if not request.scope["query_string"] and not parameters:
        return {}
    return query_options(request, _OPTIONS, parameters)


@router.post(
    "/v1/models/{name}/predict",
    response_model=ClassificationReply
    | ForecastingReply
    | list[ClassificationReply | ForecastingReply | ErrorReply],
    openapi_extra={
        "parameters": option_parameters(_OPTIONS),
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
