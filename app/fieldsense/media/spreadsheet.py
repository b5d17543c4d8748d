"""Keep users' text in a table from running as a formula in a spreadsheet, or as a terminal's command."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

# A leading quotation mark counts, since a spreadsheet takes it off before it looks. Text that already
# has apostrophes before the sign gets one more, so that taking one off always restores it.
_FORMULA = re.compile(r"""['\s]*[=+\-@"]""")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def visible(text: str) -> str:
    """Control characters other than tabs and line feeds are written out, as in `\\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    """A CSV in UTF-8. Without the byte-order mark, Excel garbles all but English letters."""
    yield f"\ufeff{','.join(columns)}\r\n".encode()
    writer = csv.writer(line := io.StringIO())
    for row in rows:
        writer.writerow(
            as_text(visible(cell)) if isinstance(cell, str) else cell for cell in map(row.get, columns)
        )
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()
