"""Arguments that several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from fieldsense.model.options import column_names

if TYPE_CHECKING:
    from fieldsense.media.tables import TableOptions


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a shipped model's name, or a model file")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="files to work on at once (default: every core)"
    )


def add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading a plant's table")
    group.add_argument(
        "--column", action="append", metavar="NAME=AS", help="read a column as another; repeatable"
    )
    group.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="where dates allow several")
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="where 1,234 allows both . and ,"
    )
    group.add_argument("--year", type=int, help="of the oldest row, for dates that have none")
    group.add_argument("--side", choices=("influent", "effluent"), help="for columns that do not say")
    group.add_argument("--sheet", help="a workbook's sheet, by name or number")


def table_keywords(arguments: Namespace) -> dict[str, Any]:
    """Only the table options that were given."""
    given = {name: getattr(arguments, name) for name in ("date_order", "decimal", "year", "side", "sheet")}
    given["columns"] = column_names(arguments.column) if arguments.column else None
    return {name: value for name, value in given.items() if value is not None}


def table_options(arguments: Namespace) -> "TableOptions | None":
    from fieldsense.media.tables import TableOptions

    keywords = table_keywords(arguments)
    return TableOptions(**keywords) if keywords else None
