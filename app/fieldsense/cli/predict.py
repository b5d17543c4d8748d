"""Answer for each file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from fieldsense.cli.arguments import add_json, add_model, add_table_options, table_keywords
from fieldsense.cli.output import complain, print_json, say, warn
from fieldsense.errors import InputError, NotFoundError
from fieldsense.model.options import permit_limits


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("files", metavar="FILE", nargs="+", help="recordings, images or tables")
    parser.add_argument("--steps", type=int, metavar="N", help="forecast this many steps ahead (default: 1)")
    parser.add_argument(
        "--limit", action="append", metavar="TARGET:VALUE", help="give the chance of exceeding it; repeatable"
    )
    parser.add_argument(
        "--species", action="append", metavar="NAME", help="for birdnet: only these; repeatable"
    )
    add_json(parser)
    add_table_options(parser)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    from fieldsense.model.loading import load

    model = load(arguments.model)
    options = table_keywords(arguments)
    asked = {"steps": arguments.steps, "species": arguments.species}
    options |= {name: value for name, value in asked.items() if value is not None}
    if arguments.limit:
        options["limit"] = permit_limits(arguments.limit)
    replies = []
    for file in arguments.files:
        try:
            reply = model.predict(file, **options)
        except (InputError, NotFoundError) as error:
            complain(f"{file}: {error}")
            reply = error.reply()
        else:
            warn(f"{file}: {warning}" for warning in reply["warnings"])
            if not arguments.json:
                say("\n".join(f"{file}: {line}" for line in _lines(reply)))
        replies.append(reply)
    if arguments.json:
        print_json(replies)
    return 2 if any("error" in reply for reply in replies) else 0


def _lines(reply: dict[str, Any]) -> Iterator[str]:
    if "forecasts" in reply:
        for forecast in reply["forecasts"]:
            when = f" at {forecast['time']}" if forecast["time"] else ""
            yield (
                f"{forecast['target']}{when}: {forecast['value']:.3g} "
                f"(90 % interval {forecast['low']:.3g} to {forecast['high']:.3g})"
            )
    elif reply["label"] is None:
        yield f"unknown: {reply['reason']}"
    else:
        others = f"; also possible: {', '.join(reply['candidates'][1:])}" if reply["candidates"][1:] else ""
        yield f"{reply['label']} ({reply['confidence']:.0%}){others}"
