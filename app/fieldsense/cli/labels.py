"""Arguments for labels that lie beside a long recording or a survey image."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from fieldsense.model.options import pairs

if TYPE_CHECKING:
    from fieldsense.datasets.reading import LabelOptions


def add_label_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("annotated recordings and surveys").add_argument
    add(
        "--label-column",
        "--label-field",
        metavar="NAME",
        help="where selection tables or polygons have labels",
    )
    add("--mask-value", action="append", metavar="VALUE=LABEL", help="such as 127=rock; repeatable")
    add("--tile", type=int, metavar="PIXELS", help="the side of the tiles cut from a survey")


def label_options(arguments: Namespace) -> "LabelOptions":
    from fieldsense.datasets.reading import LabelOptions

    mask_values = pairs("mask value", arguments.mask_value or (), "127=rock")
    return LabelOptions(label_column=arguments.label_column, mask_values=mask_values, tile=arguments.tile)
