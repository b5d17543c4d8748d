"""Scan many files: in parallel, past bad ones, and resuming. Workers only read; this process writes."""

import dataclasses
import datetime
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fieldsense import __version__
from fieldsense.errors import FieldsenseError, InputError, NoRoomError, UnavailableError, UsageError
from fieldsense.parallel import Pool
from fieldsense.progress import Progress
from fieldsense.scanning.destination import Destination, write_whole
from fieldsense.scanning.inputs import Input, skipped_warning
from fieldsense.scanning.resuming import Fingerprint, ResultDirectory, digest_of, fingerprint_of, locked
from fieldsense.scanning.scanner import RESULT_MARK, ArchiveReport, Overview, Scanner, WindowCounts, printable
from fieldsense.storage import check_output

_STAGE = "scanning (files)"
_MOST_NAMES_LISTED = 3
# Less than this is scanned before worker processes would have started.
_WORTH_PROCESSES_BYTES = 32 << 20


class ArchiveScan:
    """One run over some inputs."""

    def __init__(
        self,
        scanner: Scanner,
        inputs: Sequence[Input],
        skipped: Sequence[Path],
        pool: Pool,
        progress: Progress,
    ) -> None:
        self._scanner, self._inputs, self._pool, self._progress = scanner, inputs, pool, progress
        self._errors: dict[Input, FieldsenseError] = {}
        warnings = skipped_warning(skipped, scanner)
        self._report = ArchiveReport(scanned=0, resumed=0, skipped=len(skipped), failed=[], warnings=warnings)

    def run(self, to: Destination) -> ArchiveReport:
        """Write a result for each input to a folder, or all results as one to a file or a stream."""
        if not to.is_folder and to.format not in self._scanner.combined_formats:
            or_one = ", or --mosaic for one map" if to.format in ("gpkg", "geotiff") else ""
            raise UsageError(
                f"{to.format} results of several {self._scanner.noun} cannot share a file: "
                f"give a folder as --out{or_one}"
            )
        if not isinstance(to.target, Path):
            with TemporaryDirectory() as folder:
                to.write(self._combined(to, Path(folder)))
        elif to.is_folder:
            self._to_folder(to, to.target)
        else:
            self._to_file(to, to.target)
        return self._report

    def _to_folder(self, to: Destination, folder: Path) -> None:
        results = self._directory(folder, to.format, overwrite=to.overwrite)
        check_output(folder / RESULT_MARK / "record")
        inputs = {item.path.resolve() for item in self._inputs}
        if clash := next(
            (path for path in map(results.path_of, self._inputs) if path.resolve() in inputs), None
        ):
            raise UsageError(f"{clash} is an input, and will not be overwritten")
        with locked(folder, self._progress):
            self._scan_missing(results, to.format)
            self._conclude(results, to.summary)

    def _to_file(self, to: Destination, table: Path) -> None:
        """Each input's result waits in a hidden folder, from which a later run resumes."""
        folder = table.with_name(f".{table.name}{RESULT_MARK}")
        checksum = folder / "table.sha256"

        def check_unedited() -> None:
            if (
                not to.overwrite
                and table.exists()
                and checksum.exists()
                and checksum.read_text() != digest_of(table)
            ):
                raise UsageError(
                    f"{table} has been edited since its scan: choose another name, or give --overwrite"
                )

        with locked(folder, self._progress):
            check_unedited()
            pieces = self._combined(to, folder)
            # If every file has failed, an earlier table is worth more than an empty one.
            if self._done():
                check_unedited()
                checksum.unlink(missing_ok=True)
                write_whole(table, pieces)
                write_whole(checksum, [digest_of(table).encode()])

    def _combined(self, to: Destination, folder: Path) -> Iterator[bytes]:
        self._scan_missing(results := self._directory(folder, "json", overwrite=True), "json")
        self._conclude(results, to.summary)
        replies = ((json.loads(results.path_of(item).read_bytes()), str(item.path)) for item in self._done())
        return self._scanner.combine(to.format, replies, self._report)

    def _done(self) -> list[Input]:
        return [item for item in self._inputs if item not in self._errors]

    def _directory(self, folder: Path, format: str, *, overwrite: bool) -> ResultDirectory:
        model, options = self._scanner.model, dataclasses.asdict(self._scanner.options)
        settings = json.dumps([__version__, model.name, model.version, options], default=_as_json)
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
        sizes = [item.path.stat().st_size for item in missing]
        tasks = list(zip(missing, thread_shares(sizes, 1 if pool.scheduler else pool.cores), strict=True))
        work = partial(_scan_one, self._scanner, format)
        for item, outcome in pool.run(
            work, tasks, ordered=False, processes=sum(sizes) > _WORTH_PROCESSES_BYTES
        ):
            try:
                if isinstance(outcome, FieldsenseError):
                    raise outcome
                results.put(item, missing[item], *outcome)
            except NoRoomError:
                raise
            except FieldsenseError as error:
                errors[item] = error
            else:
                report["scanned"] += 1
            self._show_progress()

    def _conclude(self, results: ResultDirectory, summary: Path | None) -> None:
        """Files that were done earlier count too, or a second run would hide a dead microphone."""
        report, done = self._report, self._done()
        report["failed"] = [
            {"file": printable(item.name), "error": self._errors[item].reply()["error"]}
            for item in self._inputs
            if item in self._errors
        ]
        warned: dict[str, list[str]] = defaultdict(list)
        for item in done:
            overview = results.overview(item)
            for warning in overview["warnings"]:
                warned[warning].append(printable(item.name))
            if "windows" in overview:
                windows = report.setdefault("windows", WindowCounts(total=0, silent=0, unknown=0))
                for kind in ("total", "silent", "unknown"):
                    windows[kind] += overview["windows"][kind]
        report["warnings"][:0] = sorted(f"{_listed(names)}: {warning}" for warning, names in warned.items())
        if summary and done:
            write_whole(summary, self._scanner.summary_table(map(results.overview, done)))

    def _show_progress(self) -> None:
        done = self._report["scanned"] + self._report["resumed"] + len(self._errors)
        self._progress(_STAGE, done, len(self._inputs))


def thread_shares(sizes: Sequence[int], cores: int) -> list[int]:
    """Threads for each file, by its share of the work that is left, so that no core idles at the end."""
    remaining = list(accumulate(reversed(sizes)))[::-1]
    return [max(1, round(cores * size / max(1, left))) for size, left in zip(sizes, remaining, strict=True)]


def _as_json(option: Any) -> object:
    """A file counts by its content, so that an edited species list is another setting."""
    if isinstance(option, Path):
        return digest_of(option)
    return option.isoformat() if isinstance(option, datetime.date) else list(option)


def _scan_one(
    scanner: Scanner, format: str, task: tuple[Input, int]
) -> tuple[Input, tuple[bytes, Overview] | FieldsenseError]:
    item, threads = task
    try:
        result = scanner.scan(item.path, item.name, threads=threads)
        return item, (result.render(format), scanner.overview(result.summary()))
    except NoRoomError as error:
        # Smaller files may still fit.
        return item, _as_failure(error)
    except UnavailableError:
        # What is missing for this file is missing for all.
        raise
    except Exception as error:  # noqa: BLE001 (no single file may end the scan of an archive)
        return item, _as_failure(error)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_LISTED
    return ", ".join(names[:_MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def _as_failure(error: Exception) -> FieldsenseError:
    """Without the traceback, which would keep the decoded input alive."""
    if isinstance(error, FieldsenseError):
        return FieldsenseError(str(error), error.code)
    return InputError(f"it cannot be scanned: {type(error).__name__}: {error}", "unreadable_file")
