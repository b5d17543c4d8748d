"""From a file and a sediment model to a map."""

from contextlib import ExitStack
from pathlib import Path
from typing import cast

from fieldsense.arrays import Floats
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import InputError, UsageError
from fieldsense.features.tiles import TileExtractor
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.raster.files import open_raster
from fieldsense.media.source import Source, opened
from fieldsense.model.model import Model
from fieldsense.progress import Progress, no_progress
from fieldsense.seabed.maps.cells import NO_DATA, Cells, plan_grid
from fieldsense.seabed.maps.drawing import ground_areas_m2, legend
from fieldsense.seabed.maps.result import SeabedMap
from fieldsense.seabed.options import SeabedOptions
from fieldsense.seabed.pings import is_xtf

_DEFAULTS = SeabedOptions()
_MOST_UNKNOWN_SHARE = 0.5


def accepts(model: Model) -> bool:
    """Whether the model classifies tiles of texture, and so can map a raster."""
    predictor = model.predictor
    return isinstance(predictor, Classifier) and isinstance(predictor.frontend.extractor, TileExtractor)


def scan_seabed(
    model: Model,
    source: Source,
    options: SeabedOptions = _DEFAULTS,
    progress: Progress = no_progress,
    *,
    limits: Limits = DEFAULT_LIMITS,
) -> SeabedMap:
    """Map a mosaic, an XTF file or, with `options.waterfall`, a raw waterfall image.

    `model` is a sediment model, and `source` a path, bytes or an open file.
    """
    if not accepts(model):
        raise UsageError(f"the model {model.name} cannot map seabed: use a sediment model")
    classifier = cast(Classifier, model.predictor)
    if (count := len(classifier.labels)) >= NO_DATA:
        raise UsageError(f"a map holds up to {NO_DATA - 1} classes; {model.name} has {count}")
    with ExitStack() as stack:
        file = stack.enter_context(opened(source))
        raw = None
        if options.waterfall or is_xtf(file):
            # It brings SciPy, whose import takes longer than a usual mosaic's scan.
            from fieldsense.seabed.maps.raw import SideScanRaster

            raw = SideScanRaster(file, options, limits, progress)
        # A path is passed on as it is, since a world file may lie beside it.
        raster = raw or stack.enter_context(
            open_raster(source if isinstance(source, str | Path) else file, limits)
        )
        smallest = cast(TileExtractor, classifier.frontend.extractor).smallest_side
        trained_on = model.card.get("data", {}).get("picture_side")
        cells = Cells(plan_grid(*raster.shape, options, smallest=smallest, trained_on=trained_on))
        cells.fill(raster, classifier, progress)
    if not cells.pixels.any():
        raise InputError("the image holds no data: it is blank or wholly transparent", "no_data")
    pixel_m2: Floats | float | None = raw.pixel_m2 if raw else None
    if raster.georeference:
        pixel_m2 = ground_areas_m2(raster.georeference, cells.grid)
    classes = legend(classifier.labels, cells, 1 if pixel_m2 is None else pixel_m2)
    warnings = list(raster.warnings)
    if (unknown := classes[-1]["share"]) > _MOST_UNKNOWN_SHARE:
        warnings.append(
            f"{100 * unknown:.0f} % of the seabed is blank or unlike the model's training set: "
            "label part of this survey, and train a model on it"
        )
    return SeabedMap(
        model=model.name,
        version=model.version,
        cells=cells,
        classes=classes,
        area_unit="pixels" if pixel_m2 is None else "m2",
        georeference=raster.georeference,
        corrected=raw.pixels if raw else None,
        sidescan=raw.facts if raw else None,
        warnings=warnings,
        preview=options.preview,
    )
