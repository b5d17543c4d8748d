"""An archive's results: a file for each input, or all detections in one table."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldsense.errors import UsageError
from fieldsense.scanning import writers
from fieldsense.scanning.archive.batch import Batch, Report
from fieldsense.scanning.recordings import RecordingScanner
from fieldsense.scanning.scanner import RESULT_MARK
from fieldsense.storage import check_output

_COMBINED_FORMATS = ("json", "csv", "raven")


def scan_to_folder(batch: Batch, format: str, folder: Path, *, overwrite: bool) -> Report:
    shelf = batch.shelf(folder, format, overwrite=overwrite)
    check_output(folder / RESULT_MARK / "receipt")
    inputs = {item.path.resolve() for item in batch.inputs}
    if clash := next((path for path in map(shelf.path_of, batch.inputs) if path.resolve() in inputs), None):
        raise UsageError(f"{clash} is an input, and will not be overwritten")
    return batch.fill(shelf, format)[0]


def scan_combined(
    batch: Batch, format: str, write: Callable[[Iterable[bytes]], None], *, beside: Path | None
) -> Report:
    """Each file's detections wait in a hidden folder `beside` the table, from which a later run resumes."""
    scanner = batch.scanner
    if not isinstance(scanner, RecordingScanner) or format not in _COMBINED_FORMATS:
        raise UsageError(
            f"{format} results of several {scanner.noun} cannot share a file: give a folder as --out"
        )
    with TemporaryDirectory() as passing:
        folder = Path(passing) if beside is None else beside.with_name(f".{beside.name}{RESULT_MARK}")
        shelf = batch.shelf(folder, "json", overwrite=True)
        report, done = batch.fill(shelf, "json")

        def entries() -> Iterator[writers.Entry]:
            for item in done:
                yield writers.Entry(json.loads(shelf.path_of(item).read_bytes()), str(item.path))

        if not done and beside is not None:
            # An earlier table is worth more than an empty one.
            return report
        if format == "json":
            model = scanner.model
            head = {"model": model.name, "version": model.version, "threshold": scanner.threshold}
            write(writers.combined_json(entries(), {**head, "failed": report.failed}))
        else:
            write(writers.table(format, entries(), scanner.with_scientific_names))
    return report
