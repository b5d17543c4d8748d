"""Read DATA: a folder with a subfolder for each label, or a manifest."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from fieldsense.errors import NotFoundError, UsageError
from fieldsense.training.examples import Dataset, Example
from fieldsense.training.manifest import read_manifest

_MANIFEST = "manifest.csv"
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def read_datasets(data: Sequence[Path], group_by: str | None = None) -> Dataset:
    """Several sets as one. Groups of the same name are the same group, which errs on the safe side."""
    if not data:
        raise UsageError("give a folder or a manifest")
    sets = [read_dataset(path, group_by) for path in data]
    return Dataset(
        examples=[example for each in sets for example in each.examples],
        grouped_by=" or ".join(sorted({each.grouped_by for each in sets})),
        credits=[credit for each in sets for credit in each.credits],
        warnings=[warning for each in sets for warning in each.warnings],
    )


def read_dataset(data: Path, group_by: str | None = None) -> Dataset:
    """A folder's own `manifest.csv` is used when there is one, since it knows the groups."""
    if not data.exists():
        raise NotFoundError(f"there is no folder or manifest {data}")
    if data.is_file():
        return read_manifest(data, group_by)
    if (data / _MANIFEST).is_file():
        return _with_unlisted_named(read_manifest(data / _MANIFEST, group_by), data)
    if group_by is not None:
        raise UsageError(f"grouping by {group_by!r} needs a manifest with that column; {data} has none")
    examples = _examples_in(data)
    if not examples:
        raise UsageError(f"{data} has no subfolders with files: make one subfolder for each label")
    return Dataset(examples=examples)


def _examples_in(folder: Path) -> list[Example]:
    examples = []
    for subfolder in sorted(path for path in folder.iterdir() if path.is_dir()):
        for path in sorted(subfolder.rglob("*")):
            relative = path.relative_to(folder)
            hidden = any(part.startswith(".") or part.lower() in _CLUTTER for part in relative.parts)
            if not hidden and not path.is_dir():
                # macOS hands out decomposed letters, which would not match the label as it is typed.
                label = unicodedata.normalize("NFC", subfolder.name)
                name = relative.as_posix()
                examples.append(Example(path=path, name=name, label=label, group=name))
    return examples


def _with_unlisted_named(dataset: Dataset, folder: Path) -> Dataset:
    listed = {example.path for example in dataset.examples}
    if unlisted := [example.name for example in _examples_in(folder) if example.path not in listed]:
        dataset.warnings.append(
            f"{len(unlisted)} files are left out because {_MANIFEST} does not list them, such as {unlisted[0]}"
        )
    return dataset
