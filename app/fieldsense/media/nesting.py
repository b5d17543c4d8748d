"""Refuse deeply nested JSON before a parser recurses into it."""

import numpy as np

from fieldsense.errors import LimitError

MAX_JSON_DEPTH = 32
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')


def check_nesting(content: bytes) -> None:
    if content.count(b"[") + content.count(b"{") <= MAX_JSON_DEPTH:
        return
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    # In ASCII, bit 1 is set in [ and {, and clear in ] and }.
    steps = (brackets & 2).astype(np.int8) - 1
    if np.cumsum(steps, dtype=np.int32).max(initial=0) > MAX_JSON_DEPTH:
        raise LimitError(
            f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels", "json_too_deep"
        )
