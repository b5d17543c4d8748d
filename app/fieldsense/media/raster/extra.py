"""The packages of the extra `sonar`, which a plain installation lacks."""

from importlib import import_module

from fieldsense.errors import missing_extra


def require(module: str, purpose: str) -> None:
    """Call this before importing rasterio, pyxtf or shapefile, or a module that does."""
    try:
        import_module(module)
    except ImportError:
        raise missing_extra(purpose, "sonar") from None
