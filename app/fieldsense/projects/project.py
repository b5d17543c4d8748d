"""One project: where it is kept, and what it holds."""

import json
import shutil
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from fieldsense.errors import FieldsenseError, LimitError, NotFoundError
from fieldsense.model.file import SUFFIX
from fieldsense.model.model import Model
from fieldsense.projects.records import (
    Annotation,
    File,
    checked_name,
    in_force,
)
from fieldsense.projects.workspace import PUBLISHED, Workspace, flush_folder

OWN_ANNOTATIONS = "FROM annotations JOIN files ON files.id = file WHERE project = ?"
_OWN_FILES = "SELECT * FROM files WHERE project = ? ORDER BY id"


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
            files = {row["id"]: file_from(row) for row in db.execute(_OWN_FILES, (self.id,))}
            answers = db.execute(
                f"SELECT annotations.* {OWN_ANNOTATIONS} ORDER BY annotations.id", (self.id,)
            )
            annotations = list(map(annotation_from, in_force(answers, one_label=self.input != "audio")))
        for each in annotations:
            if each["present"] and each["label"] not in (labels := files[each["file"]]["labels"]):
                labels.append(each["label"])
        return list(files.values()), annotations

    def files(self) -> list[File]:
        """With their `labels` left empty, which spares reading every annotation."""
        with self.workspace.reading() as db:
            return list(map(file_from, db.execute(_OWN_FILES, (self.id,))))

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
        return file_from(row)


def file_from(row: sqlite3.Row) -> File:
    fields = ("id", "name", "bytes", "duration", "width", "height", "group", "source")
    return cast(File, {key: row[key] for key in fields if row[key] is not None} | {"labels": []})


def annotation_from(row: Mapping[str, Any]) -> Annotation:
    place = {"id": row["id"], "file": row["file"], **json.loads(row["region"])}
    return cast(Annotation, {**place, "label": row["label"], "present": bool(row["present"])})


def _no_project(name: str) -> NotFoundError:
    return NotFoundError(f"there is no project {name[:80]!r}", "project_not_found")
