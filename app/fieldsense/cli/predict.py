"""Answer for each file."""

from argparse import ArgumentParser, Namespace

import fieldsense
from fieldsense.cli.arguments import add_json, add_model, add_options, given_options
from fieldsense.cli.output import USER_MISTAKE, complain, print_json, say, text_for, warn
from fieldsense.errors import InputError, NoRoomError, NotFoundError
from fieldsense.model.options import PREDICT_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings, images or tables")
    add_json(parser)
    add_options(parser, *PREDICT_OPTIONS)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    model, options = fieldsense.load(arguments.model), given_options(arguments)
    replies: list[object] = []
    status = 0
    for file in arguments.files:
        try:
            reply = model.predict(file, **options)
        except (InputError, NotFoundError, NoRoomError) as error:
            complain(f"{file}: {error}")
            replies.append(error.reply())
            status = USER_MISTAKE
            continue
        warn(f"{file}: {warning}" for warning in reply["warnings"])
        replies.append(reply)
        if not arguments.json:
            say(*(f"{file}: {line}" for line in text_for(model.card).reply_lines(reply)))
    if arguments.json:
        print_json(replies)
    return status
