"""Download pretrained encoders ahead of use."""

from argparse import ArgumentParser, Namespace

from fieldsense.cli.output import say, showing_progress, tell
from fieldsense.errors import NotFoundError

# Preparing a model downloads its encoder, and also builds the cut-down form that it runs.
_MODELS_BY_ENCODER = {"whisper": ("emotion", "targets"), "dinov2": ("mangrove",)}
_FULL_NAMES = {"whisper-base": "whisper", "dinov2-small": "dinov2"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="whisper, dinov2, birdnet, or a model whose encoder to fetch (default: whisper and dinov2)",
    )


def run(arguments: Namespace) -> None:
    for name in arguments.names or _MODELS_BY_ENCODER:
        if name == "birdnet":
            _fetch_birdnet()
        else:
            _prepare(name)
        say(f"{name} is ready")


def _prepare(name: str) -> None:
    from fieldsense.model.loading import load

    encoder = _FULL_NAMES.get(name.rpartition("/")[2], name)
    for model in _MODELS_BY_ENCODER.get(encoder, (name,)):
        try:
            load(model).predictor.prepare()
        except NotFoundError:
            raise NotFoundError(f"{name!r} is not whisper, dinov2, birdnet or a model") from None


def _fetch_birdnet() -> None:
    from fieldsense.features.backbones.birdnet_files import LICENCE_NOTICE, fetch_birdnet

    tell(LICENCE_NOTICE)
    with showing_progress() as progress:
        fetch_birdnet(progress)
