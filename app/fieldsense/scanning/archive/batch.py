"""Scan whichever inputs a shelf lacks. Workers only read; this process does all the writing."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fieldsense import __version__
from fieldsense.detection.writers import printable
from fieldsense.errors import FieldsenseError, InputError, UnavailableError
from fieldsense.parallel import Pool
from fieldsense.progress import Progress
from fieldsense.scanning.archive.inputs import Input
from fieldsense.scanning.archive.receipts import Stamp
from fieldsense.scanning.archive.shelf import Shelf
from fieldsense.scanning.scanner import Scanner

_STAGE = "scanning (files)"
# Less than this is scanned before worker processes would have started.
_WORTH_PROCESSES_BYTES = 32 << 20


@dataclass
class Report:
    scanned: int = 0
    resumed: int = 0
    """Files whose results were there already."""
    failed: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _Scanned(NamedTuple):
    content: bytes
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Batch:
    scanner: Scanner
    inputs: Sequence[Input]
    pool: Pool
    progress: Progress

    def shelf(self, folder: Path, format: str, *, overwrite: bool) -> Shelf:
        model, options = self.scanner.model, dataclasses.asdict(self.scanner.options)
        recipe = json.dumps([__version__, model.name, model.version, options], default=list)
        return Shelf(folder, self.scanner.format_named(format), recipe, overwrite=overwrite)

    def fill(self, shelf: Shelf, format: str) -> tuple[Report, list[Input]]:
        """What happened, and the inputs whose results are now on the shelf."""
        report = Report()
        errors: dict[Input, FieldsenseError] = {}
        stamps: dict[Input, Stamp] = {}
        for item in self.inputs:
            try:
                if shelf.holds(item, stamp := Stamp.of(item.path)):
                    report.resumed += 1
                else:
                    stamps[item] = stamp
            except (FieldsenseError, OSError) as error:
                errors[item] = _as_fault(error)
        self._show(report, errors)
        work = partial(_attempt, self.scanner, format, self._threads_each(len(stamps)))
        large = sum(item.path.stat().st_size for item in stamps) > _WORTH_PROCESSES_BYTES
        for item, outcome in self.pool.run(work, list(stamps), ordered=False, processes=large):
            try:
                if isinstance(outcome, FieldsenseError):
                    raise outcome
                shelf.put(item, stamps[item], outcome.content)
            except FieldsenseError as error:
                errors[item] = error
            else:
                report.scanned += 1
                report.warnings += [f"{printable(item.name)}: {warning}" for warning in outcome.warnings]
            self._show(report, errors)
        report.warnings.sort()
        report.failed = [
            {"file": printable(item.name), **errors[item].reply()} for item in self.inputs if item in errors
        ]
        return report, [item for item in self.inputs if item not in errors]

    def _threads_each(self, files: int) -> int:
        return 1 if self.pool.scheduler else max(1, self.pool.cores // max(1, files))

    def _show(self, report: Report, errors: dict[Input, FieldsenseError]) -> None:
        self.progress(_STAGE, report.scanned + report.resumed + len(errors), len(self.inputs))


def _attempt(
    scanner: Scanner, format: str, threads: int, item: Input
) -> tuple[Input, _Scanned | FieldsenseError]:
    try:
        result = scanner.scan(item.path, item.name, threads=threads)
        return item, _Scanned(result.render(format), result.summary()["warnings"])
    except UnavailableError:
        # What is missing for this file is missing for all.
        raise
    except Exception as error:  # noqa: BLE001 (no single file may end the scan of an archive)
        return item, _as_fault(error)


def _as_fault(error: Exception) -> FieldsenseError:
    """Without the traceback, which would keep the decoded input alive."""
    if isinstance(error, FieldsenseError):
        return FieldsenseError(str(error), error.code)
    return InputError(f"it cannot be scanned: {type(error).__name__}: {error}", "unreadable_file")
