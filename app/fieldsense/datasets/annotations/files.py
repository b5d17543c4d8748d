"""Pair recordings with the selections that their tables hold."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from fieldsense.datasets.annotations.tables import TABLE_SUFFIXES, Selection, read_selections
from fieldsense.errors import UsageError
from fieldsense.media.folders import files_under, is_recording

_HOW_TO_LABEL = "put NAME.txt or NAME.Table.1.selections.txt beside NAME.wav"


@dataclass
class Annotated:
    selections: dict[Path, list[Selection]] = field(default_factory=dict)
    """By recording. An empty list says that there is only background."""
    warnings: list[str] = field(default_factory=list)


def find_annotated(data: Path, label_column: str | None) -> Annotated | None:
    """`data` is a folder, a table or a recording. None if it is some other kind of data set."""
    if data.is_dir():
        return _in_folder(data, label_column)
    if is_recording(data):
        beside = sorted(data.parent.iterdir())
        recordings = _Recordings(beside)
        tables = [path for path in _tables(beside) if data in recordings.named_by(path)]
        found = _paired(tables, recordings, label_column)
        if data not in found.selections:
            raise UsageError(f"{data} has no labels: {_HOW_TO_LABEL}")
        return Annotated({data: found.selections[data]})
    if not _tables([data]) or not read_selections(data, label_column):
        return None
    found = _paired([data], _Recordings(files_under(data.parent)), label_column)
    if not found.selections:
        raise UsageError(f"the recording of {data} is not beside it: {_HOW_TO_LABEL}")
    return found


def _in_folder(folder: Path, label_column: str | None) -> Annotated | None:
    files = list(files_under(folder))
    if not (recordings := _Recordings(files)).paths:
        return None
    found = _paired(_tables(files), recordings, label_column)
    if not any(found.selections.values()):
        return None
    if bare := [path for path in recordings.paths if path not in found.selections]:
        homes = {path.parent for path in recordings.paths}
        if len(homes) > 1 and folder not in homes and len(bare) > len(found.selections):
            raise UsageError(
                f"only {len(found.selections)} of the {len(recordings.paths)} recordings in {folder} have "
                "annotations. To train on those, give their tables as DATA; to train on the names of the "
                "subfolders, move the tables away"
            )
        found.warnings.append(
            f"{len(bare)} recordings are left out for lack of a table, such as {bare[0].name}"
        )
    return found


def _paired(tables: Sequence[Path], recordings: "_Recordings", label_column: str | None) -> Annotated:
    found = Annotated()
    for table in tables:
        namesakes = recordings.named_by(table)
        if (selections := read_selections(table, label_column)) is None:
            if namesakes:
                found.warnings.append(f"skipped {table.name}: it is no Raven table or Audacity label file")
            continue
        by_sound = defaultdict(list)
        for selection in selections:
            by_sound[selection.sound].append(selection)
        for sound, own in (by_sound or {"": []}).items():
            # A table's own name outranks a path in it, which may be from before the files were renamed.
            matches = (
                namesakes if namesakes and len(by_sound.keys() - {""}) < 2 else recordings.at(sound, table)
            )
            if len(matches) > 1:
                raise UsageError(f"{table} may belong to {matches[0]} or to {matches[1]}: move one away")
            if matches:
                found.selections.setdefault(matches[0], []).extend(own)
            elif own:
                found.warnings.append(
                    f"skipped {len(own)} selections of {table.name}: {sound or 'its recording'} is absent"
                )
    return found


def _tables(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]


class _Recordings:
    def __init__(self, files: Iterable[Path]) -> None:
        self.paths = [path for path in files if is_recording(path)]
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            for name in (path.name, path.stem):
                self._by_name[name.casefold()].append(path)

    def named_by(self, table: Path) -> list[Path]:
        """Those whose name is the longest beginning of the table's: beside it, or else anywhere."""
        name = table.name.casefold()
        for dot in reversed([match.start() for match in re.finditer(r"\.", name)]):
            if named := self._by_name.get(name[:dot]):
                return _likeliest(named, table.absolute().parent.parts)
        return []

    def at(self, sound: str, table: Path) -> list[Path]:
        """By the end of its path, since the table may come from another computer."""
        parts = re.split(r"[/\\]", sound)
        if named := self._by_name.get(parts[-1].casefold()):
            return _likeliest(_likeliest(named, parts[:-1]), table.absolute().parent.parts)
        # Unlike Path's, this test does not raise on a name that is too long.
        return [table.parent / sound] if os.path.isfile(table.parent / sound) else []  # noqa: PTH113


def _likeliest(paths: Sequence[Path], folders: Sequence[str]) -> list[Path]:
    """Those that share the most of their innermost folders with `folders`."""

    def shared(path: Path) -> int:
        pairs = zip(reversed(path.absolute().parent.parts), reversed(folders), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    most = max(map(shared, paths))
    return [path for path in paths if shared(path) == most]
