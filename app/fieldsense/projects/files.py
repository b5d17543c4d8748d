"""Store and delete a project's files."""

import hashlib
import os
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from fieldsense.errors import LimitError
from fieldsense.media.source import size_of
from fieldsense.projects.project import Project, file_from
from fieldsense.projects.records import (
    File,
)
from fieldsense.projects.workspace import flush_folder

MAX_WINDOWS = 100_000
_MAX_NAME_LENGTH = 500
_ABANDONED_AFTER_S = 3600


def store_file(
    project: Project, content: BinaryIO, name: str, extent: Mapping[str, float], windows: int
) -> File:
    """Store a file that is known to be usable. `extent` has its duration, or its width and height."""
    size = size_of(content)
    digest = hashlib.file_digest(cast(Any, content), "sha256").hexdigest()
    with project.workspace.reading() as db:
        if twin := _twin_or_room(project, db, digest, size, windows):
            return twin
    with _staged(project, content) as staged, project.writing() as db:
        if twin := _twin_or_room(project, db, digest, 0, windows):
            return twin
        project.workspace.check_quota(db, size)
        name = "".join(each if each.isprintable() else " " for each in name)[-_MAX_NAME_LENGTH:]
        number = db.execute(
            "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
            (project.id, name, digest, size, windows, *map(extent.get, ("duration", "width", "height"))),
        ).lastrowid
        assert number is not None
        staged.replace(project.path_of(number))
        flush_folder(project.path_of(number).parent)
        return project.file(number, db)


def set_groups(project: Project, groups: Iterable[tuple[int, str, str]]) -> None:
    """For each file's id, its group and its source. Either may be empty."""
    with project.writing() as db:
        db.executemany(
            'UPDATE files SET "group" = ?, source = ? WHERE id = ? AND project = ?',
            [
                (group[:_MAX_NAME_LENGTH] or None, source[:_MAX_NAME_LENGTH] or None, number, project.id)
                for number, group, source in groups
            ],
        )


def delete_file(project: Project, number: int) -> None:
    """Its annotations go with it."""
    with project.writing() as db:
        db.execute("DELETE FROM files WHERE id = ?", (project.file(number, db)["id"],))
    for path in (project.path_of(number), *project.folder.glob(f"features/*/{number}.npz")):
        path.unlink(missing_ok=True)


def _twin_or_room(
    project: Project, db: sqlite3.Connection, digest: str, size: int, windows: int
) -> File | None:
    """The file with this content if there is one. Otherwise, check that another is within the limits."""
    if twin := db.execute(
        "SELECT * FROM files WHERE project = ? AND sha256 = ?", (project.id, digest)
    ).fetchone():
        return file_from(twin)
    files, held = db.execute(
        "SELECT count(*), total(windows) FROM files WHERE project = ?", (project.id,)
    ).fetchone()
    if files >= project.workspace.max_files or held + windows > MAX_WINDOWS:
        raise LimitError(
            f"a project may have {project.workspace.max_files:,} files and {MAX_WINDOWS:,} windows or tiles",
            "project_full",
        )
    project.workspace.check_quota(db, size)
    project.workspace.check_disk(size)
    return None


@contextmanager
def _staged(project: Project, content: BinaryIO) -> Iterator[Path]:
    """A copy on the disk, made outside any transaction so that it holds up no label."""
    # Not among the files, or each upload would list them all to find what a kill has left.
    staged = project.folder / f".{secrets.token_hex(8)}.partial"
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
