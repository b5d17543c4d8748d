"""Options as they are typed on a command line or in a query."""

import re
from collections.abc import Iterable

from fieldsense.errors import UsageError


def pairs(option: str, texts: Iterable[str], example: str) -> dict[str, str]:
    """`NAME:VALUE` or `NAME=VALUE`, split at the last sign, since column names hold colons too."""
    found = {}
    for text in texts:
        if not (match := re.fullmatch(r"(.+)[:=]([^:=]+)", text, re.DOTALL)):
            raise UsageError(f"the {option} {text!r} needs a name and a value, such as {example}")
        found[match[1].strip()] = match[2].strip()
    return found


def column_names(texts: Iterable[str]) -> dict[str, str]:
    return pairs("column", texts, "Phosphor:effluent_tp")


def permit_limits(texts: Iterable[str]) -> dict[str, float]:
    # Several may be joined by commas. A comma before a digit is a decimal mark.
    listed = [each for text in texts for each in re.split(r",(?!\d)", text)]
    limits = {}
    for target, value in pairs("limit", listed, "effluent_tp:0.5").items():
        try:
            limits[target] = float(value)
        except ValueError:
            raise UsageError(f"the limit for {target} must be a number such as 0.5, not {value!r}") from None
    return limits
