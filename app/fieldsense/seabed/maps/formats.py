"""The files that a map can be written as."""

from fieldsense.errors import UsageError
from fieldsense.media.raster.extra import require

SUFFIXES = {"json": ".json", "csv": ".csv", "geotiff": ".tif", "png": ".png", "corrected": ".png"}
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "geotiff": "image/tiff",
    "png": "image/png",
    "corrected": "image/png",
}
FORMATS = tuple(SUFFIXES)


def check_format(name: str) -> None:
    """Refuse, before a long scan, a format that could not be written after it."""
    if name not in FORMATS:
        raise UsageError(f"a seabed map has no format {name!r}; choose from {', '.join(FORMATS)}")
    if name == "geotiff":
        require("rasterio", "writing a GeoTIFF")
