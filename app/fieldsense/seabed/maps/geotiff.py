"""A map as a GeoTIFF that lies pixel for pixel on its source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import rasterio
from PIL.ImageColor import getrgb
from rasterio.io import MemoryFile
from rasterio.windows import Window

from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.base import windows
from fieldsense.media.raster.position import Georeference
from fieldsense.media.raster.tiff import GDAL_SETTINGS
from fieldsense.seabed.maps.cells import NO_DATA, Cells
from fieldsense.seabed.maps.drawing import LegendClass

_STORAGE = {"driver": "GTiff", "interleave": "band", "tiled": True, "compress": "deflate", "zlevel": 3}
# Whole blocks of 256 pixels, which is what GDAL makes.
_WINDOW = (256, 16_384)


def geotiff_bytes(
    cells: Cells, classes: Sequence[LegendClass], georeference: Georeference | None, made_by: str
) -> bytes:
    """Band 1 is the class, named by its `CLASS_<value>` tags. Band 2 is the confidence in per cent."""
    height, width = cells.grid.height, cells.grid.width
    bands = cells.values, np.rint(100 * cells.confidences).astype(np.uint8)
    profile = {"height": height, "width": width, "count": 2, "dtype": "uint8", "nodata": NO_DATA}
    # GDAL only logs a failed write as it closes. A map compresses so well that Python can do the writing.
    with rasterio.Env(**GDAL_SETTINGS), MemoryFile() as memory:
        with memory.open(**profile, **_STORAGE, photometric="palette", **_position(georeference)) as out:
            out.write_colormap(1, {entry["value"]: getrgb(entry["colour"]) for entry in classes})
            out.update_tags(MODEL=made_by)
            out.update_tags(1, **{f"CLASS_{entry['value']}": entry["label"] for entry in classes})
            out.descriptions, out.units = ("class", "confidence"), ("", "%")
            for window in windows((height, width), _WINDOW):
                check_abandoned()
                pixels = np.stack([cells.spread(band, *window) for band in bands])
                out.write(pixels, window=Window.from_slices(*window))
        return bytes(memory.getbuffer())


def _position(georeference: Georeference | None) -> dict[str, Any]:
    if georeference is None:
        return {}
    if georeference.control_points:
        return {"crs": georeference.crs or rasterio.CRS(), "gcps": georeference.control_points}
    return {"crs": georeference.crs, "transform": georeference.transform}
