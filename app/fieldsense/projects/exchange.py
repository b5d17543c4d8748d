"""A project's labels out of it and into it, in the formats that `fieldsense train` reads."""

import csv
import io
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, BinaryIO, cast
from zipfile import ZIP64_LIMIT, ZipFile

from typing_extensions import TypedDict

from fieldsense.datasets.annotations.tables import TABLE_SUFFIXES, read_selections
from fieldsense.datasets.manifest import read_manifest
from fieldsense.domains import domain_named
from fieldsense.errors import InputError, LimitError, UsageError
from fieldsense.media.folders import is_recording
from fieldsense.media.source import size_of
from fieldsense.media.spreadsheet import as_text
from fieldsense.projects.annotations import annotate
from fieldsense.projects.files import set_groups
from fieldsense.projects.project import Project
from fieldsense.projects.records import Annotation, Answer, File, bounds_of, geometry_of, rings_of

_POLYGON_SUFFIXES = (".geojson", ".gpkg", ".shp")
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
LABEL_SUFFIXES = (*TABLE_SUFFIXES, *_POLYGON_SUFFIXES, *_SHAPEFILE_PARTS)

_MAX_LABEL_FILE_BYTES = 32 << 20
_IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".webp", ".bmp")
_RAVEN_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Present"),
)
# A mark has no band of its own, and Raven needs one.
_RAVEN_BAND_HZ = (0, 15_000)


class Imported(TypedDict):
    name: str
    imported: int
    warnings: list[str]


def write_export(project: Project, folder: Path) -> int:
    """Fill a new folder with the labelled files and their labels. Returns the number of annotations."""
    files, annotations = project.contents()
    folder.mkdir(parents=True)
    for name, content in _export(project, files, annotations):
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
            continue
        try:
            os.link(content, folder / name)
        except OSError:
            shutil.copyfile(content, folder / name)
    return len(annotations)


