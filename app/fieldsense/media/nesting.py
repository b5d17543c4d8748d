"""Measure JSON before a parser recurses into it and builds its objects."""

from typing import NamedTuple

import numpy as np

from fieldsense.errors import LimitError

MAX_JSON_DEPTH = 32
_STEP = 1 << 20
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}",')


class Extent(NamedTuple):
    """Outside strings. A short text's are not told apart, so its counts may be a little high."""

    containers: int
    commas: int


def check_nesting(content: bytes) -> Extent:
    if len(content) < 4096 and (openings := content.count(b"[") + content.count(b"{")) <= MAX_JSON_DEPTH:
        return Extent(openings, content.count(b","))
    containers = commas = depth = 0
    in_string, escape = False, b""
    for start in range(0, len(content), _STEP):
        piece = (escape + content[start : start + _STEP]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        if not len(marks := np.frombuffer(piece.translate(None, _NOT_STRUCTURE), np.uint8)):
            continue
        quotes = marks == ord('"')
        quoted = np.logical_xor.accumulate(quotes) ^ in_string
        outside = marks[~(quotes | quoted)]
        brackets = outside[outside != ord(",")]
        # In ASCII, bit 1 is set in [ and {, and clear in ] and }.
        steps = (brackets & 2).astype(np.int8) - 1
        if depth + int(np.cumsum(steps, dtype=np.int32).max(initial=0)) > MAX_JSON_DEPTH:
            raise LimitError(
                f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels", "json_too_deep"
            )
        in_string, depth = bool(quoted[-1]), depth + int(steps.sum())
        containers, commas = containers + int((steps > 0).sum()), commas + len(outside) - len(brackets)
    return Extent(containers, commas)
