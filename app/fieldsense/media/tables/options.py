"""The options that settle what a table leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias
from urllib.parse import quote

from fieldsense.errors import UsageError
from fieldsense.options import Options, option, pairs

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Side: TypeAlias = Literal["influent", "effluent"]


@dataclass(frozen=True)
class TableOptions(Options):
    """What a table does not say about itself.

    `columns` reads a source column as a canonical name, a name of your own, "time" or "ignore".
    """

    columns: Mapping[str, str] = option(
        {},
        "read a column as another, such as Phosphor:effluent_tp",
        name="column",
        metavar="NAME=AS",
        parse=partial(pairs, "column", example="Phosphor:effluent_tp"),
    )
    date_order: DateOrder | None = option(None, "of day, month and year, where the dates allow several")
    decimal: Literal[".", ","] | None = option(None, "where 1,234 allows both . and ,", metavar="MARK")
    year: int | None = option(None, "of the oldest row, for dates that have none", low=1900, high=2200)
    side: Side | None = option(None, "where columns that do not say so were sampled")
    sheet: str | int | None = option(None, "a workbook's sheet, by name or by number from 1")
    keep: Sequence[str] = ()
    """Further columns to read under their own names."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, read_as in self.columns.items():
            if not (isinstance(name, str) and isinstance(read_as, str) and read_as.strip()):
                raise UsageError(
                    f"columns maps {name!r} to {read_as!r}; give a name to read it as, or ignore"
                )
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))


DEFAULT_OPTIONS = TableOptions()


def option_hint(option: str, value: object) -> str:
    """An option as it is spelt in Python, on the command line and over HTTP."""
    return f"{option}={value} (--{option.replace('_', '-')} {value}, or ?{option}={value} over HTTP)"


def column_hint(name: str, read_as: str) -> str:
    query = "".join(quote(letter) if letter in "#&+%" else letter for letter in name)
    return f'the columns option (--column "{name}={read_as}", or ?column={query}:{read_as} over HTTP)'
