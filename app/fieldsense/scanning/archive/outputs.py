"""An archive's results: a file for each input, or all detections in one table."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from fieldsense.detection import writers
from fieldsense.detection.scanner import RecordingScanner
from fieldsense.errors import UsageError
from fieldsense.scanning.archive.batch import Batch, Report
from fieldsense.scanning.archive.inputs import Input
from fieldsense.scanning.archive.shelf import Shelf
from fieldsense.scanning.scanner import RESULT_MARK
from fieldsense.storage import check_output, replacing

Emit: TypeAlias = Callable[[Iterable[bytes]], None]
"""Takes a result that goes to no file."""

_COMBINED_FORMATS = ("json", "csv", "raven")


def scan_to_folder(batch: Batch, format: str, folder: Path, *, overwrite: bool) -> Report:
    shelf = batch.shelf(folder, format, overwrite=overwrite)
    check_output(folder / RESULT_MARK / "receipt")
    inputs = {item.path.resolve() for item in batch.inputs}
    if clash := next((path for path in map(shelf.path_of, batch.inputs) if path.resolve() in inputs), None):
        raise UsageError(f"{clash} is an input, and will not be overwritten")
    return batch.fill(shelf, format)[0]


def scan_combined(batch: Batch, format: str, emit: Emit) -> Report:
    _check_combinable(batch, format)
    with TemporaryDirectory() as folder:
        shelf = batch.shelf(Path(folder), "json", overwrite=True)
        report, done = batch.fill(shelf, "json")
        emit(_combined(batch, format, report, _entries(shelf, done)))
    return report


def scan_to_table(batch: Batch, format: str, table: Path, *, overwrite: bool) -> Report:
    """Each file's detections wait in a hidden folder beside the table, from which a later run resumes."""
    _check_combinable(batch, format)
    folder = table.with_name(f".{table.name}{RESULT_MARK}")
    seal = folder / "table.sha256"

    def check_unedited() -> None:
        if not overwrite and table.exists() and seal.exists() and seal.read_text() != _digest(table):
            raise UsageError(
                f"{table} has been edited since its scan: choose another name, or give --overwrite"
            )

    check_unedited()
    shelf = batch.shelf(folder, "json", overwrite=True)
    report, done = batch.fill(shelf, "json")
    # If every file has failed, an earlier table is worth more than an empty one.
    if done:
        check_unedited()
        seal.unlink(missing_ok=True)
        write_whole(table, _combined(batch, format, report, _entries(shelf, done)))
        write_whole(seal, [_digest(table).encode()])
    return report


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(pieces)


def _check_combinable(batch: Batch, format: str) -> None:
    if not isinstance(batch.scanner, RecordingScanner) or format not in _COMBINED_FORMATS:
        raise UsageError(
            f"{format} results of several {batch.scanner.noun} cannot share a file: give a folder as --out"
        )


def _entries(shelf: Shelf, inputs: Iterable[Input]) -> Iterator[writers.FileDetections]:
    for item in inputs:
        yield writers.FileDetections(json.loads(shelf.path_of(item).read_bytes()), str(item.path))


def _combined(
    batch: Batch, format: str, report: Report, entries: Iterable[writers.FileDetections]
) -> Iterator[bytes]:
    scanner = batch.scanner
    assert isinstance(scanner, RecordingScanner)
    if format != "json":
        return writers.table(format, entries, scanner.with_scientific_names)
    head = {"model": scanner.model.name, "version": scanner.model.version, "threshold": scanner.threshold}
    return writers.combined_json(entries, {**head, "failed": report.failed})


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
