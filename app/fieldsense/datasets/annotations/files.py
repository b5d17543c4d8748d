"""Pair recordings with the selections that their tables hold."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from fieldsense.datasets.annotations.tables import TABLE_SUFFIXES, Selection, Table, read_table
from fieldsense.errors import UsageError
from fieldsense.media.folders import files_under, is_recording

_Reader: TypeAlias = Callable[[Path], Table | None]

_HOW_TO_LABEL = "put NAME.txt or NAME.Table.1.selections.txt beside NAME.wav"
# A number after a name, as in dawn_2.txt, makes it the name of another recording.
_END_OF_NAME = re.compile(r"\.|[\W_](?![\W_]*\d)")


@dataclass
class Annotated:
    selections: dict[Path, list[Selection]] = field(default_factory=dict)
    """By recording."""
    complete: set[Path] = field(default_factory=set)
    """The recordings that somebody heard in full. In the others, only the selections were judged."""
    warnings: list[str] = field(default_factory=list)


def find_annotated(data: Path, label_column: str | None, encoding: str | None = None) -> Annotated | None:
    """`data` is a folder, a table or a recording. None if it is some other kind of data set."""
    read = partial(read_table, label_column=label_column, encoding=encoding)
    if data.is_dir():
        return _in_folder(data, read)
    if is_recording(data):
        beside = sorted(data.parent.iterdir())
        recordings = _Recordings(beside)
        tables = [path for path in _tables(beside) if data in recordings.named_by(path)]
        found = _paired(tables, recordings, read)
        if data not in found.selections:
            raise UsageError(f"{data} has no labels: {_HOW_TO_LABEL}")
        return Annotated({data: found.selections[data]}, found.complete)
    if not _tables([data]) or not ((table := read(data)) and table.selections):
        return None
    found = _paired([data], _Recordings(files_under(data.parent)), read)
    if not found.selections:
        raise UsageError(f"the recording of {data} is not beside it: {_HOW_TO_LABEL}")
    return found


def _in_folder(folder: Path, read: _Reader) -> Annotated | None:
    files = list(files_under(folder))
    if not (recordings := _Recordings(files)).paths:
        return None
    found = _paired(_tables(files), recordings, read)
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


def _paired(tables: Sequence[Path], recordings: "_Recordings", read: _Reader) -> Annotated:
    found = Annotated()
    for table in tables:
        namesakes = recordings.named_by(table)
        if (rows := read(table)) is None:
            if namesakes:
                found.warnings.append(f"skipped {table.name}: it is no Raven table or Audacity label file")
            continue
        # A row that was added by hand names no sound, and goes with the rest.
        sounds = {each.sound for each in rows.selections} - {""}
        only = next(iter(sounds)) if len(sounds) == 1 else ""
        by_sound = defaultdict(list)
        for selection in rows.selections:
            by_sound[selection.sound or only].append(selection)
        for sound, own in (by_sound or {"": []}).items():
            matches = recordings.at(sound, table)
            # The table's own name settles a doubt, and finds a recording that has been renamed since.
            matches = [path for path in matches if path in namesakes] or matches
            if not matches and len(sounds) < 2:
                matches = namesakes
            if len(matches) > 1:
                raise UsageError(f"{table} may belong to {matches[0]} or to {matches[1]}: move one away")
            if matches:
                found.selections.setdefault(matches[0], []).extend(own)
                found.complete.update(matches if rows.complete else [])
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
        for end in reversed([match.start() for match in _END_OF_NAME.finditer(name)]):
            if named := self._by_name.get(name[:end]):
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
