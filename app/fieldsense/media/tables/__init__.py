"""Plant readings from JSON, CSV and workbooks, as their users saved them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldsense.media.tables.options import TableOptions

if TYPE_CHECKING:
    from fieldsense.media.tables.reader import read_readings
    from fieldsense.media.tables.readings import ColumnReport, Readings

__all__ = ["ColumnReport", "Readings", "TableOptions", "read_readings"]


def __getattr__(name: str) -> Any:
    """Every command imports the options, and few need the reader, which is slow to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'reader' if name == 'read_readings' else 'readings'}"), name)
