"""Find and open a model by its shipped name or its path."""

import os
from pathlib import Path

from fieldsense.birdnet import predictor as birdnet
from fieldsense.errors import NotFoundError
from fieldsense.model import file
from fieldsense.model.model import Model


def shipped_folder() -> Path:
    """Inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "shipped" if (package / "shipped").is_dir() else package.parents[1] / "models"


def model_files(folder: Path) -> dict[str, Path]:
    """By model name. Hidden files, such as the `._` companions that macOS leaves, are not models."""
    return {
        path.stem: path for path in sorted(folder.glob(f"*{file.SUFFIX}")) if not path.name.startswith(".")
    }


def load(model: str | os.PathLike[str]) -> Model:
    """Open a shipped model, such as "birdsong", or "birdnet" once it is fetched, or a model file.

    Raises NotFoundError if there is none, and ModelFileError if the file is damaged or of a newer format.
    """
    if model == birdnet.NAME:
        return birdnet.birdnet_model()
    shipped = model_files(shipped_folder())
    path = shipped.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.is_file():
        raise NotFoundError(
            f"there is no model {str(model)!r}: give a model file, or one of {', '.join(shipped)}",
            "model_not_found",
        )
    return Model(path.name.removesuffix(file.SUFFIX), *file.read(path))
