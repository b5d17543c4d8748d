"""The ways out of each ambiguity that a table can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args
from urllib.parse import quote

from fieldsense.errors import UsageError

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Side: TypeAlias = Literal["influent", "effluent"]


@dataclass(frozen=True)
class TableOptions:
    """What a table does not say about itself.

    columns: a source column's name to a canonical name, a name of your own, "time" or "ignore".
    date_order: the order of day, month and year, where the dates allow several.
    decimal: "." or ",", where a number such as 1,234 allows both.
    year: the year of the oldest row, for dates that have none.
    side: where columns that do not say so were sampled.
    sheet: a workbook's sheet, by name or by number from 1.
    keep: further columns to read under their own names.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    decimal: str | None = None
    year: int | None = None
    side: Side | None = None
    sheet: str | int | None = None
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        allowed = {"date_order": get_args(DateOrder), "decimal": (".", ","), "side": get_args(Side)}
        for option, choices in allowed.items():
            value = getattr(self, option)
            if value is not None and value not in choices:
                raise UsageError(f"{option} is {value!r}; it must be {' or '.join(map(repr, choices))}")
        if self.year is not None and not (isinstance(self.year, int) and 1900 <= self.year <= 2200):
            raise UsageError(f"year is {self.year!r}; it must be a whole number from 1900 to 2200")
        for name, read_as in self.columns.items():
            if not (isinstance(name, str) and isinstance(read_as, str) and read_as.strip()):
                raise UsageError(
                    f"columns maps {name!r} to {read_as!r}; give a name to read it as, or ignore"
                )
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))


DEFAULT_OPTIONS = TableOptions()


def way_out(option: str, value: object) -> str:
    """An option as it is spelt in Python, on the command line and over HTTP."""
    return f"{option}={value} (--{option.replace('_', '-')} {value}, or ?{option}={value} over HTTP)"


def column_way_out(name: str, read_as: str) -> str:
    query = "".join(quote(letter) if letter in "#&+%" else letter for letter in name)
    return f'the columns option (--column "{name}={read_as}", or ?column={query}:{read_as} over HTTP)'
