"""Raw side-scan as a raster that is ready to be mapped."""

from typing import BinaryIO

import numpy as np

from fieldsense.errors import UsageError
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.limits import Limits
from fieldsense.media.raster.base import ByteRaster
from fieldsense.progress import Progress
from fieldsense.seabed.corrections.pipeline import Corrected, correct
from fieldsense.seabed.options import SeabedOptions
from fieldsense.seabed.pings import Pings, SideScanFacts, is_xtf, waterfall_pings
from fieldsense.seabed.xtf.reading import read_xtf

_FAINTEST_BOTTOM = 0.15
_MOST_FAINT_SHARE = 0.25


class SideScanRaster(ByteRaster):
    """The corrected image, which keeps the source's orientation."""

    def __init__(self, file: BinaryIO, options: SeabedOptions, limits: Limits, progress: Progress) -> None:
        pings = _read(file, options, limits)
        corrected = correct(pings, progress)
        super().__init__(corrected.pixels.T if options.pings == "columns" else corrected.pixels)
        self.pixel_m2 = pings.sample_m * pings.ping_m if pings.sample_m and pings.ping_m else None
        self.facts = _facts(pings, corrected)
        self.warnings += pings.warnings
        if (faint := np.mean(corrected.clarity < _FAINTEST_BOTTOM)) > _MOST_FAINT_SHARE:
            self.warnings.append(
                f"the bottom is hard to see in {100 * faint:.0f} % of the pings: look at the corrected image"
                + (", and check the options waterfall and pings" if options.waterfall else "")
            )


def _read(file: BinaryIO, options: SeabedOptions, limits: Limits) -> Pings:
    if is_xtf(file):
        if options.pings == "columns":
            raise UsageError("the pings of an XTF file are always rows: leave out waterfall and pings")
        return read_xtf(file, pair=options.channel_pair, limits=limits)
    assert options.waterfall is not None
    return waterfall_pings(
        read_picture(file, limits=limits), options.waterfall, in_columns=options.pings == "columns"
    )


def _facts(pings: Pings, corrected: Corrected) -> SideScanFacts:
    altitudes = corrected.altitudes * (pings.sample_m or 1)
    logged = pings.altitudes_m if pings.sample_m and not pings.ground_range else None
    gaps = np.array([]) if logged is None else (altitudes - logged)[np.isfinite(logged)]
    return {
        "pings": len(altitudes),
        "sides": len(pings.sides),
        "across_track_m": pings.sample_m,
        "along_track_m": pings.ping_m,
        "altitude_unit": "m" if pings.sample_m else "pixels",
        "lowest_altitude": float(altitudes.min()),
        "highest_altitude": float(altitudes.max()),
        "median_gap_to_logged_altitude": float(np.median(np.abs(gaps))) if len(gaps) else None,
    }
