"""Download pretrained encoders ahead of use."""

from argparse import ArgumentParser, Namespace

from fieldsense.cli.output import say, showing_progress, tell

_MODELS_WITH_ENCODERS = ("emotion", "mangrove", "targets")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="whisper, dinov2, birdnet, or a model whose encoder to fetch (default: all but birdnet)",
    )


def run(arguments: Namespace) -> None:
    from fieldsense.birdnet.files import LICENCE_NOTICE
    from fieldsense.downloads import fetch

    for name in arguments.names or _MODELS_WITH_ENCODERS:
        if name == "birdnet":
            tell(LICENCE_NOTICE)
        with showing_progress() as progress:
            fetch(name, progress)
        say(f"{name} is ready")
