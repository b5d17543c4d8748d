"""Download pretrained encoders ahead of use."""

from argparse import ArgumentParser, Namespace

from fieldsense.cli.output import say, showing_progress, tell
from fieldsense.errors import NotFoundError

# Preparing a model downloads its encoder, and also builds the cut-down form that it runs.
_MODEL_BY_ENCODER = {"whisper": "emotion", "dinov2": "mangrove"}
_MODELS_WITH_ENCODERS = ("emotion", "mangrove", "targets")
_FULL_NAMES = {"whisper-base": "whisper", "dinov2-small": "dinov2"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="whisper, dinov2, birdnet, or a model whose encoder to fetch (default: all but birdnet)",
    )


def run(arguments: Namespace) -> None:
    for name in arguments.names or _MODELS_WITH_ENCODERS:
        if name == "birdnet":
            _fetch_birdnet()
        else:
            _prepare(name)
        say(f"{name} is ready")


def _prepare(name: str) -> None:
    from fieldsense.model.loading import load

    encoder = _FULL_NAMES.get(name.rpartition("/")[2], name)
    try:
        model = load(_MODEL_BY_ENCODER.get(encoder, name))
    except NotFoundError:
        raise NotFoundError(f"{name!r} is not whisper, dinov2, birdnet or a model") from None
    model.predictor.prepare()


def _fetch_birdnet() -> None:
    from fieldsense.birdnet.files import LICENCE_NOTICE, fetch_birdnet

    tell(LICENCE_NOTICE)
    with showing_progress() as progress:
        fetch_birdnet(progress)
