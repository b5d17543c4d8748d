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
    from fieldsense.birdnet.files import LICENCE_NOTICE, fetch_birdnet
    from fieldsense.model.loading import load

    for name in arguments.names or _MODELS_WITH_ENCODERS:
        if name == "birdnet":
            tell(LICENCE_NOTICE)
            with showing_progress() as progress:
                fetch_birdnet(progress)
        else:
            encoder = _FULL_NAMES.get(name.rpartition("/")[2], name)
            try:
                load(_MODEL_BY_ENCODER.get(encoder, name)).predictor.prepare()
            except NotFoundError:
                raise NotFoundError(f"{name!r} is not whisper, dinov2, birdnet or a model") from None
        say(f"{name} is ready")
