"""Pair each survey image with the mask or polygons that bear its name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fieldsense.errors import UsageError
from fieldsense.media.raster.files import IMAGE_SUFFIXES, MASK_STEM

_POLYGON_SUFFIXES = (".shp", ".geojson")
_HOW_TO_LABEL = "put NAME.shp, NAME.geojson or NAME-mask.png beside the image NAME"


class Survey(NamedTuple):
    image: Path
    labels: Path

    @property
    def has_polygons(self) -> bool:
        return self.labels.suffix.lower() in _POLYGON_SUFFIXES


def is_survey(path: Path) -> bool:
    """An image or a file of labels, or a folder with such a pair and no manifest."""
    if path.is_dir():
        return not (path / "manifest.csv").is_file() and any(map(all, _by_name(path).values()))
    return path.is_file() and path.suffix.lower() in (*IMAGE_SUFFIXES, *_POLYGON_SUFFIXES, ".xtf")


def find_surveys(data: Sequence[Path]) -> tuple[list[Survey], list[str]]:
    """The pairs, and warnings about a folder's images that have no labels."""
    surveys, warnings = [], []
    for path in (each.absolute() for each in data):
        if path.suffix.lower() == ".xtf":
            raise UsageError(
                f"{path.name} is raw side-scan: scan it with the format corrected, "
                "label that image, and train on it"
            )
        if not path.is_dir():
            surveys.append(_survey_of(path))
            continue
        for images, labels in _by_name(path).values():
            if images and labels:
                surveys.append(Survey(_only(images), _only(labels)))
            else:
                warnings.append(
                    f"skipped {(images or labels)[0].name}: it has no {'labels' if images else 'image'}"
                )
    return list(dict.fromkeys(surveys)), warnings


def _survey_of(path: Path) -> Survey:
    images, labels = _by_name(path.parent)[_name(path)]
    if not images or not labels:
        raise UsageError(f"{path} has no {'labels' if images else 'image'}: {_HOW_TO_LABEL}")
    return Survey(_only(images), path) if _holds_labels(path) else Survey(path, _only(labels))


def _by_name(folder: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """Images and files of labels."""
    found: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (*IMAGE_SUFFIXES, *_POLYGON_SUFFIXES) and not path.name.startswith("."):
            found[_name(path)][_holds_labels(path)].append(path)
    return found


def _name(path: Path) -> str:
    return (match[1] if (match := MASK_STEM.fullmatch(path.stem)) else path.stem).casefold()


def _holds_labels(path: Path) -> bool:
    return path.suffix.lower() in _POLYGON_SUFFIXES or bool(MASK_STEM.fullmatch(path.stem))


def _only(paths: Sequence[Path]) -> Path:
    if len(paths) > 1:
        raise UsageError(
            f"{' and '.join(path.name for path in paths)} share a name: give the one to train on"
        )
    return paths[0]
