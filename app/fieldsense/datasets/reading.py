"""Read DATA: a folder with a subfolder for each label, a manifest, annotated recordings or a survey."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from fieldsense.datasets.annotations.dataset import excerpts_of
from fieldsense.datasets.annotations.files import find_annotated
from fieldsense.datasets.examples import Dataset, Example
from fieldsense.datasets.manifest import read_manifest
from fieldsense.datasets.options import LabelOptions
from fieldsense.errors import NotFoundError, UsageError
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.folders import files_under
from fieldsense.seabed.surveys.dataset import SurveyOptions, is_survey, read_surveys

_MANIFEST = "manifest.csv"
_USUAL_WINDOW_S = 5


def read_datasets(
    data: Sequence[Path],
    group_by: str | None = None,
    labels: LabelOptions | None = None,
    windowing: Windowing | None = None,
) -> Dataset:
    """Several sets as one. Groups of the same name are the same group, which errs on the safe side.

    Annotated recordings are cut to suit the model's `windowing`.
    """
    if not data:
        raise UsageError("give a folder or a manifest")
    labels = labels or LabelOptions()
    sets, surveys, annotated = [], [], []
    for path in data:
        if not path.exists():
            raise NotFoundError(f"there is no folder or manifest {path}")
        # A folder's own manifest comes first, since it knows the groups.
        if (path / _MANIFEST).is_file():
            sets.append(
                _with_unlisted_named(read_manifest(path / _MANIFEST, group_by, labels.encoding), path)
            )
            continue
        if is_survey(path):
            surveys.append(path)
        elif found := find_annotated(path, labels.label_column, labels.encoding):
            annotated.append(found)
        elif path.is_file():
            sets.append(read_manifest(path, group_by, labels.encoding))
            continue
        else:
            sets.append(_read_subfolders(path))
        if group_by is not None:
            raise UsageError(f"grouping by {group_by!r} needs a manifest with that column; {path} has none")
    _refuse_unused(labels, surveys=bool(surveys), annotated=bool(annotated))
    if surveys:
        options = SurveyOptions(
            label_field=labels.label_column,
            mask_values=labels.mask_values,
            tile=labels.tile,
            pixel_size=labels.pixel_size,
        )
        sets.append(read_surveys(surveys, options))
    if annotated:
        sets.append(excerpts_of(annotated, windowing.length_s if windowing else _USUAL_WINDOW_S))
    return Dataset(
        examples=[example for each in sets for example in each.examples],
        grouped_by=" or ".join(sorted({each.grouped_by for each in sets})),
        pixel_size_m=next((each.pixel_size_m for each in sets if each.pixel_size_m), None),
        credits=[credit for each in sets for credit in each.credits],
        warnings=[warning for each in sets for warning in each.warnings],
    )


def read_dataset(data: Path, group_by: str | None = None) -> Dataset:
    return read_datasets([data], group_by)


def _refuse_unused(labels: LabelOptions, *, surveys: bool, annotated: bool) -> None:
    if not surveys and (labels.mask_values or labels.tile is not None or labels.pixel_size):
        raise UsageError(
            "mask values, a tile size and a pixel size are for a survey image with a mask or polygons"
        )
    if not (surveys or annotated) and labels.label_column is not None:
        raise UsageError("a label column is for selection tables or polygons, and DATA has none")


def _read_subfolders(folder: Path) -> Dataset:
    if not (examples := _examples_in(folder)):
        raise UsageError(
            f"{folder} has no subfolders with files: make one subfolder for each label, "
            "or put a Raven table or Audacity labels beside each recording"
        )
    return Dataset(examples=examples)


def _examples_in(folder: Path) -> list[Example]:
    examples = []
    for path in sorted(files_under(folder)):
        if len((relative := path.relative_to(folder)).parts) > 1:
            # macOS hands out decomposed letters, which would not match the label as it is typed.
            label = unicodedata.normalize("NFC", relative.parts[0])
            name = relative.as_posix()
            examples.append(Example(path=path, name=name, label=label, group=name))
    return examples


def _with_unlisted_named(dataset: Dataset, folder: Path) -> Dataset:
    listed = {example.path for example in dataset.examples}
    if unlisted := [example.name for example in _examples_in(folder) if example.path not in listed]:
        dataset.warnings.append(
            f"{len(unlisted)} files are left out because {_MANIFEST} does not list them, "
            f"such as {unlisted[0]}"
        )
    return dataset
