"""Flags for declared options, and the arguments that several commands share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fieldsense.options import Options, declared, read_options


def add_options(parser: ArgumentParser, *kinds: type[Options]) -> None:
    """A flag for each option, under the first line of its class's docstring. `given_options` reads them."""
    parser.set_defaults(declared=declared(*kinds))
    for position, kind in enumerate(kinds):
        group = parser.add_argument_group((kind.__doc__ or "").partition("\n")[0].rstrip("."))
        for each in declared(*kinds[: position + 1])[len(declared(*kinds[:position])) :]:
            flag = each.name.replace("_", "-")
            details: dict[str, Any] = {"dest": each.name, "help": each.help.replace("%", "%%")}
            if each.kinds == (bool,):
                flag = f"no-{flag}" if each.default else flag
                details |= {"action": "append_const", "const": str(not each.default)}
            else:
                choices = "{" + ",".join(each.choices) + "}" if each.choices else None
                metavar = each.metavar or choices or ("N" if each.kinds == (int,) else None)
                details |= {"action": "append", "metavar": metavar}
                details["help"] += "; repeatable" if each.repeatable else ""
            group.add_argument(*(f"--{name}" for name in (flag, each.alias) if name), **details)


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The options that were typed, as the library's keyword arguments."""
    texts = {each.name: typed for each in arguments.declared if (typed := getattr(arguments, each.name))}
    options = read_options(arguments.declared, texts)
    # Only here: a query must never name one of the server's files.
    for each in arguments.declared:
        if each.name in texts and each.repeatable and Path in each.kinds:
            options[each.keyword] = [_text_or_file(text) for text in texts[each.name]]
    return options


def _text_or_file(text: str) -> str | Path:
    # Unlike Path.is_file, this takes a long list of names without an error.
    return Path(text) if os.path.isfile(text) or text.lower().endswith((".txt", ".csv")) else text  # noqa: PTH113


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a shipped model's name, or a model file")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="files to work on at once (default: every core)"
    )