def zipped_export(project: Project) -> Iterator[bytes]:
    """The same as `write_export`, as the pieces of a zip. It needs no room on the disk, which may be full."""
    entries = list(_export(project, *project.contents()))

    def pieces() -> Iterator[bytes]:
        written = io.BytesIO()
        # Without `seek`, so that the zip is written in one pass.
        sink: Any = SimpleNamespace(write=written.write, flush=written.flush)
        with ZipFile(sink, "w") as archive:
            for name, content in entries:
                source = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
                with (
                    source,
                    archive.open(name, "w", force_zip64=size_of(source) >= ZIP64_LIMIT // 2) as entry,
                ):
                    while block := source.read(1 << 20):
                        entry.write(block)
                        yield written.getvalue()
                        written.truncate(written.seek(0))
        yield written.getvalue()

    return pieces()


def _export(
    project: Project, files: Sequence[File], annotations: Sequence[Annotation]
) -> Iterator[tuple[str, bytes | Path]]:
    """A manifest if each file has one label as a whole, or else a Raven table or polygons beside each."""
    by_file = defaultdict(list)
    for each in annotations:
        if each["present"] or project.input == "audio":
            by_file[each["file"]].append(each)
    labelled = [(file, _export_name(file), by_file[file["id"]]) for file in files if file["id"] in by_file]
    yield from ((name, project.path_of(file["id"])) for file, name, _ in labelled)
    if all(len(own) == 1 and own[0]["present"] and not geometry_of(own[0]) for own in by_file.values()):
        columns = [name for name in ("group", "source") if any(name in file for file, _, _ in labelled)]
        rows = [
            (name, as_text(own[0]["label"]), *(as_text(str(file.get(column, ""))) for column in columns))
            for file, name, own in labelled
        ]
        yield "manifest.csv", _table([("path", "label", *columns), *rows], ",")
        return
    for file, name, own in labelled:
        stem = PurePosixPath(name).stem
        if project.input == "audio":
            yield f"{stem}.Table.1.selections.txt", _table(_selection_rows(file, own), "\t")
        else:
            from fieldsense.seabed.surveys.pixel_polygons import write_polygons

            shapes: Any = [(each["label"], rings_of(each, file)) for each in own]
            yield f"{stem}.geojson", write_polygons(project.path_of(file["id"]), shapes)


def _export_name(file: File) -> str:
    """The harmless characters of the user's name, made unique by the id, with a suffix that `train` knows."""
    given = _as_path(file["name"])
    known = is_recording(Path(given.name)) if "duration" in file else given.suffix.lower() in _IMAGE_SUFFIXES
    suffix = given.suffix.lower() if known else ".wav" if "duration" in file else ".png"
    stem = re.sub(r"[^\w-]+", "_", given.stem).strip("_-")[:50]
    return f"{stem or 'file'}-{file['id']}{suffix}"


def _selection_rows(file: File, annotations: Sequence[Annotation]) -> Iterator[Sequence[object]]:
    yield _RAVEN_HEADER
    for number, each in enumerate(annotations, 1):
        span = (f"{time:.3f}" for time in (each.get("start", 0), each.get("end", file["duration"])))
        answer = (as_text(each["label"]), "yes" if each["present"] else "no")
        yield number, "Spectrogram 1", 1, *span, *_RAVEN_BAND_HZ, *answer


def _table(rows: Iterable[Sequence[object]], separator: str) -> bytes:
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def import_labels(
    project: Project, name: str, parts: Mapping[str, BinaryIO], files: "FilesByName"
) -> Imported:
    """Annotate files from a Raven table, Audacity labels, a scan's CSV, a manifest or polygons.

    `parts` has the content of `name`, and of whatever was sent with it, such as a shapefile's other files.
    """
    stem, suffix = _stem_and_suffix(name)
    beside = {own[1]: part for each, part in parts.items() if (own := _stem_and_suffix(each))[0] == stem}
    if suffix in _SHAPEFILE_PARTS:
        if ".shp" not in beside:
            raise InputError(
                f"{name} is part of a shapefile: send all of its files together", "invalid_labels"
            )
        return {"name": name, "imported": 0, "warnings": []}
    with TemporaryDirectory() as folder:
        for each in beside.keys() & {suffix, *_SHAPEFILE_PARTS}:
            if size_of(beside[each]) > _MAX_LABEL_FILE_BYTES:
                raise LimitError(f"a file of labels may have {_MAX_LABEL_FILE_BYTES:,} bytes")
            Path(folder, f"labels{each}").write_bytes(beside[each].read())
        path = Path(folder, f"labels{suffix}")
        try:
            found = list(_read_labels(project, path, name, files))
        except UsageError as error:
            message = str(error).replace(str(path), name).replace(path.name, name)
            raise InputError(message, "invalid_labels") from None
    answers = [cast(Answer, {"file": file["id"], **answer}) for file, answer in found if file]
    if found and not answers:
        raise InputError(
            f"the project has none of the files that {name} labels: add them first", "invalid_labels"
        )
    annotate(project, answers)
    listed = [(file["id"], each["group"], each["source"]) for file, each in found if file and "group" in each]
    set_groups(project, listed)
    absent = len(found) - len(answers)
    warnings = (
        [f"{absent} labels are left out, since what they label is not in the project"] if absent else []
    )
    return {"name": name, "imported": len(answers), "warnings": warnings}


def _read_labels(
    project: Project, path: Path, name: str, files: "FilesByName"
) -> Iterator[tuple[File | None, dict[str, Any]]]:
    if path.suffix in _POLYGON_SUFFIXES:
        from fieldsense.seabed.surveys.pixel_polygons import read_polygons

        if not domain_named(project.domain).maps_rasters or not (file := files.namesake(name)):
            raise UsageError(f"{name} needs a mosaic of the same name in the project")
        for label, (outline, *holes) in read_polygons(path, project.path_of(file["id"])):
            area: Any = {"label": label, "polygon": outline, **({"holes": holes} if holes else {})}
            # One layer may cover several mosaics.
            left, top, right, bottom = bounds_of(area, file)
            yield file if left < right and top < bottom and len(outline) > 2 else None, area
    elif project.input == "audio" and (selections := read_selections(path)) is not None:
        about_one = len({each.sound for each in selections}) == 1
        for each in selections:
            if each.label:
                # Audacity's point labels have no length.
                span = {"start": each.start, "end": max(each.end, each.start + 0.001)}
                file = files.at(each.sound) or (files.namesake(name) if about_one else None)
                yield file, {**span, "label": each.label, "present": each.present}
    else:
        for example in read_manifest(path, None).examples:
            group = example.group.removeprefix("group ") if example.group.startswith("group ") else ""
            yield (
                files.at(example.path.as_posix()),
                {"label": example.label, "group": group, "source": example.source},
            )


class FilesByName:
    """Finds the file that a table means."""

    def __init__(self, files: Sequence[File]) -> None:
        self._by_name: dict[str, list[File]] = defaultdict(list)
        for file in files:
            path = _as_path(file["name"].casefold())
            for name in {path.name, path.stem}:
                self._by_name[name].append(file)

    def at(self, path: str) -> File | None:
        """By its name and, among namesakes, by its innermost folders."""
        parts = _as_path(path.casefold()).parts[::-1]
        named = self._by_name.get(parts[0], []) if parts else []
        pairs = (
            zip(_as_path(each["name"].casefold()).parts[-2::-1], parts[1:], strict=False) for each in named
        )
        shared = [len(list(takewhile(lambda pair: pair[0] == pair[1], own))) for own in pairs]
        if shared.count(max(shared, default=0)) > 1:
            raise UsageError(f"the project has several files named {parts[0]}: send them with their folders")
        return named[shared.index(max(shared))] if named else None

    def namesake(self, table: str) -> File | None:
        """The file whose name is the longest beginning of a table's."""
        path = _as_path(table)
        while path.suffix:
            if file := self.at((path := path.with_suffix("")).as_posix()):
                return file
        return None


def _stem_and_suffix(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.rpartition(".")
    return stem, dot + suffix.lower()


def _as_path(name: str) -> PurePosixPath:
    """For taking a user's name apart. It never reaches the disk."""
    return PurePosixPath(name.replace("\\", "/"))
