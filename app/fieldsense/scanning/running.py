"""Scan a file, a folder or several, to wherever the results should go."""

import dataclasses
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from threadpoolctl import threadpool_limits

from fieldsense.errors import UsageError
from fieldsense.media.folders import is_recording
from fieldsense.media.source import Source
from fieldsense.model.loading import load
from fieldsense.model.model import Model
from fieldsense.parallel import Pool
from fieldsense.progress import Progress, no_progress
from fieldsense.scanning.archive.batch import Batch
from fieldsense.scanning.archive.inputs import find_inputs
from fieldsense.scanning.archive.outputs import (
    Emit,
    scan_combined,
    scan_to_folder,
    scan_to_table,
    write_whole,
)
from fieldsense.scanning.destination import Destination, destination_of
from fieldsense.scanning.dispatch import scanner_for
from fieldsense.scanning.scanner import Scanner, ScanOptions
from fieldsense.storage import check_output

PathLike: TypeAlias = str | os.PathLike[str]
Sources: TypeAlias = Source | list[PathLike] | tuple[PathLike, ...]


def scan(
    model: Model | PathLike,
    source: Sources,
    *,
    out: PathLike | None = None,
    format: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ScanOptions],
) -> dict[str, Any]:
    """Find the sounds in a recording, or map the seabed in a sonar file. The reply is the same as over HTTP.

    `source` is a path, bytes or an open file; `name` stands in for the file name that the last two lack.
    A folder or a list of paths gives the detections of all, and `failed`. With `out`, results are written
    there in `format`; the reply for several files then has `scanned`, `resumed`, `failed` and `warnings`.
    """
    if out is None and format not in (None, "json"):
        raise UsageError(f"the format {format} needs `out`, the file or folder to write")
    run = Scan.prepared(model, options, Pool(jobs, scheduler), progress, overwrite=overwrite)
    pieces: list[bytes] = []
    reply = run.to(source, out, format, pieces.extend, name=name)
    return reply if out is not None else json.loads(b"".join(pieces))


@dataclasses.dataclass(frozen=True)
class Scan:
    scanner: Scanner
    pool: Pool
    progress: Progress
    overwrite: bool
    model_files: Sequence[Path]

    @classmethod
    def prepared(
        cls, model: Model | PathLike, options: ScanOptions, pool: Pool, progress: Progress, *, overwrite: bool
    ) -> "Scan":
        loaded, files = (model, []) if isinstance(model, Model) else (load(model), [Path(model)])
        return cls(scanner_for(loaded, options), pool, progress, overwrite, files)

    def to(
        self,
        source: Sources,
        out: PathLike | None,
        format: str | None,
        emit: Emit,
        *,
        name: str | None = None,
    ) -> dict[str, Any]:
        """One file's reply, or the report on several. Without `out`, the result goes to `emit`."""
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            source = [source]
        destination = destination_of(self.scanner, out, format, several=isinstance(source, list | tuple))
        if destination.file is not None:
            emit = partial(write_whole, destination.file)
        elif destination.folder is None and not self.scanner.formats[destination.format].is_text:
            raise UsageError(f"the format {destination.format} is not text: give a file or a folder as --out")
        if destination.folder is not None and isinstance(source, str | os.PathLike):
            source = [source]
        try:
            if isinstance(source, list | tuple):
                return self._several([Path(path) for path in source], destination, emit)
            return self._one(source, name, destination, emit)
        except OSError as error:
            if out is None:
                raise
            raise UsageError(f"{out} cannot be written: {error.strerror or error}") from None

    def _one(self, source: Source, name: str | None, destination: Destination, emit: Emit) -> dict[str, Any]:
        if destination.folder is not None:
            raise UsageError(f"{destination.folder} is a folder: name the file to write")
        path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
        paths = [Path(path)] if isinstance(path, str | os.PathLike) else []
        name = name or (paths[0].name if paths else None)
        self._check(destination, paths)
        if self.pool.scheduler is None:
            with threadpool_limits(1):
                result = self.scanner.scan(source, name, self.progress, self.pool.cores)
        elif paths:
            [result] = self.pool.run(partial(self.scanner.scan, name=name), [paths[0].absolute()])
        else:
            raise UsageError("a scheduler's workers read the input themselves: give its path")
        emit([result.render(destination.format)])
        return result.summary()

    def _several(self, paths: Sequence[Path], destination: Destination, emit: Emit) -> dict[str, Any]:
        inputs = find_inputs(paths, self.scanner)
        self._check(destination, [item.path for item in inputs])
        batch = Batch(scanner=self.scanner, inputs=inputs, pool=self.pool, progress=self.progress)
        if destination.folder is not None:
            report = scan_to_folder(batch, destination.format, destination.folder, overwrite=self.overwrite)
        elif destination.file is not None:
            report = scan_to_table(batch, destination.format, destination.file, overwrite=self.overwrite)
        else:
            report = scan_combined(batch, destination.format, emit)
        return dataclasses.asdict(report)

    def _check(self, destination: Destination, inputs: Sequence[Path]) -> None:
        if destination.file is None:
            return
        check_output(destination.file, inputs=[*inputs, *self.model_files])
        # As in `--out *.wav`, where the shell makes the first recording the output.
        if is_recording(destination.file):
            raise UsageError(f"{destination.file} is the name of a recording, and will not be overwritten")
