"""JSON readings as a table."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np

from fieldsense.errors import InputError
from fieldsense.media.limits import Limits
from fieldsense.media.nesting import check_nesting
from fieldsense.media.tables.table import Heading, Table, check_extent, numbered, shown

_SHAPES = (
    'send one reading, such as {"ph": 7.2, "influent_cod": 310}, or {"readings": [...]} with a time in each'
)
_SMALL_BYTES = 1 << 20
_JSON_START = re.compile(rb'\s*((//|```).*\s*)?(\{|\[\s*([\[\]{"\d]|$))')
_PLAIN = {float, int, str}


def is_json(content: bytes) -> bool:
    start = content[:1024].translate(None, b"\0\xef\xbb\xbf\xff\xfe")
    return _JSON_START.match(start) is not None


def parse_json(content: bytes, limits: Limits) -> Mapping[str, Any]:
    extent = check_nesting(content)
    if len(content) > _SMALL_BYTES:
        # Parsed, it takes up to fifty times its size, so count its rows first. Two containers are not rows.
        rows = max(extent.containers - 2, 1)
        check_extent(rows, extent.commas // rows, limits)
    try:
        request = _DECODER.decode(content.decode(json.detect_encoding(content), "surrogatepass"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON cannot be read ({error}); {_SHAPES}", "invalid_json") from None
    return request if isinstance(request, dict) else {"readings": request}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(
            f"the field {shown(name)} occurs twice in one JSON object; send it once", "invalid_json"
        )
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def table_of_records(request: Mapping[str, Any], limits: Limits) -> tuple[Table, list[str]]:
    """The table, and the names of the keys that stand beside "readings"."""
    key = _readings_key(tuple(request))
    records = [request] if key is None else request[key]
    if not isinstance(records, (list, tuple)):
        raise InputError(f"readings is not a list; {_SHAPES}")
    fields: dict[Any, Any] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise InputError(f"reading {number} is not an object with named fields; {_SHAPES}")
        fields.update(record)
    if not fields:
        raise InputError(f"there are no readings; {_SHAPES}", "no_readings")
    check_extent(len(records), len(fields), limits)
    given = [record.get(field, "") for record in records for field in fields]
    cells = np.array(given if _PLAIN.issuperset(map(type, given)) else list(map(_cell, given)), object)
    beside = [] if key is None else [_name_of(other) for other in request if other != key]
    rows = np.arange(1, len(records) + 1)
    return Table(_headings(tuple(fields)), cells.reshape(len(records), -1), rows, "reading"), beside


# A logger sends the same names in every request, and working them out costs more than all the rest.
@lru_cache(maxsize=16)
def _readings_key(keys: tuple[Any, ...]) -> Any:
    return next((key for key in keys if _name_of(key).lower() == "readings"), None)


@lru_cache(maxsize=16)
def _headings(fields: tuple[Any, ...]) -> tuple[Heading, ...]:
    return numbered([Heading(name, name) for name in map(_name_of, fields)])


def _name_of(key: object) -> str:
    # JSON can spell half a character, which a reply could not carry.
    return str(key).encode(errors="replace").decode().strip()


def _cell(value: Any) -> Any:
    """Whatever is no number, text or date becomes text that no number could be."""
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    if isinstance(value, Mapping | list | tuple):
        return "{...}" if isinstance(value, Mapping) else "[...]"
    return value if type(value) in _PLAIN or isinstance(value, date) else str(value)
