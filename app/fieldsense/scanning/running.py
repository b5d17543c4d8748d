"""Scan a file, a folder or several, to wherever the results should go."""

import io
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

from threadpoolctl import threadpool_limits

from fieldsense.errors import UsageError
from fieldsense.media.source import Source
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel import Pool
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.archive import ArchiveScan
from fieldsense.scanning.destination import destination_of
from fieldsense.scanning.dispatch import scanner_for
from fieldsense.scanning.inputs import find_inputs
from fieldsense.scanning.scanner import ArchiveReport, Scanner, ScanResult

if TYPE_CHECKING:
    from fieldsense.detection.detections import CombinedReply, RecordingReply

PathLike: TypeAlias = str | os.PathLike[str]
Sources: TypeAlias = Source | list[PathLike] | tuple[PathLike, ...]
ScanReply: TypeAlias = "RecordingReply | CombinedReply | ArchiveReport"


def scan(
    model: Model | PathLike,
    source: Sources,
    *,
    out: PathLike | IO[bytes] | None = None,
    format: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> ScanReply:
    """Find the sounds in recordings, or map the seabed in sonar files.

    Args:
        model: A loaded model, a shipped model's name, or a model file.
        source: A path, bytes or an open file; or a folder or a list of paths.
        out: A file or a folder to write the results to, or an open binary file.
        format: How they are written. By default the name of `out` says.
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
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = [source]
    to = destination_of(
        scanner, buffer if out is None else out, format, several=isinstance(source, list | tuple)
    )
    if isinstance(source, str | os.PathLike) and to.is_folder:
        source = [source]
    try:
        if isinstance(source, list | tuple):
            inputs = find_inputs([Path(path) for path in source], scanner)
            to.check([*model_files, *(item.path for item in inputs)])
            reply: ScanReply = ArchiveScan(scanner, inputs, pool, progress).run(to, overwrite=overwrite)
        elif to.is_folder:
            raise UsageError(f"{out} is a folder: name the file to write")
        else:
            path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
            paths = [Path(path)] if isinstance(path, str | os.PathLike) else []
            to.check([*model_files, *paths])
            result = _scan_one(scanner, source, paths, name, pool, progress)
            to.write([result.render(to.format)])
            reply = result.summary()
    except OSError as error:
        if not isinstance(to.target, Path):
            raise
        raise UsageError(f"{out} cannot be written: {error.strerror or error}") from None
    return reply if out is not None else cast(ScanReply, json.loads(buffer.getvalue()))


def _scan_one(
    scanner: Scanner, source: Source, paths: Sequence[Path], name: str | None, pool: Pool, progress: Progress
) -> ScanResult:
    name = name or (paths[0].name if paths else None)
    if pool.scheduler is None:
        with threadpool_limits(1):
            return scanner.scan(source, name, progress, pool.cores)
    if not paths:
        raise UsageError("a scheduler's workers read the input themselves: give its path")
    [result] = pool.run(partial(scanner.scan, name=name), [paths[0].absolute()])
    return result
