"""A training set from survey images that have a mask or labelled polygons beside them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fieldsense.datasets.examples import Dataset, Example
from fieldsense.errors import InputError, UsageError
from fieldsense.media.raster.base import Raster, as_pictures
from fieldsense.media.raster.files import open_raster
from fieldsense.media.signals import Picture
from fieldsense.model.frontend import Frontend, Signal
from fieldsense.seabed.surveys.files import Survey, find_surveys, is_survey
from fieldsense.seabed.surveys.masks import mask_regions
from fieldsense.seabed.surveys.regions import PITCH, Regions, TilePlace, choose_tiles

__all__ = ["SurveyOptions", "is_survey", "read_surveys"]

_TILES = range(12, 257, PITCH)


@dataclass(frozen=True, kw_only=True)
class SurveyOptions:
    label_field: str | None = None
    """The attribute of the polygons that holds their label."""
    mask_values: Mapping[str, str] = field(default_factory=dict)
    """Labels by mask value, such as {"127": "rock"} or {"#ff0000": "rock"}. Other values are unlabelled."""
    tile: int | None = None
    """The side of the tiles in pixels. By default, the largest up to 64 that the labelled areas hold."""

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
    warnings += list(dict.fromkeys(warning for each in regions for warning in each.warnings))
    side, places, grouped_by = choose_tiles(regions, options.tile)
    by_survey = defaultdict(list)
    for place in places:
        by_survey[surveys[place.survey]].append(place)
    examples = [example for survey, own in by_survey.items() for example in _cut(survey, own, side)]

    tiles = Counter(example.label for example in examples)
    for label in sorted({label for each in regions for label in each.labels} - tiles.keys()):
        warnings.append(f"the class {label!r} is left out: none of its areas holds a tile of {side} pixels")
    if len(by_survey) == 1:
        warnings.append(
            f"all tiles come from one survey image, so the accuracy is by {grouped_by}, "
            "and will be lower on another survey"
        )
    return Dataset(examples=examples, grouped_by=grouped_by, warnings=warnings)


def _regions_of(survey: Survey, options: SurveyOptions) -> Regions:
    with _opened(survey) as raster:
        if survey.has_polygons:
            from fieldsense.seabed.surveys.polygons import polygon_regions

            regions = polygon_regions(survey.labels, raster, options.label_field)
        else:
            regions = mask_regions(survey.labels, raster, options.mask_values)
        regions.clear_holes(raster)
    return regions


def _merge_spellings(regions: Sequence[Regions]) -> None:
    """Labels are typed polygon by polygon, so "Sand" and "sand" are one class, in its commonest spelling."""
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for each in regions for label in each.labels).most_common():
        spellings.setdefault(label.casefold(), label)
    for each in regions:
        each.labels = [spellings[label.casefold()] for label in each.labels]


def _cut(survey: Survey, places: Sequence[TilePlace], side: int) -> Iterator[Example]:
    with _opened(survey) as raster:
        for place in sorted(places):
            grey, present = raster.read(*np.s_[place.top : place.top + side, place.left : place.left + side])
            pixels = as_pictures(np.array([grey]), None if present is None else present[None])[0]
            yield TileExample(
                path=survey.image,
                name=f"{survey.image.name} at x {place.left}, y {place.top}",
                label=place.label,
                group=f"{survey.image} {place.group}",
                picture=Picture(pixels, None if present is None else present.copy()),
            )


@contextmanager
def _opened(survey: Survey) -> Iterator[Raster]:
    try:
        with open_raster(survey.image) as raster:
            yield raster
    except InputError as error:
        raise type(error)(f"{survey.image}: {error}", error.code) from None
