"""Find the sounds in long recordings, map the seabed in sonar files, or name and place photos."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_model, add_options, given_options
from fieldsense.cli.output import USER_MISTAKE, complain, showing_progress, tell, warn
from fieldsense.errors import InputError, NotFoundError, UsageError
from fieldsense.media.source import Pipe
from fieldsense.media.warnings import handle_warnings
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.options import SCAN_OPTIONS

_FORMAT_HELP = (
    "recordings: json, jsonl, csv, raven or audacity; sonar: json, csv, geotiff, geojson, gpkg, png, "
    "corrected or backscatter; photos: json, csv or geojson (default: as the name of --out suggests, or json)"
)
_PASSED_ON = ("format", "summary", "name", "overwrite", "jobs", "scheduler")


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add(
        "paths",
        metavar="PATH",
        nargs="+",
        help="files, folders to search at any depth, or - for standard input",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", type=str.lower, help=_FORMAT_HELP)
    formats.add_argument("--json", dest="format", action="store_const", const="json", help="--format json")
    add("--out", metavar="PATH", help="one file for all results, or a folder for one each (default: print)")
    add("--summary", metavar="FILE", help="also write a CSV of the detections by folder, day and label")
    add("--name", help="what to call standard input; a date and time in it give the clock")
    add("--overwrite", action="store_true", help="replace even labels, and results that were edited")
    add_jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="scan on this Dask scheduler's workers")
    add_options(parser, *SCAN_OPTIONS)


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    source: Any = arguments.paths if len(arguments.paths) > 1 else arguments.paths[0]
    if "-" in arguments.paths:
        if source != "-" or sys.stdin is None or sys.stdin.isatty():
            raise UsageError("- stands for standard input: pipe a recording in, and give no other path")
        source = Pipe(sys.stdin.buffer)
    if isinstance(source, Pipe) or (isinstance(source, str) and Path(source).is_fifo()):
        with handle_warnings(lambda text: warn([text])):
            reply = _scan(arguments, source, sys.stdout.buffer, no_progress)
        # A live scan has told its warnings as they arose.
        reply = {**reply, "warnings": []} if reply.get("live") else reply
    else:
        # Printing waits until the progress bar, which takes over the terminal, has gone.
        with TemporaryFile() as printed:
            with showing_progress() as progress:
                reply = _scan(arguments, source, printed, progress)
            printed.seek(0)
            shutil.copyfileobj(printed, sys.stdout.buffer)
    sys.stdout.flush()
    _report(reply)
    if arguments.out is not None and (reply.get("scanned", 1) or reply["resumed"]):
        tell(f"results are in {arguments.out}")
    return USER_MISTAKE if reply.get("failed") else 0


def _scan(arguments: Namespace, source: Any, printed: IO[bytes], progress: Progress) -> Mapping[str, Any]:
    options = {name: getattr(arguments, name) for name in _PASSED_ON} | given_options(arguments)
    out = printed if arguments.out is None else arguments.out
    try:
        return fieldsense.scan(arguments.model, source, out=out, progress=progress, **options)
    except (InputError, NotFoundError) as error:
        if not isinstance(source, str) or Path(source).is_dir() or error.code == "model_not_found":
            raise
        raise type(error)(f"{source}: {error}") from None


def _report(reply: Mapping[str, Any]) -> None:
    warn(reply["warnings"])
    for failure in reply.get("failed", ()):
        complain(f"{failure['file']}: {failure['error']['message']}")
    if "failed" in reply:
        counts = f"{reply['scanned']} scanned, {reply['resumed']} already done, {len(reply['failed'])} failed"
        tell(counts + (f", {reply['skipped']} passed over" if reply["skipped"] else ""))
    if (windows := reply.get("windows")) and (windows["silent"] or windows["unknown"]):
        tell(
            f"of {windows['total']} windows, {windows['silent']} are silent and {windows['unknown']} unknown"
        )
