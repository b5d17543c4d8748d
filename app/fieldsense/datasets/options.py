"""What a caller may choose about reading labelled files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from fieldsense.options import Options, option, pairs


@dataclass(frozen=True, kw_only=True)
class LabelOptions(Options):
    """Labels that lie beside a long recording or a survey image."""

    label_column: str | None = option(
        None, "where selection tables or polygons have labels", alias="label-field", metavar="NAME"
    )
    mask_values: Mapping[str, str] = option(
        {},
        "a mask's value and its label, such as 127=rock",
        name="mask_value",
        metavar="VALUE=LABEL",
        parse=partial(pairs, "mask value", example="127=rock"),
    )
    tile: int | None = option(None, "the side of the tiles cut from a survey", metavar="PIXELS")
    pixel_size: float | None = option(
        None,
        "for survey images with no position: the ground that a pixel spans",
        low=0.001,
        high=1000,
        metavar="METRES",
    )
    encoding: str | None = option(
        None, "of selection tables and manifests that are not in UTF-8, such as gbk", metavar="NAME"
    )


@dataclass(frozen=True, kw_only=True)
class DatasetOptions(LabelOptions):
    """Labelled files."""

    group_by: str | None = option(None, "the manifest column to split by (default: group)", metavar="COLUMN")
