"""Scan a file, a folder or several, to wherever the results should go."""

import io
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, TypeAlias, cast

from threadpoolctl import threadpool_limits

from fieldsense.errors import InputError, UsageError
from fieldsense.media.source import Pipe, Source
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel import Pool
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.archive import ArchiveScan
from fieldsense.scanning.destination import Destination, destination_of, write_whole
from fieldsense.scanning.dispatch import scanner_for
from fieldsense.scanning.inputs import find_inputs, skipped_warning
from fieldsense.scanning.scanner import ArchiveReport, Scanner

if TYPE_CHECKING:
    from fieldsense.detection.detections import CombinedReply, RecordingReply
    from fieldsense.scanning.photos import PhotoReply
    from fieldsense.seabed.maps.result import MapReply

PathLike: TypeAlias = str | os.PathLike[str]
Sources: TypeAlias = Source | list[PathLike] | tuple[PathLike, ...]
ScanReply: TypeAlias = "RecordingReply | CombinedReply | MapReply | PhotoReply | ArchiveReport"


def scan(
    model: Model | PathLike,
    source: Sources,
    *,
    out: PathLike | IO[bytes] | None = None,
    format: str | None = None,
    summary: PathLike | None = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> ScanReply:
    """Find the sounds in recordings, map the seabed in sonar files, or name and place photos.

    Args:
        model: A loaded model, a shipped model's name, or a model file.
        source: A path, bytes or an open file; or a folder or a list of paths. An open file that cannot
            seek is a live stream: in the format `jsonl`, each detection is written as soon as it is found.
        out: A file or a folder to write the results to, or an open binary file.
        format: How they are written. By default the name of `out` says.
        summary: A CSV to write with the detections of each folder, day and label.
        name: Stands in for the file name that bytes and open files lack.
        overwrite: Replace even results that have been edited.
        jobs: Cores to use; by default all.
        scheduler: The address of a Dask scheduler whose workers do the work.
        options: Those that this kind of model takes, such as `threshold` or `tile`.

    Returns:
        For one file, the same reply as over HTTP. For several, their combined results or, with `out`, a
        report of what was scanned and what failed.
    """
    if out is None and format not in (None, "json"):
        raise UsageError(f"the format {format} needs `out`, the file or folder to write")
    pool, buffer = Pool(jobs, scheduler), io.BytesIO()
    loaded, model_files = (model, []) if isinstance(model, Model) else (load(model), [Path(model)])
    scanner = scanner_for(loaded, options)
    if isinstance(source, str | os.PathLike) and (Path(source).is_dir() or scanner.joins_inputs):
        source = [source]
    several = isinstance(source, list | tuple) and not scanner.joins_inputs
    to = destination_of(scanner, buffer if out is None else out, format, several=several)
    to = to._replace(overwrite=overwrite, summary=None if summary is None else Path(summary))
    if summary is not None and not scanner.summarises:
        raise UsageError(f"a summary is for recordings, and {loaded.name} scans {scanner.noun}")
    if isinstance(source, str | os.PathLike) and to.is_folder:
        source = [source]
    if to.is_folder and (scanner.joins_inputs or not isinstance(source, list | tuple)):
        raise UsageError(f"{out} is a folder: name the file to write")
    if isinstance(source, list | tuple):
        reply = _scan_several(scanner, [Path(path) for path in source], to, model_files, pool, progress)
    elif to.format == scanner.live_format and pool.scheduler is None and _is_stream(source):
        reply = _scan_live(scanner, source, name, to, model_files)
    else:
        reply = _scan_one(scanner, source, name, to, model_files, pool, progress)
    return cast(ScanReply, reply if out is not None else json.loads(buffer.getvalue()))


def _scan_several(
    scanner: Scanner,
    paths: Sequence[Path],
    to: Destination,
    model_files: Sequence[Path],
    pool: Pool,
    progress: Progress,
) -> object:
    inputs, skipped = find_inputs(paths, scanner)
    files = [item.path for item in inputs]
    to.check([*model_files, *files])
    if not scanner.joins_inputs:
        return ArchiveScan(scanner, inputs, skipped, pool, progress).run(to)
    if pool.scheduler is None:
        with threadpool_limits(1):
            result = scanner.scan_joined(files, progress, pool.cores)
    else:
        [result] = pool.run(scanner.scan_joined, [files])
    to.write([result.render(to.format)])
    reply = result.summary()
    return {**reply, "warnings": reply["warnings"] + skipped_warning(skipped, scanner)}


def _scan_one(
    scanner: Scanner,
    source: Source,
    name: str | None,
    to: Destination,
    model_files: Sequence[Path],
    pool: Pool,
    progress: Progress,
) -> object:
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    paths = [Path(path)] if isinstance(path, str | os.PathLike) else []
    name = name or (paths[0].name if paths else None)
    to.check([*model_files, *paths])
    if pool.scheduler is not None:
        if not paths:
            raise UsageError("a scheduler's workers read the input themselves: give its path")
        [result] = pool.run(partial(scanner.scan, name=name), [paths[0].absolute()])
    else:
        with threadpool_limits(1):
            result = scanner.scan(source, name, progress, pool.cores)
    to.write([result.render(to.format)])
    if to.summary:
        write_whole(to.summary, scanner.summary_table([scanner.overview(result.summary())]))
    return result.summary()


def _scan_live(
    scanner: Scanner, source: Source, name: str | None, to: Destination, model_files: Sequence[Path]
) -> object:
    if to.summary:
        raise UsageError("a live scan has no summary: record to files, and scan their folder")
    to.check(model_files)
    with ExitStack() as stack:
        stream = (
            stack.enter_context(Path(source).open("rb")) if isinstance(source, str | os.PathLike) else source
        )
        if not (pipe := Pipe(cast(BinaryIO, stream))).read(1):
            raise InputError("the stream is empty", "empty_file")
        with threadpool_limits(1), to.appending() as emit:
            return scanner.scan_live(cast(BinaryIO, pipe), name, emit)


def _is_stream(source: Source) -> bool:
    """Whether it is a pipe, open or named, or another file that cannot seek."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_fifo()
    return not (isinstance(source, bytes | bytearray | memoryview) or source.seekable())
