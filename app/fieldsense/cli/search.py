"""Find the sounds, sonar tiles or photos that are most like one example."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_json, add_model, add_options, given_options
from fieldsense.cli.output import USER_MISTAKE, complain, print_json, say, showing_progress, warn
from fieldsense.teaching.options import SearchOptions

if TYPE_CHECKING:
    from fieldsense.teaching.archive import Match


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("example", metavar="EXAMPLE", help="a recording or a picture of what to find")
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files, or folders to search at any depth")
    add_json(parser)
    add_jobs(parser)
    add_options(parser, SearchOptions)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    with showing_progress() as progress:
        options = {"jobs": arguments.jobs, "progress": progress, **given_options(arguments)}
        reply = fieldsense.search(arguments.model, arguments.example, arguments.paths, **options)
    for failure in reply["failed"]:
        complain(f"{failure['file']}: {failure['error']['message']}")
    warn(reply["warnings"])
    if arguments.json:
        print_json(reply)
    else:
        say(
            *[_line(match) for match in reply["matches"]]
            or ["There was nothing to compare the example with."]
        )
    return USER_MISTAKE if reply["failed"] else 0


def _line(match: "Match") -> str:
    where = f"  {match['start']:.1f} to {match['end']:.1f} s" if match["start"] is not None else ""
    where += f"  box {','.join(map(str, match['box']))}" if "box" in match else ""
    return f"{match['similarity']:5.2f}  {match['file']}{where}"
