"""From a request to its readings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fieldsense.errors import InputError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.source import Source
from fieldsense.media.tables.columns import UNKNOWN, ColumnUse, asked_for, check_names_exist, plan_columns
from fieldsense.media.tables.formats.files import content_of, table_of_file
from fieldsense.media.tables.formats.records import is_json, parse_json, table_of_records
from fieldsense.media.tables.long_form import key_columns, spread
from fieldsense.media.tables.options import DEFAULT_OPTIONS, TableOptions, column_hint
from fieldsense.media.tables.readings import ColumnReport, Readings
from fieldsense.media.tables.table import Table, check_extent, listed, sample_of
from fieldsense.media.tables.times.timeline import read_timeline
from fieldsense.media.tables.values import ValueReader


def read_readings(
    request: Source | Mapping[str, Any],
    options: TableOptions = DEFAULT_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Readings:
    """Read a plant's readings.

    `request` is a CSV, TSV, xlsx, xls or JSON file (a path, bytes or an open file), one reading as a dict, or
    {"readings": [...]}. Raises InputError, with a `doubt` if one of `options` would settle the matter.
    """
    warnings: list[str] = []
    if not isinstance(request, Mapping):
        content = content_of(request)
        if not is_json(content):
            return _read_table(table_of_file(content, options, limits, warnings), options, limits, warnings)
        request = parse_json(content, limits)
    table, beside = table_of_records(request, limits)
    readings = _read_table(table, options, limits, warnings)
    for name in beside:
        readings.columns.append({"name": name, "read_as": None, "note": UNKNOWN})
    if unknown := [column["name"] for column in readings.columns if column["note"] == UNKNOWN]:
        warnings.append(f"unused, as the names are not ones that we know: {listed(unknown)}")
    return readings


def _read_table(source: Table, options: TableOptions, limits: Limits, warnings: list[str]) -> Readings:
    asked = asked_for(source.headings, options)
    table, time_columns, times, utc_offset = read_timeline(source, asked, options, warnings)
    check_extent(len(table.cells), len(table.headings), limits)
    if not len(table.cells):
        raise InputError("the table has only summaries, and no readings", "no_readings")
    keys = key_columns(table, [*asked, *time_columns])
    others = [
        index for index in range(len(table.headings)) if index not in keys and index not in time_columns
    ]
    if keys and others:
        table, times = spread(table, keys, [i for i in others if asked.get(i) != "ignore"], times, limits)
    else:
        table = table.select(others)
    if options.columns:
        settled = tuple(source.headings[index] for index, word in asked.items() if word in ("time", "ignore"))
        check_names_exist(table.headings + settled, options)
    requested = tuple(asked_for(table.headings, options).items())
    uses, doubts = plan_columns(table.headings, requested, options.side, table.title, _empty_columns(table))
    warnings += doubts
    reader = ValueReader(table, options.decimal, warnings)
    values = {use.read_as: reader.read(index, use) for index, use in enumerate(uses) if use.read_as}
    if all(math.isnan(column.item(0)) and np.isnan(column).all() for column in values.values()):
        raise _nothing_read(table, uses, warnings)
    if times is not None and len(times) > 1:
        order = np.argsort(times, kind="stable")
        times, values = times[order], {name: column[order] for name, column in values.items()}
    return Readings(times, values, _report(source, time_columns, keys, table, uses), warnings, utc_offset)


def _empty_columns(table: Table) -> frozenset[int]:
    first = enumerate(table.cells[0].tolist())
    return frozenset([index for index, cell in first if cell == "" and not sample_of(table.cells[:, index])])


def _report(
    source: Table, time_columns: list[int], keys: dict[int, str], table: Table, uses: Sequence[ColumnUse]
) -> list[ColumnReport]:
    """The source's columns in their order, then any that spreading made."""
    reports = {}
    if table.headings is not source.headings:
        shaping = ColumnUse(
            None, f"the values are told apart by {listed([source.headings[i].name for i in keys])}"
        )
        for index, heading in enumerate(source.headings):
            reports[heading.name] = ColumnUse("time") if index in time_columns else shaping
    for index, heading in enumerate(table.headings):
        reports[heading.name] = uses[index]
    return [{"name": name, "read_as": use.read_as, "note": use.note} for name, use in reports.items()]


def _nothing_read(table: Table, uses: Sequence[ColumnUse], warnings: list[str]) -> InputError:
    if any(use.read_as for use in uses):
        return InputError(f"there is no value to use: {'; '.join(warnings[:5])}", "no_readings")
    if not uses:
        return InputError("there are times but no readings; add a column such as effluent_tp", "no_readings")
    reasons: dict[str, list[str]] = {}
    for heading, use in zip(table.headings, uses, strict=True):
        reasons.setdefault(use.note, []).append(heading.name)
    causes = "; ".join(f"{listed(names)}: {note}" for note, names in list(reasons.items())[:6])
    example = reasons.get(UNKNOWN, [table.headings[-1].name])[-1]
    return InputError(
        f"no column can be used ({causes}). Use names such as effluent_tp, influent_cod, do or ph, "
        f"or say what a column holds with {column_hint(example, 'effluent_tp')}",
        "unknown_columns",
        {"option": "column", "columns": [heading.name for heading in table.headings]},
    )
