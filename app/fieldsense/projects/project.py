"""One project: its files, annotations and versions."""

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
import time
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

from fieldsense.domains import domain_named
from fieldsense.errors import FieldsenseError, LimitError, NotFoundError, UsageError
from fieldsense.media.source import size_of
from fieldsense.model.file import SUFFIX
from fieldsense.model.model import Model
from fieldsense.projects.records import (
    Annotation,
    Answer,
    File,
    LabelCount,
    Version,
    checked_label,
    checked_name,
    checked_region,
    geometry_of,
    in_force,
)
from fieldsense.projects.workspace import PUBLISHED, Workspace, flush_folder
from fieldsense.storage import replacing

MAX_LABELS = 1000
MAX_ANNOTATIONS = MAX_WINDOWS = 100_000
_MAX_NAME_LENGTH = 500
_ABANDONED_AFTER_S = 3600
_ANNOTATIONS = "FROM annotations JOIN files ON files.id = file WHERE project = ?"


@dataclass(frozen=True)
class Project:
    """A handle that holds only what never changes. Every method reads or writes the workspace."""

    workspace: Workspace
    id: int
    name: str
    domain: str
    input: str
    base: str | None
    """The name of the model that it started from."""

    @classmethod
    def all_in(cls, workspace: Workspace) -> list[Self]:
        with workspace.reading() as db:
            rows = db.execute("SELECT id, name, domain, input, base FROM projects ORDER BY folded_name")
            return [cls(workspace, *row) for row in rows]

    @classmethod
    def named(cls, workspace: Workspace, name: str) -> Self:
        for project in cls.all_in(workspace):
            if project.name == unicodedata.normalize("NFC", name):
                return project
        raise _no_project(name)

    @classmethod
    def create(cls, workspace: Workspace, name: str, domain: str, input: str, base: Model | None) -> Self:
        """A project keeps a copy of its `base`, unless that is a network with no model file."""
        name = checked_name(name)
        workspace.create()
        with workspace.writing() as db:
            taken = dict(db.execute("SELECT folded_name, id FROM projects").fetchall())
            if name.casefold() in taken:
                raise FieldsenseError(f"there is a project named {name!r} already", "name_taken")
            if len(taken) >= workspace.max_projects:
                raise LimitError(
                    f"there is a limit of {workspace.max_projects} projects", "too_many_projects"
                )
            # A kill may have cut a deletion, or a creation, short.
            for left in (workspace.folder / "projects").glob("[0-9]*"):
                if left.name.isdecimal() and int(left.name) not in taken.values():
                    shutil.rmtree(left, ignore_errors=True)
            fields = (name, domain, input, base.name if base else None)
            number = db.execute(
                "INSERT INTO projects (name, domain, input, base, folded_name) VALUES (?, ?, ?, ?, ?)",
                (*fields, name.casefold()),
            ).lastrowid
            assert number is not None
            project = cls(workspace, number, *fields)
            (project.folder / "files").mkdir(parents=True)
            if base and "learner" in base.card:
                base.save(project.base_path)
            for folder in (project.folder, project.folder.parent, workspace.folder):
                flush_folder(folder)
        return project

    def delete(self) -> None:
        with self.writing() as db:
            db.execute("DELETE FROM projects WHERE id = ?", (self.id,))
            self.published_path.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def folder(self) -> Path:
        return self.workspace.folder / "projects" / str(self.id)

    @property
    def base_path(self) -> Path:
        return self.folder / f"base{SUFFIX}"

    @property
    def published_path(self) -> Path:
        return self.workspace.folder / PUBLISHED / f"{self.name}{SUFFIX}"

    def path_of(self, file: int) -> Path:
        return self.folder / "files" / str(file)

    def state(self, db: sqlite3.Connection | None = None) -> sqlite3.Row:
        """The project's row. Raises NotFoundError once it is deleted."""
        if db is None:
            with self.workspace.reading() as db:
                return self.state(db)
        row: sqlite3.Row | None = db.execute("SELECT * FROM projects WHERE id = ?", (self.id,)).fetchone()
        if row is None:
            raise _no_project(self.name)
        return row

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, in which the project still exists."""
        with self.workspace.writing() as db:
            self.state(db)
            yield db

    def contents(self) -> tuple[list[File], list[Annotation]]:
        """The files, and the annotations that are in force, as of one moment."""
        with self.workspace.reading() as db:
            rows = db.execute("SELECT * FROM files WHERE project = ? ORDER BY id", (self.id,))
            files = {row["id"]: _file_from(row) for row in rows}
            answers = db.execute(f"SELECT annotations.* {_ANNOTATIONS} ORDER BY annotations.id", (self.id,))
            annotations = list(map(_annotation_from, in_force(answers, one_label=self.input != "audio")))
        for each in annotations:
            if each["present"] and each["label"] not in (labels := files[each["file"]]["labels"]):
                labels.append(each["label"])
        return list(files.values()), annotations

    def file(self, number: int, db: sqlite3.Connection | None = None) -> File:
        """One file, with its `labels` left empty."""
        if db is None:
            with self.workspace.reading() as db:
                return self.file(number, db)
        row = db.execute(
            "SELECT * FROM files WHERE project = ? AND id = ?", (self.id, str(number))
        ).fetchone()
        if row is None:
            raise NotFoundError(f"the project has no file {number}", "file_not_found")
        return _file_from(row)

    def add_file(self, content: BinaryIO, name: str, extent: Mapping[str, float], windows: int) -> File:
        """Store a file that is known to be usable. `extent` has its duration, or its width and height."""
        size = size_of(content)
        digest = hashlib.file_digest(cast(Any, content), "sha256").hexdigest()
        with self.workspace.reading() as db:
            if twin := self._twin_or_room(db, digest, size, windows):
                return twin
        with self._staged(content) as staged, self.writing() as db:
            if twin := self._twin_or_room(db, digest, 0, windows):
                return twin
            self.workspace.check_quota(db, size)
            name = "".join(each if each.isprintable() else " " for each in name)[-_MAX_NAME_LENGTH:]
            number = db.execute(
                "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (self.id, name, digest, size, windows, *map(extent.get, ("duration", "width", "height"))),
            ).lastrowid
            assert number is not None
            staged.replace(self.path_of(number))
            flush_folder(self.path_of(number).parent)
            return self.file(number, db)

    def delete_file(self, number: int) -> None:
        """Its annotations go with it."""
        with self.writing() as db:
            db.execute("DELETE FROM files WHERE id = ?", (self.file(number, db)["id"],))
        for path in (self.path_of(number), *self.folder.glob(f"features/*/{number}.npz")):
            path.unlink(missing_ok=True)

    def annotate(self, answers: Sequence[Answer]) -> list[Annotation]:
        """Store all of the answers or none. A label takes the spelling that the project has for it."""
        added = []
        with self.writing() as db:
            counts = db.execute(
                f"SELECT label, count(*) {_ANNOTATIONS} GROUP BY label", (self.id,)
            ).fetchall()
            spellings = {label.casefold(): label for label, _ in counts}
            for answer in answers:
                region = json.dumps(geometry_of(checked_region(answer, self.file(answer["file"], db))))
                if self.input != "audio" and region != "{}" and not domain_named(self.domain).maps_rasters:
                    raise UsageError(
                        "a photo is labelled as a whole: give no box or polygon", "invalid_region"
                    )
                label = checked_label(answer["label"])
                fields = {
                    "file": answer["file"],
                    "region": region,
                    "label": spellings.setdefault(label.casefold(), label),
                    "present": answer.get("present", True),
                }
                row = db.execute(
                    "INSERT INTO annotations VALUES (NULL, :file, :region, :label, :present)", fields
                )
                added.append(_annotation_from({**fields, "id": row.lastrowid}))
            if (
                len(spellings) > MAX_LABELS
                or sum(count for _, count in counts) + len(added) > MAX_ANNOTATIONS
            ):
                raise LimitError(
                    f"a project may have {MAX_LABELS:,} labels and {MAX_ANNOTATIONS:,} annotations"
                )
        return added

    def delete_annotation(self, number: int) -> None:
        """An older answer about the same region comes back into force."""
        with self.writing() as db:
            own = f"SELECT annotations.id {_ANNOTATIONS} AND annotations.id = ?"
            if not db.execute(
                f"DELETE FROM annotations WHERE id IN ({own})", (self.id, str(number))
            ).rowcount:
                raise NotFoundError(f"the project has no annotation {number}", "annotation_not_found")

    def versions(self) -> list[Version]:
        """Oldest first."""
        with self.workspace.reading() as db:
            rows = db.execute("SELECT summary FROM versions WHERE project = ? ORDER BY id", (self.id,))
            return [json.loads(summary) for [summary] in rows]

    def add_version(self, model_file: Path, summary: Version) -> None:
        """Move a trained model into the project. If it equals an earlier version, that becomes the newest."""
        size, version = model_file.stat().st_size, summary["version"]
        with self.writing() as db:
            db.execute("DELETE FROM versions WHERE project = ? AND version = ?", (self.id, version))
            self.workspace.check_quota(db, size)
            db.execute(
                "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?)",
                (self.id, version, size, json.dumps(summary)),
            )
            (path := self.version_path(version, db)).parent.mkdir(exist_ok=True)
            model_file.replace(path)
            flush_folder(path.parent)

    def version_path(self, version: str | None, db: sqlite3.Connection | None = None) -> Path:
        """The model file of a version, or of the newest."""
        if db is None:
            with self.workspace.reading() as db:
                return self.version_path(version, db)
        rows = db.execute("SELECT version FROM versions WHERE project = ? ORDER BY id DESC", (self.id,))
        for [stored] in rows.fetchall():
            if version in (None, stored):
                return self.folder / "versions" / f"{stored}{SUFFIX}"
        missing = "yet: train it first" if version is None else repr(version[:80])
        raise NotFoundError(f"the project has no version {missing}", "version_not_found")

    def delete_version(self, version: str) -> None:
        with self.writing() as db:
            path = self.version_path(version, db)
            if self.state(db)["published"] == version:
                raise FieldsenseError("that version is being served: publish another first", "published")
            db.execute("DELETE FROM versions WHERE project = ? AND version = ?", (self.id, version))
        path.unlink(missing_ok=True)

    def publish(self, version: str | None = None) -> None:
        """Put a version, or the newest, into the folder of published models in one step."""
        with self.writing() as db:
            source = self.version_path(version, db)
            db.execute("UPDATE projects SET published = ? WHERE id = ?", (source.stem, self.id))
            with replacing(self.published_path) as temporary:
                shutil.copyfile(source, temporary)
            flush_folder(self.published_path.parent)

    def unpublish(self) -> None:
        with self.writing() as db:
            db.execute("UPDATE projects SET published = NULL WHERE id = ?", (self.id,))
            self.published_path.unlink(missing_ok=True)

    def _twin_or_room(self, db: sqlite3.Connection, digest: str, size: int, windows: int) -> File | None:
        """The file with this content if there is one. Otherwise, check that another is within the limits."""
        if twin := db.execute(
            "SELECT * FROM files WHERE project = ? AND sha256 = ?", (self.id, digest)
        ).fetchone():
            return _file_from(twin)
        files, held = db.execute(
            "SELECT count(*), total(windows) FROM files WHERE project = ?", (self.id,)
        ).fetchone()
        if files >= self.workspace.max_files or held + windows > MAX_WINDOWS:
            raise LimitError(
                f"a project may have {self.workspace.max_files:,} files and {MAX_WINDOWS:,} windows or tiles",
                "project_full",
            )
        self.workspace.check_quota(db, size)
        self.workspace.check_disk(size)
        return None

    @contextmanager
    def _staged(self, content: BinaryIO) -> Iterator[Path]:
        """A copy on the disk, made outside any transaction so that it holds up no label."""
        staged = self.folder / "files" / f".{secrets.token_hex(8)}.partial"
        try:
            with staged.open("wb") as copy:
                content.seek(0)
                shutil.copyfileobj(content, copy)
                copy.flush()
                os.fsync(copy.fileno())
            yield staged
        finally:
            staged.unlink(missing_ok=True)
            for left in staged.parent.glob(".*.partial"):
                with suppress(OSError):
                    if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_S:
                        left.unlink()


def label_counts(annotations: Sequence[Annotation]) -> list[LabelCount]:
    """How often, and in how many files, each label is said to be present."""
    files: dict[str, list[int]] = {each["label"]: [] for each in annotations}
    for each in annotations:
        files[each["label"]] += [each["file"]] * each["present"]
    return [
        {"label": label, "count": len(own), "files": len(set(own))} for label, own in sorted(files.items())
    ]


def _file_from(row: sqlite3.Row) -> File:
    fields = ("id", "name", "bytes", "duration", "width", "height")
    return cast(File, {key: row[key] for key in fields if row[key] is not None} | {"labels": []})


def _annotation_from(row: Mapping[str, Any]) -> Annotation:
    place = {"id": row["id"], "file": row["file"], **json.loads(row["region"])}
    return cast(Annotation, {**place, "label": row["label"], "present": bool(row["present"])})


def _no_project(name: str) -> NotFoundError:
    return NotFoundError(f"there is no project {name[:80]!r}", "project_not_found")
