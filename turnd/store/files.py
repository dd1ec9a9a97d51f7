"""The tree as the ledger last saw it."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence

from turnd.model import ABSENT, Kind, Skip, Version
from turnd.paths import folders_above
from turnd.store.rows import insert_rows, read_version, under_paths, version_columns

_COLUMNS = version_columns()
_PUT = f"""INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
    ({_COLUMNS}, fingerprint) = ({version_columns("excluded.")}, excluded.fingerprint)"""


class Files:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def version(self, path: str) -> Version:
        row = self._db.execute(
            f"SELECT {_COLUMNS} FROM files WHERE path = ?", (os.fsencode(path),)
        ).fetchone()
        return read_version(*row) if row else ABSENT

    def tree(self, paths: Sequence[str] = ()) -> dict[str, Version]:
        """Every existing path at or below `paths`."""
        return self._select(*under_paths(paths))

    def skipped(self) -> dict[str, Version]:
        """The paths of the file set whose content is not captured."""
        return self._select("reason IS NOT NULL AND reason != ?", [Skip.IGNORED])

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM files").fetchone()[0])

    def fingerprints(self) -> Iterator[tuple[str, int | None]]:
        query = "SELECT path, fingerprint FROM files WHERE reason IS NOT ?"
        for path, fingerprint in self._db.execute(query, (Skip.IGNORED,)):
            yield os.fsdecode(path), fingerprint

    def put(self, path: str, version: Version) -> None:
        if version.exists:
            self._db.execute(_PUT, (os.fsencode(path), *version, None))
        else:
            self._db.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))

    def add_many(self, entries: Iterable[tuple[str, Version, int | None]]) -> None:
        """Adds a few hundred new paths, each with its fingerprint."""
        # SQLite binds a plain string much faster than an enum.
        rows = [
            (os.fsencode(path), str(kind), digest, mode, size, reason, fingerprint)
            for path, (kind, digest, mode, size, reason), fingerprint in entries
        ]
        insert_rows(self._db, "files", rows)

    def set_fingerprints(self, entries: Iterable[tuple[str, int | None]]) -> None:
        rows = [(fingerprint, os.fsencode(path)) for path, fingerprint in entries]
        self._db.executemany("UPDATE files SET fingerprint = ? WHERE path = ?", rows)

    def ignored(self) -> set[str]:
        """The topmost paths that existed outside the file set. Folders end in a slash."""
        return {os.fsdecode(path) for (path,) in self._db.execute("SELECT path FROM ignored")}

    def is_ignored(self, path: str) -> bool:
        """Whether `path` is among the ignored, or lies below one of them or in a git directory."""
        names = [os.fsencode(name) for name in (path, *(f"{folder}/" for folder in folders_above(path)))]
        query = f"SELECT 1 FROM ignored WHERE path IN ({', '.join('?' * len(names))})"
        return ".git" in path.split("/") or self._db.execute(query, names).fetchone() is not None

    def update_ignored(self, added: Iterable[str], removed: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM ignored WHERE path = ?", [(os.fsencode(p),) for p in removed])
        self._db.executemany("INSERT OR IGNORE INTO ignored VALUES (?)", [(os.fsencode(p),) for p in added])

    def note_new_folders(self, folders: Iterable[str], position: int) -> None:
        rows = [(os.fsencode(folder), position) for folder in folders]
        self._db.executemany("INSERT OR IGNORE INTO new_folders VALUES (?, ?)", rows)

    def folder_made_at(self, folder: str) -> int | None:
        """The position just before `folder` last appeared, or None if it is not known to be new."""
        query = "SELECT max(position) FROM new_folders WHERE path = ?"
        position: int | None = self._db.execute(query, (os.fsencode(folder),)).fetchone()[0]
        return position

    def folder_made_when(self, folder: str) -> float:
        query = "SELECT max(time) FROM folder_times WHERE path = ?"
        return float(self._db.execute(query, (os.fsencode(folder),)).fetchone()[0] or 0)

    def new_folders(self, top: str) -> set[str]:
        """Those at or below `top` that appeared during the history."""
        inside, values = under_paths([top])
        rows = self._db.execute(f"SELECT DISTINCT path FROM new_folders WHERE {inside}", values)
        return {os.fsdecode(path) for (path,) in rows}

    def folders(self) -> list[str]:
        """Every folder that has been seen in the file set, including those that are gone."""
        return [os.fsdecode(path) for (path,) in self._db.execute("SELECT path FROM folder_modes")]

    def set_folder_modes(self, modes: Mapping[str, int]) -> None:
        self._db.executemany(
            """INSERT INTO folder_modes VALUES (?, ?)
            ON CONFLICT (path) DO UPDATE SET mode = excluded.mode WHERE mode != excluded.mode""",
            [(os.fsencode(path), mode) for path, mode in modes.items()],
        )

    def folder_mode(self, folder: str) -> int | None:
        """Its permission bits when it was last seen."""
        query = "SELECT max(mode) FROM folder_modes WHERE path = ?"
        mode: int | None = self._db.execute(query, (os.fsencode(folder),)).fetchone()[0]
        return mode

    def usual_folder_mode(self) -> int:
        """The mode that the user's umask gives a folder, judged by most files' modes.

        The daemon's own umask is stricter.
        """
        query = (
            f"SELECT mode & {0o666} FROM files WHERE kind = ? GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"
        )
        mode: int = (self._db.execute(query, (Kind.FILE,)).fetchone() or [0o644])[0]
        return 0o700 | mode | (mode & 0o044) >> 2

    def _select(self, condition: str, values: list[object]) -> dict[str, Version]:
        rows = self._db.execute(f"SELECT path, {_COLUMNS} FROM files WHERE {condition}", values)
        return {os.fsdecode(path): read_version(*version) for path, *version in rows}
