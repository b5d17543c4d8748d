"""A map as a GeoTIFF that lies pixel for pixel on its source."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.io import MemoryFile
from rasterio.windows import Window

from fieldsense.cancellation import check_abandoned
from fieldsense.media.raster.position import Georeference
from fieldsense.media.raster.tiff import GDAL_SETTINGS
from fieldsense.seabed.maps.cells import Cells
from fieldsense.seabed.maps.classifying import NO_DATA
from fieldsense.seabed.maps.legend import LegendClass, channels

_BLOCK = 256
_WINDOW_WIDTH = 64 * _BLOCK


def write_geotiff(
    path: Path, cells: Cells, entries: Sequence[LegendClass], georeference: Georeference | None, made_by: str
) -> None:
    """Band 1 is the class, named by its `CLASS_<value>` tags. Band 2 is the confidence in per cent."""
    height, width = cells.grid.height, cells.grid.width
    bands = cells.values, np.rint(100 * cells.confidences).astype(np.uint8)
    # GDAL only logs a failed write as it closes. A map compresses so well that Python can do the writing.
    with rasterio.Env(**GDAL_SETTINGS), MemoryFile() as memory:
        with memory.open(**_profile(height, width), **_position(georeference)) as out:
            out.write_colormap(1, {entry["value"]: (*channels(entry["colour"]), 255) for entry in entries})
            out.update_tags(MODEL=made_by)
            out.update_tags(1, **{f"CLASS_{entry['value']}": entry["label"] for entry in entries})
            out.descriptions, out.units = ("class", "confidence"), ("", "%")
            for top in range(0, height, _BLOCK):
                for left in range(0, width, _WINDOW_WIDTH):
                    check_abandoned()
                    spans = (
                        slice(top, min(top + _BLOCK, height)),
                        slice(left, min(left + _WINDOW_WIDTH, width)),
                    )
                    pixels = np.stack([cells.spread(band, *spans) for band in bands])
                    out.write(pixels, window=Window.from_slices(*spans))
        path.write_bytes(memory.getbuffer())


def _profile(height: int, width: int) -> dict[str, Any]:
    return {
        "driver": "GTiff",
        "height": height,
        "width": width,
        "count": 2,
        "dtype": "uint8",
        "nodata": NO_DATA,
        "photometric": "palette",
        "interleave": "band",
        "tiled": True,
        "blockxsize": _BLOCK,
        "blockysize": _BLOCK,
        "compress": "deflate",
        "zlevel": 3,
    }


def _position(georeference: Georeference | None) -> dict[str, Any]:
    if georeference is None:
        return {}
    if georeference.control_points:
        return {"crs": georeference.crs or rasterio.CRS(), "gcps": georeference.control_points}
    return {"crs": georeference.crs, "transform": georeference.transform}
