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
    where: Mapping[str, str] = option(
        {},
        "read only the rows with this value in this column, such as Outfall:002",
        metavar="COLUMN=VALUE",
        parse=partial(pairs, "where", example="Outfall:002"),
    )
    join: bool = option(False, "join the files, or a workbook's sheets, by time as one plant's readings")
    keep: Sequence[str] = ()
    """Further columns to read under their own names."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.columns, Mapping) and isinstance(self.where, Mapping)):
            raise UsageError(
                "columns and where each take a dict by column name, such as {'P': 'effluent_tp'}"
            )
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
    typed = f'"{value}"' if " " in str(value) else value
    query = _in_query(str(value))
    return f"{option}={typed} (--{option.replace('_', '-')} {typed}, or ?{option}={query} over HTTP)"


def column_hint(name: str, value: str, option: str = "column") -> str:
    """The same for an option that pairs a column with a value."""
    query = _in_query(f"{name}:{value}")
    keyword = "columns" if option == "column" else option
    return f'the {keyword} option (--{option} "{name}={value}", or ?{option}={query} over HTTP)'


def _in_query(text: str) -> str:
    """Escapes what a query or curl would misread, and leaves the rest readable."""
    return "".join(quote(letter) if letter in "#&+%[]{}" or letter.isspace() else letter for letter in text)
