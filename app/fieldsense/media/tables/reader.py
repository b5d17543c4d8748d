"""From a request to its readings."""

import csv
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.source import Source, opened
from fieldsense.media.tables.options import DEFAULT_OPTIONS, TableOptions
from fieldsense.media.tables.readings import Readings


def read_readings(
    request: Source | Mapping[str, Any],
    options: TableOptions = DEFAULT_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
) -> Readings:
    """Read a table, one reading, or {"readings": [...]}."""
    if not isinstance(request, Mapping):
        with opened(request) as file:
            text = file.read().decode("utf-8-sig")
        request = json.loads(text) if text[0] == "{" else {"readings": [*csv.DictReader(text.splitlines())]}
    assert isinstance(request, Mapping)
    rows = request.get("readings", [request])
    names = list(dict.fromkeys(name for row in rows for name in row))
    times = np.array([row["time"] for row in rows], "datetime64[s]") if "time" in names else None
    order = slice(None) if times is None else np.argsort(times, kind="stable")
    values = {
        name: np.array([None if row.get(name) == "" else row.get(name) for row in rows], float)[order]
        for name in names
        if name != "time"
    }
    return Readings(
        None if times is None else times[order],
        values,
        [{"name": name, "read_as": name, "note": ""} for name in names],
    )
