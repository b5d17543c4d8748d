"""Answer a request's files with one model, on whichever thread suits their size."""

from collections.abc import Sequence
from typing import BinaryIO

from starlette.requests import Request

from fieldsense.cancellation import check_abandoned
from fieldsense.errors import InputError
from fieldsense.media.source import size_of
from fieldsense.model.model import Model
from fieldsense.model.predictor import PredictOptions, Reply
from fieldsense.service.state import service_of

_ONE_READING_BYTES = 512


async def model_for(request: Request, name: str) -> Model:
    """The model that the path names, ready to answer."""
    model = await service_of(request).registry.prepared(name)
    request.scope["model"] = model.name
    return model


async def answer(
    request: Request, model: Model, files: Sequence[BinaryIO], options: PredictOptions
) -> list[Reply | InputError]:
    """For each file its reply, or why it has none."""
    service = service_of(request)

    def attempt(file: BinaryIO) -> Reply | InputError:
        check_abandoned()
        try:
            reply = model.predict(file, limits=service.limits, **options)
        except InputError as error:
            # Its traceback would keep the decoded input alive.
            return error.with_traceback(None)
        service.metrics.count_answer(model.name, unknown=reply.get("reason") is not None)
        return reply

    # A hop to a thread takes longer than the answer to one reading.
    one_step = model.predictor.input_kind == "table" and "steps" not in options
    if one_step and len(files) == 1 and _is_one_reading(files[0]):
        return [attempt(files[0])]
    return await service.predictions.run(request, lambda: [attempt(file) for file in files])


def _is_one_reading(file: BinaryIO) -> bool:
    return (
        size_of(file) <= _ONE_READING_BYTES
        and (content := file.read()).lstrip()[:1] == b"{"
        and b"[" not in content
    )
