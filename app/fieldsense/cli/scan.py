"""Find the sounds in long recordings, or map the seabed in sonar files."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_model, add_options, given_options
from fieldsense.cli.output import USER_MISTAKE, complain, showing_progress, tell, warn
from fieldsense.errors import InputError, NotFoundError
from fieldsense.scanning.options import SCAN_OPTIONS

_FORMAT_HELP = (
    "recordings: json, csv, raven or audacity; sonar: json, csv, geotiff, png or corrected "
    "(default: as the name of --out suggests, or json)"
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files, or folders to search at any depth")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", type=str.lower, help=_FORMAT_HELP)
    formats.add_argument("--json", dest="format", action="store_const", const="json", help="--format json")
    parser.add_argument(
        "--out", metavar="PATH", help="one file for all results, or a folder for one each (default: print)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace even results that were edited")
    add_jobs(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="scan on this Dask scheduler's workers")
    add_options(parser, *SCAN_OPTIONS)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    options = {name: getattr(arguments, name) for name in ("format", "overwrite", "jobs", "scheduler")}
    options |= given_options(arguments)
    source = arguments.paths if len(arguments.paths) > 1 else arguments.paths[0]
    # Printing waits until the progress bar, which takes over the terminal, has gone.
    with TemporaryFile() as printed:
        with showing_progress() as progress:
            out = printed if arguments.out is None else arguments.out
            try:
                reply: Any = fieldsense.scan(arguments.model, source, out=out, progress=progress, **options)
            except (InputError, NotFoundError) as error:
                if isinstance(source, list) or Path(source).is_dir() or error.code == "model_not_found":
                    raise
                raise type(error)(f"{source}: {error}") from None
        printed.seek(0)
        shutil.copyfileobj(printed, sys.stdout.buffer)
    sys.stdout.flush()
    warn(reply["warnings"])
    if "failed" in reply:
        for failure in reply["failed"]:
            complain(f"{failure['file']}: {failure['error']['message']}")
        tell(f"{reply['scanned']} scanned, {reply['resumed']} already done, {len(reply['failed'])} failed")
    if arguments.out is not None and (reply.get("scanned", 1) or reply["resumed"]):
        tell(f"results are in {arguments.out}")
    return USER_MISTAKE if reply.get("failed") else 0
