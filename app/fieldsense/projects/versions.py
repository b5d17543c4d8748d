"""A project's trained models, and the one that is published."""

import json
import shutil
import sqlite3
from pathlib import Path

from fieldsense.errors import FieldsenseError, NotFoundError
from fieldsense.model.file import SUFFIX
from fieldsense.projects.project import Project
from fieldsense.projects.records import (
    Version,
)
from fieldsense.projects.workspace import flush_folder
from fieldsense.storage import replacing


def versions_of(project: Project) -> list[Version]:
    """Oldest first."""
    with project.workspace.reading() as db:
        rows = db.execute("SELECT summary FROM versions WHERE project = ? ORDER BY id", (project.id,))
        return [json.loads(summary) for [summary] in rows]


def add_version(project: Project, model_file: Path, summary: Version) -> None:
    """Move a trained model into the project. If it equals an earlier version, that becomes the newest."""
    size, version = model_file.stat().st_size, summary["version"]
    with project.writing() as db:
        db.execute("DELETE FROM versions WHERE project = ? AND version = ?", (project.id, version))
        project.workspace.check_quota(db, size)
        db.execute(
            "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?)",
            (project.id, version, size, json.dumps(summary)),
        )
        (path := version_path(project, version, db)).parent.mkdir(exist_ok=True)
        model_file.replace(path)
        flush_folder(path.parent)


def version_path(project: Project, version: str | None, db: sqlite3.Connection | None = None) -> Path:
    """The model file of a version, or of the newest."""
    if db is None:
        with project.workspace.reading() as db:
            return version_path(project, version, db)
    rows = db.execute("SELECT version FROM versions WHERE project = ? ORDER BY id DESC", (project.id,))
    for [stored] in rows.fetchall():
        if version in (None, stored):
            return project.folder / "versions" / f"{stored}{SUFFIX}"
    missing = "yet: train it first" if version is None else repr(version[:80])
    raise NotFoundError(f"the project has no version {missing}", "version_not_found")


def delete_version(project: Project, version: str) -> None:
    with project.writing() as db:
        path = version_path(project, version, db)
        if project.state(db)["published"] == version:
            raise FieldsenseError("that version is being served: publish another first", "published")
        db.execute("DELETE FROM versions WHERE project = ? AND version = ?", (project.id, version))
    path.unlink(missing_ok=True)


def publish(project: Project, version: str | None = None) -> None:
    """Put a version, or the newest, into the folder of published models in one step."""
    with project.writing() as db:
        source = version_path(project, version, db)
        db.execute("UPDATE projects SET published = ? WHERE id = ?", (source.stem, project.id))
        with replacing(project.published_path) as temporary:
            shutil.copyfile(source, temporary)
        flush_folder(project.published_path.parent)


def unpublish(project: Project) -> None:
    with project.writing() as db:
        db.execute("UPDATE projects SET published = NULL WHERE id = ?", (project.id,))
        project.published_path.unlink(missing_ok=True)
