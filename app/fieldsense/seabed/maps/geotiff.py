"""GeoTIFFs of a map and of a corrected image, which lie pixel for pixel on one another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL.ImageColor import getrgb
from rasterio.io import DatasetWriter, MemoryFile

from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.base import ByteRaster, Window, windows
from fieldsense.media.raster.position import Georeference
from fieldsense.media.raster.tiff import GDAL_SETTINGS
from fieldsense.seabed.maps.cells import NO_DATA, Cells
from fieldsense.seabed.maps.drawing import LegendClass

_STORAGE = {"driver": "GTiff", "interleave": "band", "tiled": True, "compress": "deflate", "zlevel": 3}
# Whole blocks of 256 pixels, which is what GDAL makes.
_WINDOW = (256, 2048)


def map_geotiff(
    cells: Cells, classes: Sequence[LegendClass], georeference: Georeference | None, made_by: str
) -> bytes:
    """Band 1 is the class, named by its `CLASS_<value>` tags. Band 2 is the confidence in per cent."""
    bands = cells.values, np.rint(100 * cells.confidences).astype(np.uint8)

    def describe(out: DatasetWriter) -> None:
        out.write_colormap(1, {entry["value"]: getrgb(entry["colour"]) for entry in classes})
        out.update_tags(MODEL=made_by)
        out.update_tags(1, **{f"CLASS_{entry['value']}": entry["label"] for entry in classes})
        out.descriptions, out.units = ("class", "confidence"), ("", "%")

    profile = {"count": 2, "nodata": NO_DATA, "photometric": "palette", **_position(georeference)}
    return _geotiff(cells, profile, lambda window: [cells.spread(band, window) for band in bands], describe)


def image_geotiff(cells: Cells, image: ByteRaster) -> bytes:
    """The corrected image that was mapped, with 0 for no data."""
    profile = {"count": 1, "nodata": 0, "zlevel": 1, **_position(image.georeference)}
    return _geotiff(cells, profile, lambda window: [image.pixels(*window)], lambda _: None)


def _geotiff(
    cells: Cells,
    profile: dict[str, Any],
    bands: Callable[[Window], list[NDArray[np.uint8]]],
    describe: Callable[[DatasetWriter], None],
) -> bytes:
    height, width = cells.grid.height, cells.grid.width
    # GDAL only logs a failed write as it closes, so Python does the writing.
    with rasterio.Env(**GDAL_SETTINGS), MemoryFile() as memory:
        with memory.open(height=height, width=width, dtype="uint8", **_STORAGE | profile) as out:
            describe(out)
            # GDAL fills the blocks that are left out with no-data.
            for window in windows((height, width), _WINDOW):
                check_abandoned()
                if cells.pixels[cells.under(window)].any():
                    out.write(np.stack(bands(window)), window=rasterio.windows.Window.from_slices(*window))
        return bytes(memory.getbuffer())


def _position(georeference: Georeference | None) -> dict[str, Any]:
    if georeference is None:
        return {}
    if georeference.control_points:
        return {"crs": georeference.crs or rasterio.CRS(), "gcps": georeference.control_points}
    return {"crs": georeference.crs, "transform": georeference.transform}
