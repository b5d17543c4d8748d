"""An upload to each `paper` model, against plain FastAPI with the usual libraries."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.paper_models import MODELS, paper_model
from benchmarks.speed.peers import features
from benchmarks.speed.servers import as_form, fastapi_server, fieldsense_server
from benchmarks.speed.timing import OURS, Race, in_turn
from fieldsense import Model
from fieldsense.media.limits import DEFAULT_LIMITS

_UPLOADS: list[tuple[str, str, Callable[[int, int], bytes]]] = [
    ("birdsong", "5 s of WAV", partial(inputs.bird, seconds=5)),
    ("birdsong", "5 s of MP3", partial(inputs.bird, seconds=5, suffix="mp3")),
    ("targets", "5 s of WAV", partial(inputs.engine, seconds=5)),
    ("emotion", "3.5 s of WAV", partial(inputs.speech, seconds=3.5)),
    ("sediment", "a PNG of 200 x 200", partial(inputs.seabed, side=200)),
    ("mangrove", "a JPEG of 2 megapixels", partial(inputs.photo, width=1632)),
]
# The libraries resize with another filter, and have no Boersma pitch tracker, so emotion's labels may differ.
_EQUAL_FEATURES = ("birdsong", "targets", "sediment")


def run(rounds: int) -> Iterator[Race]:
    models = {domain: paper_model(domain) for domain, _, _ in _UPLOADS}
    with (
        fieldsense_server("--models", MODELS) as ours,
        fastapi_server("upload_fastapi", MODELS=MODELS) as peer,
    ):
        for domain, what, make in _UPLOADS:
            files = [make(kind, kind) for kind in range(3)]
            if domain in _EQUAL_FEATURES:
                _check_features(models[domain], files[0])
            sides = {
                OURS: (ours, f"/v1/models/{domain}/predict"),
                "FastAPI `async def`": (peer, f"/loop/{domain}"),
                "FastAPI `def`": (peer, f"/thread/{domain}"),
            }
            measures, labels = {}, set()
            for name, (server, path) in sides.items():
                calls = [as_form(path, file) for file in files]
                server.first_answer(calls[0])
                labels.add(tuple(_likeliest(server.ask(call)) for call in calls))
                measures[name] = server.cpu_per_request(calls)
            assert len(labels) == 1 or domain == "emotion", f"{domain}: the labels differ: {labels}"
            yield Race(f"upload to `{domain}`, {what}; server CPU", in_turn(measures, rounds), 2)


def _likeliest(reply: dict) -> str:
    return max(reply["scores"], key=reply["scores"].get) if "scores" in reply else reply["label"]


def _check_features(model: Model, file: bytes) -> None:
    [ours] = model.predictor.frontend.extract_file(file, DEFAULT_LIMITS)
    theirs = getattr(features, model.name)(io.BytesIO(file))
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max(), err_msg=model.name)
