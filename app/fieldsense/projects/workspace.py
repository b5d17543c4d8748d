"""The folder that holds every project: one SQLite database, and plain files that are named by numbers.

workspace.sqlite
projects/ID/files/ID             as they were uploaded
projects/ID/versions/HASH.safetensors
projects/ID/base.safetensors     the model that the project started from
projects/ID/features/            a cache
published/NAME.safetensors       what the service, and any replica, serves
"""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fieldsense.errors import LimitError, UnavailableError

FORMAT_VERSION = 1
PUBLISHED = "published"

_LOCK_WAIT_S = 60
_MOST_RESERVED_BYTES = 64 << 20
# With AUTOINCREMENT an id is never used again, so a stale tab cannot change what another tab has added.
_SCHEMA = (
    """CREATE TABLE projects (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded_name TEXT NOT NULL UNIQUE,
        domain TEXT NOT NULL, input TEXT NOT NULL, base TEXT, published TEXT,
        training TEXT, stage TEXT, share REAL, error TEXT)""",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
        name TEXT NOT NULL, sha256 TEXT NOT NULL, bytes INTEGER NOT NULL, windows INTEGER NOT NULL,
        duration REAL, width INTEGER, height INTEGER, "group" TEXT, source TEXT,
        UNIQUE (project, sha256))""",
    """CREATE TABLE annotations (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
        region TEXT NOT NULL, label TEXT NOT NULL, present INTEGER NOT NULL)""",
    "CREATE INDEX annotations_by_file ON annotations (file)",
    """CREATE TABLE versions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, project INTEGER NOT NULL REFERENCES projects ON DELETE CASCADE,
        version TEXT NOT NULL, bytes INTEGER NOT NULL, summary TEXT NOT NULL, UNIQUE (project, version))""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


@dataclass(frozen=True)
class Workspace:
    """Any number of threads and processes may use one folder. Nothing is made until the first project is."""

    folder: Path
    max_projects: int = 100
    max_files: int = 10_000
    """In one project."""
    max_bytes: int = 20 << 30
    """Of all projects' files and versions."""

    @property
    def database(self) -> Path:
        return self.folder / "workspace.sqlite"

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the database."""
        with self._connected() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that no other writer overlaps. When the block has ended, it is on the disk."""
        with self._connected() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def create(self) -> None:
        """Make the folder and the database, unless they exist."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise _unusable(error.strerror) from error
        with self._connected(creating=True) as db:
            db.execute("BEGIN IMMEDIATE")
            if not _format_of(db):
                for statement in _SCHEMA:
                    db.execute(statement)
            db.execute("COMMIT")

    def check_quota(self, db: sqlite3.Connection, size: int) -> None:
        """Refuse `size` more bytes past `max_bytes`."""
        [used] = db.execute(
            "SELECT (SELECT total(bytes) FROM files) + (SELECT total(bytes) FROM versions)"
        ).fetchone()
        if used + size > self.max_bytes:
            raise LimitError(
                f"the projects would pass the limit of {self.max_bytes:,} bytes: delete files or versions, "
                "or raise FIELDSENSE_MAX_WORKSPACE_BYTES",
                "workspace_full",
            )

    def check_disk(self, size: int) -> None:
        """Refuse `size` more bytes if they would leave the disk no room for labels."""
        disk = shutil.disk_usage(self.folder)
        if disk.free - size < min(_MOST_RESERVED_BYTES, disk.total // 50):
            raise _no_room()

    @contextmanager
    def _connected(self, *, creating: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            path = self.database if creating or self.database.exists() else ":memory:"
            with closing(sqlite3.connect(path, _LOCK_WAIT_S, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                if not creating and not _format_of(db):
                    with _empty_database() as empty:
                        yield empty
                    return
                # A rollback journal, since a database with a write-ahead log cannot be read on a full disk.
                db.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"
                )
                yield db
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            full = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            raise (_no_room() if full else _unusable(str(error))) from None


def flush_folder(folder: Path) -> None:
    """Make a new name in `folder` survive a power cut. Windows has no such call, and needs none."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _empty_database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.executescript(";".join(_SCHEMA))
        yield db


def _format_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise UnavailableError(
            f"the workspace has format {version}, from a later release; this one reads {FORMAT_VERSION}"
        )
    return version


def _no_room() -> UnavailableError:
    return UnavailableError(
        "the workspace's disk is full or failing; all that was saved before is kept", "no_room"
    )


def _unusable(cause: str | None) -> UnavailableError:
    return UnavailableError(
        f"the workspace cannot be used: {cause}. Check the folder in FIELDSENSE_WORKSPACE"
    )
