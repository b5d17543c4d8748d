"""Plant readings from JSON, CSV and workbooks, as their users saved them."""

from fieldsense.media.tables.options import TableOptions
from fieldsense.media.tables.reader import read_readings
from fieldsense.media.tables.readings import ColumnReport, Readings

__all__ = ["ColumnReport", "Readings", "TableOptions", "read_readings"]
