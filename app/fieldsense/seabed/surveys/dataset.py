"""A training set from survey images that have a mask or labelled polygons beside them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldsense.datasets.examples import Dataset, Example
from fieldsense.errors import InputError, UsageError
from fieldsense.features.augment.sonar import SurveyTile
from fieldsense.features.tiles import resized, scaled_shape
from fieldsense.media.raster.base import Raster, as_pictures
from fieldsense.media.raster.files import IMAGE_SUFFIXES, MASK_STEM, open_raster
from fieldsense.media.signals import Picture
from fieldsense.model.frontend import Frontend, Signal
from fieldsense.seabed.surveys.masks import mask_regions
from fieldsense.seabed.surveys.regions import PITCH, Regions, TilePlace, choose_tiles

_POLYGON_SUFFIXES = (".shp", ".geojson", ".gpkg")
_HOW_TO_LABEL = "put NAME.gpkg, NAME.shp, NAME.geojson or NAME-mask.png beside the image NAME"

_MOST_SIZE_RATIO = 10
_TILES = range(12, 257, PITCH)


class Survey(NamedTuple):
    image: Path
    labels: Path


def is_survey(path: Path) -> bool:
    """An image or a file of labels, or a folder with such a pair and no manifest."""
    if path.is_dir():
        return not (path / "manifest.csv").is_file() and any(map(all, _by_name(path).values()))
    return path.is_file() and path.suffix.lower() in (*IMAGE_SUFFIXES, *_POLYGON_SUFFIXES, ".xtf")


def find_surveys(data: Sequence[Path]) -> tuple[list[Survey], list[str]]:
    """The pairs, and warnings about a folder's images that have no labels."""
    surveys, warnings = [], []
    for path in (each.absolute() for each in data):
        if path.suffix.lower() == ".xtf":
            raise UsageError(
                f"{path.name} is raw side-scan: scan it with the format backscatter, "
                "label that image, and train on it"
            )
        if not path.is_dir():
            surveys.append(_survey_of(path))
            continue
        for images, labels in _by_name(path).values():
            if images and labels:
                surveys.append(Survey(_only(images), _only(labels)))
            else:
                warnings.append(
                    f"skipped {(images or labels)[0].name}: it has no {'labels' if images else 'image'}"
                )
    return list(dict.fromkeys(surveys)), warnings


def _survey_of(path: Path) -> Survey:
    images, labels = _by_name(path.parent)[_name(path)]
    if not images or not labels:
        raise UsageError(f"{path} has no {'labels' if images else 'image'}: {_HOW_TO_LABEL}")
    return Survey(_only(images), path) if _holds_labels(path) else Survey(path, _only(labels))


