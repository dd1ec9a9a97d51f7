"""Giving space back: unused contents leave the database, and its free pages leave the file.

All of it happens in place and in small commits, so it needs no room for a second copy, can stop anywhere, and
lets other writers in between. turnd keeps a small reserve file, and deletes it when the disk is full so that
the first commits can be written.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from turnd.config import MB
from turnd.errors import DamagedStore
from turnd.locations import DATABASE
from turnd.store.store import Store

# A long job that yields, outside any transaction, wherever another writer may go first.
Steps = Iterator[None]

RESERVE = "reserve"
_RESERVE_BYTES = range(128 << 10, MB)
_CRAMPED_BYTES = 16 * MB
_ROOMY_BYTES = 256 * MB
_STEP_BYTES = 2 * MB
_ROWS, _CRAMPED_ROWS = 200, 4
_PAGES, _CRAMPED_PAGES = 512, 8


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def folder_bytes(folder: Path) -> int:
    """The size of a folder. A pack that several histories in it share is counted once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def database_bytes(store: Store) -> int:
    return _pragma(store, "page_count") * _pragma(store, "page_size")


def has_slack(store: Store) -> bool:
    unused = store.db.execute("SELECT 1 FROM blobs WHERE refs = 0").fetchone()
    return bool(unused or _pragma(store, "freelist_count") > _PAGES)


def keep_reserve(folder: Path) -> None:
    """Sets an eighth of the database's size aside, up to 1 MB, where the disk can spare it."""
    reserve = folder / RESERVE
    with suppress(OSError):
        held = reserve.stat().st_size if reserve.exists() else 0
        wanted = min((folder / DATABASE).stat().st_size // 8, free_bytes(folder) // 2, _RESERVE_BYTES.stop)
        if wanted < _RESERVE_BYTES.start:
            reserve.unlink(missing_ok=True)
        elif not held / 2 < wanted < held * 2:
            reserve.write_bytes(os.urandom(wanted))  # Some file systems store zeros in no space.


def spend_reserve(folder: Path) -> None:
    if free_bytes(folder) < _CRAMPED_BYTES:
        (folder / RESERVE).unlink(missing_ok=True)


def replace_content(store: Store, digest: bytes, content: bytes, base: bytes | None = None) -> None:
    """Stores `content` afresh, keeping its references."""
    row = store.db.execute("SELECT refs FROM blobs WHERE digest = ?", (digest,)).fetchone()
    store.db.execute("DELETE FROM blobs WHERE digest = ?", (digest,))
    store.blobs.add(digest, content, base)
    store.db.execute("UPDATE blobs SET refs = ? WHERE digest = ?", (row[0] if row else 0, digest))


class Space:
    """A connection that is used to make its store smaller."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.blocked = False  # A reader of older history has kept space from being given back.
        self._cramped = False
        self._measure_room()

    @property
    def rows(self) -> int:
        """How many rows one step should touch."""
        return _CRAMPED_ROWS if self._cramped else _ROWS

    @contextmanager
    def step(self) -> Iterator[None]:
        with self.store.transaction():
            yield
        if self._cramped:
            self._empty_log()

    def shrink(self) -> Steps:
        """Removes every content that no version needs, and cuts the file to what is left."""
        yield from self._delete_unused()
        if self._cramped:
            yield from self._cut_file()  # Storing a delta whole needs room.
        yield from self._release_bases()
        yield from self._delete_unused()
        yield from self._cut_file()

    def rewrite_whole(self) -> bool:
        """Builds every page anew: SQLite leaves stale copies of rows in the unused middles of pages.

        False if there is no room for that.
        """
        db, size = self.store.db, database_bytes(self.store)
        if self.store.folder and free_bytes(self.store.folder) < 2 * size + MB:
            return False
        db.execute(f"PRAGMA temp_store = {'FILE' if size > _ROOMY_BYTES else 'MEMORY'}")
        try:
            db.execute("VACUUM")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            return False
        finally:
            self._empty_log()
        return True

    def _delete_unused(self) -> Steps:
        db = self.store.db
        query = "SELECT base, length(data) FROM blobs LEFT JOIN contents ON id = content WHERE digest = ?"
        waiting = [digest for (digest,) in db.execute("SELECT digest FROM blobs WHERE refs = 0")]
        while waiting:
            rows = size = 0
            with self.step():
                while waiting and rows < self.rows and size < _STEP_BYTES:
                    digest, rows = waiting.pop(), rows + 1
                    row = db.execute(f"{query} AND refs = 0", (digest,)).fetchone()
                    if row:
                        db.execute("DELETE FROM blobs WHERE digest = ?", (digest,))
                        waiting += [row[0]] if row[0] else []
                        size += row[1] or 0
            yield

    def _release_bases(self) -> Steps:
        """Re-stores each delta whose base no version needs any more, so that the base can be removed."""
        db = self.store.db
        bases = dict(db.execute("SELECT digest, base FROM blobs WHERE base NOT NULL"))
        query = """SELECT digest FROM (SELECT base AS digest, count(*) AS users FROM blobs
            WHERE base NOT NULL GROUP BY base) JOIN blobs USING (digest) WHERE refs = users"""
        unneeded = {digest for (digest,) in db.execute(query)}
        for digest, base in bases.items():
            if base in unneeded and digest not in unneeded:
                # The nearest ancestor that stays is still similar, and makes no chain longer.
                ancestor = next((one for one in _ancestors(bases, digest) if one not in unneeded), None)
                with suppress(DamagedStore), self.step():
                    replace_content(self.store, digest, self.store.blobs.read(digest), ancestor)
                yield

    def _cut_file(self) -> Steps:
        # While a reader pins the log, moving pages would only make the log grow.
        while self._empty_log() and (free := _pragma(self.store, "freelist_count")):
            self._measure_room()
            # Unlike `execute`, this steps the statement to its end.
            self.store.db.executescript(f"PRAGMA incremental_vacuum({self._pages_that_fit()})")
            if _pragma(self.store, "freelist_count") >= free:
                return
            yield

    def _pages_that_fit(self) -> int:
        room = free_bytes(self.store.folder) if self.store.folder else _ROOMY_BYTES
        return max(_CRAMPED_PAGES, min(_PAGES, room // (4 * _pragma(self.store, "page_size"))))

    def _empty_log(self) -> bool:
        self.blocked = bool(_pragma(self.store, "wal_checkpoint(TRUNCATE)"))
        return not self.blocked

    def _measure_room(self) -> None:
        room = free_bytes(self.store.folder) if self.store.folder else _ROOMY_BYTES
        self._cramped = room < _CRAMPED_BYTES
        # Zeroing a large content needs as much room again in the write-ahead log. Its pages are cut off or
        # overwritten anyway.
        self.store.db.execute(f"PRAGMA secure_delete = {'FAST' if room < _ROOMY_BYTES else 'ON'}")


def _ancestors(bases: dict[bytes, bytes], digest: bytes) -> Iterator[bytes]:
    for _ in bases:  # Bounded, in case damage has made a circle.
        if digest not in bases:
            return
        digest = bases[digest]
        yield digest


def _pragma(store: Store, name: str) -> int:
    return int(store.db.execute(f"PRAGMA {name}").fetchone()[0])
