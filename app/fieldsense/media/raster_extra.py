"""The packages of the extra `sonar`, which a plain installation lacks."""

from importlib import import_module

from fieldsense.errors import UnavailableError


def require(module: str, purpose: str) -> None:
    """Call this before importing rasterio, pyxtf or shapefile, or a module that does."""
    try:
        import_module(module)
    except ImportError:
        raise UnavailableError(
            f"{purpose} needs the extra 'sonar': pip install 'fieldsense[sonar]'", "missing_extra"
        ) from None
