"""From a request to its readings."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeAlias, cast

import numpy as np

from fieldsense.errors import FieldsenseError, InputError, UsageError
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.source import Source
from fieldsense.media.tables.columns import (
    UNKNOWN,
    ColumnUse,
    asked_for,
    check_names_exist,
    find_column,
    plan_columns,
)
from fieldsense.media.tables.formats.files import content_of, tables_of_file
from fieldsense.media.tables.formats.records import is_json, parse_json, table_of_records
from fieldsense.media.tables.joining import follow_each_other, joined
from fieldsense.media.tables.long_form import key_columns, spread
from fieldsense.media.tables.names import side_in_title
from fieldsense.media.tables.numbers import is_number
from fieldsense.media.tables.options import DEFAULT_OPTIONS, TableOptions, column_hint, option_hint
from fieldsense.media.tables.qualifiers import qualified, refuse_mixed_series
from fieldsense.media.tables.readings import ColumnReport, Readings
from fieldsense.media.tables.table import Table, check_extent, listed, mostly, sample_of
from fieldsense.media.tables.times.timeline import read_timeline
from fieldsense.media.tables.values import ValueReader

_QUALIFIER = ColumnUse(None, "it says which rows or values count, or how to read them")
Tables: TypeAlias = Source | Mapping[str, Any] | Sequence[Source | tuple[str, Source]]


def read_readings(
    request: Tables, options: TableOptions = DEFAULT_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Readings:
    """Read a plant's readings.

    Args:
        request: a CSV, TSV, xlsx, xls or JSON file (a path, bytes or an open file), one reading as a dict,
            or {"readings": [...]}. With `options.join`, also a list of files, or of (name, file) pairs.
        options: what the table does not say about itself.
        limits: how large it may be.

    Raises:
        InputError: with a `doubt`, if one of the options would settle the matter.
    """
    if isinstance(request, (list, tuple)):
        return _read_files(request, options, limits)
    if not isinstance(request, Mapping):
        content = content_of(cast(Source, request))
        if not is_json(content):
            return _read_sheets(content, options, limits)
        request = parse_json(content, limits)
    table, beside = table_of_records(request, limits)
    readings = _read_table(table, options, limits)
    if not beside and len(readings.values) == len(readings.columns):
        return readings
    readings.columns += [{"name": name, "read_as": None, "note": UNKNOWN} for name in beside]
    if unknown := [column["name"] for column in readings.columns if column["note"] == UNKNOWN]:
        readings.warnings.append(f"unused, as the names are not ones that we know: {listed(unknown)}")
    return readings


def _read_sheets(content: bytes, options: TableOptions, limits: Limits) -> Readings:
    warnings: list[str] = []
    tables = tables_of_file(content, options, limits, warnings)
    names = list(tables)
    if len(names) == 1:
        readings = _read_table(tables[names[0]], options, limits)
    else:
        try:
            readings = _read_joined(list(tables.items()), options, limits)
        except InputError:
            if options.join:
                raise
            raise InputError(
                f"the sheets {listed(names)} each have readings; choose one with "
                f"{option_hint('sheet', names[0])}, or join them by time with --join (?join=true over HTTP)",
                "ambiguous_sheet",
                {"option": "sheet", "choices": names},
            ) from None
    readings.warnings += warnings
    return readings


def _read_files(files: Sequence[Any], options: TableOptions, limits: Limits) -> Readings:
    if not (options.join and files) or any(isinstance(file, Mapping) for file in files):
        raise UsageError('give one file, a list of files with join=True, or rows as {"readings": [...]}')
    tables, warnings = [], list[str]()
    for number, file in enumerate(files, 1):
        path = file if isinstance(file, (str, os.PathLike)) else f"file {number}"
        path, file = file if isinstance(file, tuple) else (path, file)
        with _naming(name := PurePath(path).name):
            if is_json(content := content_of(file)):
                found = {"": table_of_records(parse_json(content, limits), limits)[0]}
            else:
                found = tables_of_file(content, options, limits, warnings)
        for sheet, table in found.items():
            # Two exports often differ in nothing but their names: inlet.csv and outlet.csv.
            if not side_in_title(table.title) and (side := side_in_title(name)):
                table = table._replace(title=f"{side} ; {table.title}")
            tables.append((f"{name} {sheet}" if len(found) > 1 else name, table))
    readings = _read_joined(tables, options, limits)
    readings.warnings += warnings
    return readings


def _read_joined(tables: Sequence[tuple[str, Table]], options: TableOptions, limits: Limits) -> Readings:
    """Without `options.join`, only the periods of one log are joined."""
    names, parts, empty = list[str](), list[Readings](), list[InputError]()

    def has(table: Table, column: str) -> bool:
        return find_column(table.headings, column) is not None

    for name, table in tables:
        # A column that no table has stays in, to be refused.
        where = {
            column: code
            for column, code in options.where.items()
            if has(table, column) or not any(has(other, column) for _, other in tables)
        }
        own = replace(options, side=side_in_title(table.title) or options.side, where=where)
        try:
            with _naming(name):
                part = _read_table(table, own, limits, alone=False)
                if options.year and parts and _went_back(parts[-1], part):
                    options = replace(options, year=options.year + 1)
                    part = _read_table(table, replace(own, year=options.year), limits, alone=False)
        except InputError as error:
            # A workbook made for the whole year has months that are still blank.
            if error.code != "no_readings":
                raise
            empty.append(error)
        else:
            names.append(name)
            parts.append(part)
    if not parts:
        raise empty[0]
    if not (options.join or follow_each_other(parts)):
        raise InputError("the sheets are not the periods of one log")
    readings = joined(names, parts, limits) if len(parts) > 1 else parts[0]
    check_names_exist((column["name"] for column in readings.columns), options)
    readings.warnings += [f"{error}; it is left out" for error in empty]
    return readings


def _went_back(earlier: Readings, later: Readings) -> bool:
    """As from December's sheet to January's, when the dates have no year."""
    if earlier.times is None or later.times is None:
        return False
    return bool(earlier.times[0] - later.times[-1] > np.timedelta64(183, "D"))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except FieldsenseError as error:
        raise type(error)(f"{name}: {error}", error.code, error.doubt) from None


def _read_table(source: Table, options: TableOptions, limits: Limits, alone: bool = True) -> Readings:
    """Unless the table is `alone`, the options may name columns that only another table has."""
    warnings: list[str] = []
    asked = asked_for(source.headings, options)
    table, qualifiers = qualified(source, asked, options, warnings)
    table, time_columns, times, utc_offset = read_timeline(table, asked, options, warnings)
    check_extent(len(table.cells), len(table.headings), limits)
    if not len(table.cells):
        raise InputError("the table has only summaries, and no readings", "no_readings")
    keys = key_columns(table, [*asked, *time_columns])
    taken = {*keys, *time_columns, *qualifiers}
    others = [index for index in range(len(table.headings)) if index not in taken]
    if times is not None and len(times) > 1:
        unknown = [i for i in others if i not in asked and not table.headings[i].meaning.quantity]
        refuse_mixed_series(table, times, keys, unknown)
    if keys and others:
        table, times = spread(table, keys, [i for i in others if asked.get(i) != "ignore"], times, limits)
    else:
        table = table.select(others)
    if options.columns and alone:
        settled = [source.headings[index] for index, word in asked.items() if word in ("time", "ignore")]
        check_names_exist((heading.name for heading in (*table.headings, *settled)), options)
    requested = tuple(asked_for(table.headings, options).items())
    uses, doubts = plan_columns(table.headings, requested, options.side, table.title, _empty_columns(table))
    # What is said about whole columns matters more than what is said about some rows, or some cells.
    warnings[:0] = doubts
    readings = Readings(
        times, {}, _report(source, time_columns, qualifiers, keys, table, uses), warnings, utc_offset, [], {}
    )
    reader = ValueReader(table, options.decimal, warnings)
    for index, use in enumerate(uses):
        if use.read_as:
            readings.values[use.read_as] = reader.read(index, use)
            if use.flow_unit:
                readings.flow_units[use.read_as] = use.flow_unit
        elif use.in_doubt and _holds_numbers(table, index):
            readings.unread.append(table.headings[index].name)
    for column in readings.values.values():
        if not (math.isnan(column.item(0)) and np.isnan(column).all()):
            break
    else:
        raise _nothing_read(table, uses, warnings)
    if times is not None and len(times) > 1:
        order = np.argsort(times, kind="stable")
        readings.times = times[order]
        readings.values = {name: column[order] for name, column in readings.values.items()}
    return readings


def _holds_numbers(table: Table, index: int) -> bool:
    """The further keys of one JSON reading do not count: a logger may send any."""
    is_one_reading = table.row_word == "reading" and len(table.cells) == 1
    return not is_one_reading and mostly(is_number, sample_of(table.cells[:, index]))


def _empty_columns(table: Table) -> frozenset[int]:
    if "" not in (first := table.cells[0].tolist()):
        return frozenset()
    return frozenset(
        [index for index, cell in enumerate(first) if cell == "" and not sample_of(table.cells[:, index])]
    )


def _report(
    source: Table,
    time_columns: list[int],
    qualifiers: list[int],
    keys: dict[int, str],
    table: Table,
    uses: Sequence[ColumnUse],
) -> list[ColumnReport]:
    """The source's columns in their order, then any that spreading made."""
    reports = {}
    if table.headings is not source.headings:
        shaping = ColumnUse(
            None, f"the values are told apart by {listed([source.headings[i].name for i in keys])}"
        )
        for index, heading in enumerate(source.headings):
            reports[heading.name] = (
                ColumnUse("time") if index in time_columns else _QUALIFIER if index in qualifiers else shaping
            )
    for index, heading in enumerate(table.headings):
        reports[heading.name] = uses[index]
    return [{"name": name, "read_as": use.read_as, "note": use.note} for name, use in reports.items()]


def _nothing_read(table: Table, uses: Sequence[ColumnUse], warnings: list[str]) -> InputError:
    if any(use.read_as for use in uses) or (uses and len(_empty_columns(table)) == len(uses)):
        return InputError(
            f"there is no value to use: {'; '.join(warnings[:5]) or 'the columns are empty'}", "no_readings"
        )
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
