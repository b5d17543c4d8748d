"""Find the sounds in long recordings, or map the seabed in sonar files."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import fieldsense
from fieldsense.cli.arguments import add_jobs, add_model
from fieldsense.cli.output import complain, showing_progress, tell, warn
from fieldsense.errors import InputError, NotFoundError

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
    _add_recording_options(parser)
    _add_sonar_options(parser)


def _add_recording_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("recordings").add_argument
    add("--threshold", type=float, metavar="P", help="the least confidence to report (default: by model)")
    add("--overlap", type=float, metavar="SECONDS", help="between one window and the next (default: 0)")
    add("--channel", type=int, metavar="N", help="counted from 1 (default: the mean of all)")
    add("--no-merge", dest="merge", action="store_false", default=None, help="report each window apart")
    add("--species", action="append", metavar="NAME", help="for birdnet: only these; repeatable")


def _add_sonar_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("sonar").add_argument
    add("--tile", type=int, metavar="PIXELS", help="the square that the model judges (default: as trained)")
    add("--step", type=int, metavar="PIXELS", help="between tiles, and so the side of a cell of the map")
    add("--waterfall", choices=("two-sided", "one-sided", "port"), help="the image is raw side-scan")
    add("--pings", choices=("rows", "columns"), help="how pings lie in a waterfall image (default: rows)")
    add("--channel-pair", type=int, metavar="N", help="which frequency of an XTF file (default: 1)")
    add("--preview", action="store_true", default=None, help="put small pictures into the JSON")


def run(arguments: Namespace) -> int:
    """A bad file is named and spoils no other, but the exit status is 2."""
    from fieldsense.scanning.scanner import ScanOptions

    names = (*ScanOptions.__annotations__, "format", "overwrite", "jobs", "scheduler")
    options = {name: getattr(arguments, name) for name in names}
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
    return 2 if reply.get("failed") else 0
