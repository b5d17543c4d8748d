"""From a request to its readings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from fieldsense.errors import InputError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.source import Source
from fieldsense.media.tables.columns import UNKNOWN, Use, asked_for, check_names_exist, plan_columns
from fieldsense.media.tables.formats.files import content_of, table_of_file
from fieldsense.media.tables.formats.records import is_json, parse_json, table_of_records
from fieldsense.media.tables.long_form import key_columns, spread
from fieldsense.media.tables.numbers import decimal_mark, is_number, parse_numbers, proven_marks, text_of
from fieldsense.media.tables.options import DEFAULT_OPTIONS, TableOptions, column_way_out
from fieldsense.media.tables.readings import ColumnReport, Readings, Values
from fieldsense.media.tables.single import read_single
from fieldsense.media.tables.table import Table, check_extent, listed, mostly, sample_of
from fieldsense.media.tables.times.timeline import read_timeline
from fieldsense.media.tables.values import checked_values


def read_readings(
    request: Source | Mapping[str, Any],
    options: TableOptions = DEFAULT_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Readings:
    """Read a CSV, TSV, xlsx, xls or JSON file, one reading, or {"readings": [...]}."""
    if not isinstance(request, Mapping):
        content = content_of(request)
        if not is_json(content):
            warnings: list[str] = []
            return _read_table(table_of_file(content, options, limits, warnings), options, limits, warnings)
        request = parse_json(content, limits)
    if single := read_single(request, options):
        return single
    table, beside = table_of_records(request, limits)
    readings = _read_table(table, options, limits, [])
    readings.columns.extend({"name": name, "read_as": None, "note": UNKNOWN} for name in beside)
    if unknown := [column["name"] for column in readings.columns if column["note"] == UNKNOWN]:
        readings.warnings.append(f"unused, as the names are not ones that we know: {listed(unknown)}")
    return readings


def _read_table(source: Table, options: TableOptions, limits: Limits, warnings: list[str]) -> Readings:
    asked = asked_for(source.headings, options)
    timeline = read_timeline(source, asked, options, warnings)
    table, times = timeline.table, timeline.times
    check_extent(len(table.cells), len(table.headings), limits)
    if not len(table.cells):
        raise InputError("the table has only summaries, and no readings", "no_readings")
    keys = {index: role for index, role in key_columns(table, asked).items() if index not in timeline.columns}
    others = [
        index for index in range(len(table.headings)) if index not in keys and index not in timeline.columns
    ]
    if keys and others:
        wanted = [index for index in others if asked.get(index) != "ignore"]
        table, times = spread(table, keys, wanted, times, limits)
    else:
        table = replace(
            table, headings=tuple(table.headings[i] for i in others), cells=table.cells[:, others]
        )
    settled = tuple(source.headings[index] for index, word in asked.items() if word in ("time", "ignore"))
    check_names_exist(tuple(dict.fromkeys(table.headings + settled)), options)
    empty = {index for index, column in enumerate(table.cells.T) if not sample_of(column)}
    uses, doubts = plan_columns(table.headings, options, table.title, empty)
    warnings += doubts
    values = _values(table, uses, options, warnings)
    if not any(np.isfinite(column).any() for column in values.values()):
        raise _nothing_read(table, uses, warnings)
    if times is not None:
        order = np.argsort(times, kind="stable")
        times, values = times[order], {name: column[order] for name, column in values.items()}
    return Readings(
        times, values, _report(source, timeline.columns, keys, table, uses), warnings, timeline.utc_offset
    )


def _values(table: Table, uses: list[Use], options: TableOptions, warnings: list[str]) -> dict[str, Values]:
    @cache
    def table_marks() -> set[str]:
        numeric = [column for column in table.cells.T if mostly(is_number, sample_of(column))]
        return set().union(*(proven_marks(text_of(column)) for column in numeric))

    values = {}
    for index, use in enumerate(uses):
        if use.read_as:
            cells, name = table.cells[:, index], table.headings[index].name
            text = text_of(cells)
            mark = options.decimal or decimal_mark(name, text, table_marks, table.points_are_decimal)
            values[use.read_as] = checked_values(
                table, index, use, parse_numbers(cells, text, mark), warnings
            )
    return values


def _report(
    source: Table, time_columns: list[int], keys: dict[int, str], table: Table, uses: list[Use]
) -> list[ColumnReport]:
    """The source's columns in their order, then any that spreading made."""
    shaping = Use(None, f"the values are told apart by {listed([source.headings[i].name for i in keys])}")
    reports = {
        heading.name: Use("time") if index in time_columns else shaping
        for index, heading in enumerate(source.headings)
    }
    reports |= {heading.name: use for heading, use in zip(table.headings, uses, strict=True)}
    return [{"name": name, "read_as": use.read_as, "note": use.note} for name, use in reports.items()]


def _nothing_read(table: Table, uses: list[Use], warnings: list[str]) -> InputError:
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
        f"or say what a column holds with {column_way_out(example, 'effluent_tp')}",
        "unknown_columns",
        {"option": "column", "columns": [heading.name for heading in table.headings]},
    )
