"""The data arguments that training and comparing both take."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from fieldsense.domains.declaration import Domain
from fieldsense.errors import UsageError
from fieldsense.media.tables import TableOptions

PathLike: TypeAlias = str | os.PathLike[str]


def as_paths(data: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(data)] if isinstance(data, str | os.PathLike) else [Path(each) for each in data]


def check_options_suit(
    domain: Domain, *, group_by: str | None, targets: Sequence[str] | None, table: TableOptions | None
) -> None:
    if domain.forecasts and group_by is not None:
        raise UsageError("a forecast is validated in time order, so it takes no grouping")
    if not domain.forecasts and (targets or table):
        raise UsageError(f"targets and table options are for forecasts, not for {domain.name}")
