"""Keep users' text from running as a formula in a spreadsheet, in a way that can be undone."""

import re

# A leading quotation mark counts, since a spreadsheet takes it off before it looks. Text that already
# has apostrophes before the sign gets one more, so that taking one off always restores it.
_FORMULA = re.compile(r"""['\s]*[=+\-@"]""")


def as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