def _by_name(folder: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """Images and files of labels."""
    found: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (*IMAGE_SUFFIXES, *_POLYGON_SUFFIXES) and not path.name.startswith("."):
            found[_name(path)][_holds_labels(path)].append(path)
    return found


def _name(path: Path) -> str:
    return (match[1] if (match := MASK_STEM.fullmatch(path.stem)) else path.stem).casefold()


def _holds_labels(path: Path) -> bool:
    return path.suffix.lower() in _POLYGON_SUFFIXES or bool(MASK_STEM.fullmatch(path.stem))


def _only(paths: Sequence[Path]) -> Path:
    if len(paths) > 1:
        raise UsageError(
            f"{' and '.join(path.name for path in paths)} share a name: give the one to train on"
        )
    return paths[0]


@dataclass(frozen=True, kw_only=True)
class SurveyOptions:
    label_field: str | None = None
    """The attribute of the polygons that holds their label."""
    mask_values: Mapping[str, str] = field(default_factory=dict)
    """Labels by mask value, such as {"127": "rock"} or {"#ff0000": "rock"}. Other values are unlabelled."""
    tile: int | None = None
    """The side of the tiles in pixels. By default, the largest up to 64 that the labelled areas hold."""
    pixel_size: float | None = None
    """In metres, for images that have no position."""

    def __post_init__(self) -> None:
        if self.tile is not None and self.tile not in _TILES:
            raise UsageError(
                f"a training tile must be a multiple of {PITCH} from {_TILES[0]} to {_TILES[-1]} pixels, "
                f"not {self.tile}"
            )


@dataclass(frozen=True, kw_only=True)
class TileExample(Example):
    """A square of the survey image at `path`."""

    picture: Picture = field(compare=False, repr=False)

    def read(self, frontend: Frontend) -> Signal:
        if frontend.input_kind != "image":
            raise UsageError(f"{self.path} is a survey image, and this domain takes {frontend.input_kind}")
        return self.picture


def read_surveys(data: Sequence[Path], options: SurveyOptions | None = None) -> Dataset:
    """`data` are survey images, their label files, or folders of both."""
    options = options or SurveyOptions()
    surveys, warnings = find_surveys(data)
    regions = [_regions_of(survey, options) for survey in surveys]
    _merge_spellings(regions)
    pixel_size_m = _common_pixel_size(regions, warnings)
    warnings += list(dict.fromkeys(warning for each in regions for warning in each.warnings))
    side, places, grouped_by = choose_tiles(regions, options.tile)
    by_survey = defaultdict(list)
    for place in places:
        by_survey[place.survey].append(place)
    examples = [
        each for index, own in by_survey.items() for each in _cut(surveys[index], regions[index], own, side)
    ]

    tiles = Counter(example.label for example in examples)
    for label in sorted({label for each in regions for label in each.labels} - tiles.keys()):
        warnings.append(f"the class {label!r} is left out: none of its areas holds a tile of {side} pixels")
    if len(by_survey) == 1:
        warnings.append(
            f"all tiles come from one survey image, so the accuracy is by {grouped_by}, "
            "and will be lower on another survey"
        )
    return Dataset(examples=examples, grouped_by=grouped_by, warnings=warnings, pixel_size_m=pixel_size_m)


def _regions_of(survey: Survey, options: SurveyOptions) -> Regions:
    with _opened(survey) as raster:
        if survey.labels.suffix.lower() in _POLYGON_SUFFIXES:
            from fieldsense.seabed.surveys.polygons import polygon_regions

            regions = polygon_regions(survey.labels, raster, options.label_field)
        else:
            regions = mask_regions(survey.labels, raster, options.mask_values)
        regions.clear_holes(raster)
        stated = options.pixel_size
        regions.pixel_size_m = raster.pixel_size_m or ((stated, stated) if stated else None)
    return regions


def _common_pixel_size(regions: Sequence[Regions], warnings: list[str]) -> float | None:
    """The surveys' middle pixel size in metres, if any has one. It sets each survey's scale."""
    sizes = sorted(math.sqrt(math.prod(each.pixel_size_m)) for each in regions if each.pixel_size_m)
    if not sizes:
        return None
    common = float(f"{sizes[len(sizes) // 2]:.4g}")
    if sizes[-1] > _MOST_SIZE_RATIO * sizes[0]:
        raise UsageError(
            f"the surveys' pixels span from {sizes[0]:.2g} to {sizes[-1]:.2g} m, too wide for one model: "
            f"keep to those within {_MOST_SIZE_RATIO} times of each other"
        )
    for each in regions:
        if each.pixel_size_m:
            each.scale = each.pixel_size_m[0] / common, each.pixel_size_m[1] / common
    if len(sizes) < len(regions):
        warnings.append(f"images without a position are taken to have pixels of {common:.2g} m")
    return common


def _merge_spellings(regions: Sequence[Regions]) -> None:
    """Labels are typed polygon by polygon, so "Sand" and "sand" are one class, in its commonest spelling."""
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for each in regions for label in each.labels).most_common():
        spellings.setdefault(label.casefold(), label)
    for each in regions:
        each.labels = [spellings[label.casefold()] for label in each.labels]


def _cut(survey: Survey, regions: Regions, places: Sequence[TilePlace], side: int) -> Iterator[Example]:
    side = regions.own_side(side)
    with _opened(survey) as raster:
        for place in sorted(places):
            grey, present = raster.read(*np.s_[place.top : place.top + side, place.left : place.left + side])
            masks = None if present is None else np.array([present])
            tiles, masks = resized(
                as_pictures(np.array([grey]), masks), masks, scaled_shape(side, regions.scale)
            )
            yield TileExample(
                path=survey.image,
                name=f"{survey.image.name} at x {place.left}, y {place.top}",
                label=place.label,
                group=f"{survey.image} {place.group}",
                picture=SurveyTile(tiles[0], None if masks is None else masks[0]),
            )


@contextmanager
def _opened(survey: Survey) -> Iterator[Raster]:
    try:
        with open_raster(survey.image) as raster:
            yield raster
    except InputError as error:
        raise type(error)(f"{survey.image}: {error}", error.code) from None
