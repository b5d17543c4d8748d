"""Measure an xlsx file before it is opened.

calamine allocates the whole rectangle around a sheet's cells, and the process aborts if that fails.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from fieldsense.errors import LimitError, UnsupportedFormatError
from fieldsense.media.limits import Limits
from fieldsense.media.tables.table import HEADER_ROWS, MAX_BYTES, MAX_REPEATED_TEXT, check_extent, check_text

_CHUNK = 1 << 20
_SMALL_BYTES, _MOST_INFLATION = 32_000_000, 100  # Real sheets inflate 5 to 30 times.
_SMALL_EXTENT, _MOST_SPARSENESS = 2_000_000, 50
_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']\+?(\d+)""")


def check_xlsx_size(content: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise UnsupportedFormatError("the file is an archive but no xlsx workbook; send xlsx, xls or CSV")
        inflated = sum(part.file_size for part in parts)
        limit = min(MAX_BYTES, max(_SMALL_BYTES, _MOST_INFLATION * len(content)))
        if inflated > limit:
            raise LimitError(
                f"the workbook inflates to {inflated / 1e6:,.0f} MB; the limit for a file of its size is "
                f"{limit / 1e6:,.0f} MB. Save the readings as CSV"
            )
        extent = filled = 0
        for part in parts:
            rows, columns, cells = _measure(_chunks(archive, part), part.file_size, limits)
            extent, filled = extent + rows * columns, filled + cells
            if extent > max(_SMALL_EXTENT, _MOST_SPARSENESS * filled):
                raise LimitError(
                    f"a sheet spans {rows:,} rows and {columns:,} columns but fills only {cells:,} cells; "
                    "clear the stray cells far from the readings, or save the readings as CSV"
                )
        _check_shared_text(archive, filled)


def _check_shared_text(archive: zipfile.ZipFile, cells: int) -> None:
    """calamine copies a shared string for each cell that shows it. The cheap bounds settle most files."""
    for strings in archive.infolist():
        if "sharedstrings" not in strings.filename.lower() or strings.file_size * cells <= MAX_REPEATED_TEXT:
            continue
        lengths = [sum(map(len, text.itertext())) for text in _elements(archive, strings, "si")]
        if (longest := max(lengths, default=0)) * cells <= MAX_REPEATED_TEXT:
            continue
        by_index = {str(index): length for index, length in enumerate(lengths)}
        sheets = [part for part in archive.infolist() if _is_sheet(archive, part)]
        shown = (cell for part in sheets for cell in _elements(archive, part, "c") if cell.get("t") == "s")
        check_text(sum(by_index.get(cell.findtext("{*}v", ""), longest) for cell in shown))


def _is_sheet(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    return any(b"sheetData" in chunk for chunk in _chunks(archive, part))


def _elements(archive: zipfile.ZipFile, part: zipfile.ZipInfo, name: str) -> Iterator[ElementTree.Element]:
    with archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if (tag := element.tag.rpartition("}")[2]) == name:
                yield element
            if tag in (name, "row"):
                element.clear()


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's XML, cut between rows. Reading to the end also verifies its checksum."""
    with archive.open(part) as file:
        rest = b""
        while chunk := file.read(_CHUNK):
            whole, end, tail = chunk.rpartition(b"row>")
            if end:
                yield rest + whole + end
                rest = tail
            else:
                rest += chunk
        yield rest


def _measure(chunks: Iterator[bytes], size: int, limits: Limits) -> tuple[int, int, int]:
    """The rows and columns that a part spans, and its filled cells; zeros if it is no sheet."""
    rows = columns = cells = row_tags = 0
    is_sheet = False
    for chunk in chunks:
        is_sheet = is_sheet or b"sheetData" in chunk
        if not is_sheet:
            if any(int(count) > size for count in _STRING_COUNT.findall(chunk)):
                raise ValueError("the workbook declares more strings than it has bytes")
            continue
        filled = []
        for number, row in enumerate(chunk.split(b"row>"), row_tags + 1):
            # Empty cells have no end tag. A cell may leave out its address, and then follows the one before.
            if width := row.count(b"c>"):
                filled.append(row)
                rows, columns, cells = max(rows, number), max(columns, width), cells + width
        row_tags = number - 1
        for letters, digits in _far_addresses(row_tags).findall(b"".join(filled)):
            rows, columns = max(rows, int(digits)), max(columns, _column_number(letters))
        check_extent(rows, columns, limits, spare_rows=HEADER_ROWS)
    return rows, columns, cells


def _far_addresses(rows: int) -> re.Pattern[bytes]:
    """Filled cells past column Z, or with a longer row number than `rows`. Listing all would be slow."""
    near = rb"[A-Z]?\d{1,%d}[\"']" % len(str(rows))
    return re.compile(rb"""r\s*=\s*["'](?!%b)(?<!\wr=.)([A-Za-z]*)(\d+)["'][^<>]*(?<!/)>(?!</)""" % near)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + letter - ord("A") + 1
    return number
