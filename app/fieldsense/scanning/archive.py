"""Scan many files: in parallel, past bad ones, and resuming. Workers only read; this process writes."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldsense import __version__
from fieldsense.errors import FieldsenseError, InputError, UnavailableError, UsageError
from fieldsense.parallel import Pool
from fieldsense.progress import Progress
from fieldsense.scanning.destination import Destination, write_whole
from fieldsense.scanning.inputs import Input
from fieldsense.scanning.resuming import Fingerprint, ResultDirectory, digest_of, fingerprint_of
from fieldsense.scanning.scanner import RESULT_MARK, ArchiveReport, Scanner, printable
from fieldsense.storage import check_output

_STAGE = "scanning (files)"
# Less than this is scanned before worker processes would have started.
_WORTH_PROCESSES_BYTES = 32 << 20


class ArchiveScan:
    """One run over some inputs."""

    def __init__(self, scanner: Scanner, inputs: Sequence[Input], pool: Pool, progress: Progress) -> None:
        self._scanner, self._inputs, self._pool, self._progress = scanner, inputs, pool, progress
        self._errors: dict[Input, FieldsenseError] = {}
        self._report = ArchiveReport(scanned=0, resumed=0, failed=[], warnings=[])

    def run(self, to: Destination, *, overwrite: bool) -> ArchiveReport:
        """Write a result for each input to a folder, or all results as one to a file or a stream."""
        if not isinstance(to.target, Path):
            with TemporaryDirectory() as folder:
                to.write(self._combined(to.format, Path(folder)))
        elif to.is_folder:
            self._to_folder(to.format, to.target, overwrite=overwrite)
        else:
            self._to_file(to.format, to.target, overwrite=overwrite)
        return self._report

    def _to_folder(self, format: str, folder: Path, *, overwrite: bool) -> None:
        results = self._directory(folder, format, overwrite=overwrite)
        check_output(folder / RESULT_MARK / "record")
        inputs = {item.path.resolve() for item in self._inputs}
        if clash := next(
            (path for path in map(results.path_of, self._inputs) if path.resolve() in inputs), None
        ):
            raise UsageError(f"{clash} is an input, and will not be overwritten")
        self._scan_missing(results, format)

    def _to_file(self, format: str, table: Path, *, overwrite: bool) -> None:
        """Each input's result waits in a hidden folder, from which a later run resumes."""
        folder = table.with_name(f".{table.name}{RESULT_MARK}")
        checksum = folder / "table.sha256"

        def check_unedited() -> None:
            if (
                not overwrite
                and table.exists()
                and checksum.exists()
                and checksum.read_text() != digest_of(table)
            ):
                raise UsageError(
                    f"{table} has been edited since its scan: choose another name, or give --overwrite"
                )

        check_unedited()
        pieces = self._combined(format, folder)
        # If every file has failed, an earlier table is worth more than an empty one.
        if len(self._errors) < len(self._inputs):
            check_unedited()
            checksum.unlink(missing_ok=True)
            write_whole(table, pieces)
            write_whole(checksum, [digest_of(table).encode()])

    def _combined(self, format: str, folder: Path) -> Iterator[bytes]:
        if format not in self._scanner.combined_formats:
            raise UsageError(
                f"{format} results of several {self._scanner.noun} cannot share a file: "
                "give a folder as --out"
            )
        self._scan_missing(results := self._directory(folder, "json", overwrite=True), "json")
        done = (item for item in self._inputs if item not in self._errors)
        replies = ((json.loads(results.path_of(item).read_bytes()), str(item.path)) for item in done)
        return self._scanner.combine(format, replies, self._report)

    def _directory(self, folder: Path, format: str, *, overwrite: bool) -> ResultDirectory:
        model, options = self._scanner.model, dataclasses.asdict(self._scanner.options)
        settings = json.dumps([__version__, model.name, model.version, options], default=list)
        return ResultDirectory(folder, self._scanner.format_named(format), settings, overwrite=overwrite)

    def _scan_missing(self, results: ResultDirectory, format: str) -> None:
        report, errors, pool = self._report, self._errors, self._pool
        missing: dict[Input, Fingerprint] = {}
        for item in self._inputs:
            try:
                if results.holds(item, fingerprint := fingerprint_of(item.path)):
                    report["resumed"] += 1
                else:
                    missing[item] = fingerprint
            except (FieldsenseError, OSError) as error:
                errors[item] = _as_failure(error)
        self._show_progress()
        threads = 1 if pool.scheduler else max(1, pool.cores // max(1, len(missing)))
        large = sum(item.path.stat().st_size for item in missing) > _WORTH_PROCESSES_BYTES
        work = partial(_scan_one, self._scanner, format, threads)
        for item, outcome in pool.run(work, list(missing), ordered=False, processes=large):
            try:
                if isinstance(outcome, FieldsenseError):
                    raise outcome
                content, warnings = outcome
                results.put(item, missing[item], content)
            except FieldsenseError as error:
                errors[item] = error
            else:
                report["scanned"] += 1
                report["warnings"] += [f"{printable(item.name)}: {warning}" for warning in warnings]
            self._show_progress()
        report["warnings"].sort()
        failed = (item for item in self._inputs if item in errors)
        report["failed"] = [
            {"file": printable(item.name), "error": errors[item].reply()["error"]} for item in failed
        ]

    def _show_progress(self) -> None:
        done = self._report["scanned"] + self._report["resumed"] + len(self._errors)
        self._progress(_STAGE, done, len(self._inputs))


def _scan_one(
    scanner: Scanner, format: str, threads: int, item: Input
) -> tuple[Input, tuple[bytes, list[str]] | FieldsenseError]:
    try:
        result = scanner.scan(item.path, item.name, threads=threads)
        return item, (result.render(format), result.summary()["warnings"])
    except UnavailableError:
        # What is missing for this file is missing for all.
        raise
    except Exception as error:  # noqa: BLE001 (no single file may end the scan of an archive)
        return item, _as_failure(error)


def _as_failure(error: Exception) -> FieldsenseError:
    """Without the traceback, which would keep the decoded input alive."""
    if isinstance(error, FieldsenseError):
        return FieldsenseError(str(error), error.code)
    return InputError(f"it cannot be scanned: {type(error).__name__}: {error}", "unreadable_file")
