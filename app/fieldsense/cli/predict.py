"""Answer for each file."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

import fieldsense
from fieldsense.cli.arguments import add_json, add_model, add_options, given_options
from fieldsense.cli.evaluate import add_format, print_csv, wants_csv
from fieldsense.cli.output import USER_MISTAKE, complain, print_json, say, text_for, warn
from fieldsense.errors import InputError, NoRoomError, NotFoundError
from fieldsense.model.options import PREDICT_OPTIONS


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings, images or tables")
    add_json(parser)
    add_format(parser, "csv gives a plant's forecasts as a table")
    add_options(parser, *PREDICT_OPTIONS)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    model, options = fieldsense.load(arguments.model), given_options(arguments)
    as_csv, files = wants_csv(arguments, model), arguments.files
    requests = [(" + ".join(files), files)] if options.get("join") else [(file, file) for file in files]
    replies: list[tuple[str, Any]] = []
    for name, request in requests:
        try:
            if isinstance(request, str) and os.path.isdir(request) and model.predictor.input_kind != "table":  # noqa: PTH112
                raise InputError(
                    "it is a folder: give its files, or use `fieldsense scan`", "unreadable_file"
                )
            reply = model.predict(request, **options)
        except (InputError, NotFoundError, NoRoomError) as error:
            complain(f"{name}: {error}" if name == request else str(error))
            replies.append((name, error.reply()))
            continue
        warn(f"{name}: {warning}" for warning in reply["warnings"])
        replies.append((name, reply))
        if not (arguments.json or as_csv):
            say(*(f"{name}: {line}" for line in text_for(model.card).reply_lines(reply)))
    if as_csv:
        from fieldsense.forecasting.output import forecast_csv

        print_csv(forecast_csv({name: reply for name, reply in replies if "error" not in reply}))
    elif arguments.json:
        print_json([reply for _, reply in replies])
    return USER_MISTAKE if any("error" in reply for _, reply in replies) else 0
