"""One workspace's database. The daemon writes it; anyone may read it meanwhile."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from turnd.errors import DamagedStore, StoreFault
from turnd.locations import DATABASE, make_private_folder
from turnd.store.blobs import Blobs
from turnd.store.conversations import Conversations
from turnd.store.files import Files
from turnd.store.ledger import Ledger
from turnd.store.meta import MetaKey
from turnd.store.migration import add_stand_ins, drop_stand_ins, format_of, migrate
from turnd.store.schema import FORMAT_VERSION, SCHEMA
from turnd.store.sessions import Sessions
from turnd.store.turns import Turns

_DRAFT = "draft.db"
_Derived = TypeVar("_Derived")


class Store:
    def __init__(self, db: sqlite3.Connection, folder: Path | None) -> None:
        self.folder = folder
        self._has_stand_ins = False
        self._cache: dict[object, object] = {}
        self._cached_state: object = None
        self._use(db)

    def _use(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.blobs = Blobs(db)
        self.files = Files(db)
        self.ledger = Ledger(db, self.blobs, self.files)
        self.turns = Turns(db)
        self.sessions = Sessions(db)
        self.conversations = Conversations(db)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / DATABASE).exists()

    @classmethod
    def open_for_reading(cls, folder: Path) -> Self:
        """Sees the history as of its first query, until `refresh`."""
        address = (folder / DATABASE).as_uri()
        try:
            db = _connect(f"{address}?mode=ro")
        except sqlite3.OperationalError:
            # Where the WAL's index cannot be made, no daemon can be writing either.
            db = _connect(f"{address}?immutable=1")
        store = cls(db, folder)
        if format_of(db) < FORMAT_VERSION:
            add_stand_ins(db)
            store._has_stand_ins = True
        # The system caches the file anyway, and a reader spends more on fresh memory than on reading again.
        db.execute("PRAGMA cache_size = -256")
        db.execute("BEGIN")
        return store

    @classmethod
    def open_for_writing(cls, folder: Path, root: Path) -> Self:
        if cls.exists(folder):
            return cls(_connect_to_write(folder), folder)
        store = cls.draft(folder, root)
        store.publish()
        return store

    @classmethod
    def draft(cls, folder: Path, root: Path) -> Self:
        """A new store that nobody sees until `publish`. It needs no log, so a baseline is written once."""
        make_private_folder(folder)
        for leftover in (_DRAFT, f"{DATABASE}-wal", f"{DATABASE}-shm"):
            (folder / leftover).unlink(missing_ok=True)
        (folder / _DRAFT).touch(mode=0o600)
        db = sqlite3.connect(folder / _DRAFT, isolation_level=None, check_same_thread=False)
        store = cls(db, folder)
        try:
            db.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
                f"PRAGMA cache_size = -16384; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
            store.set_meta(MetaKey.ROOT, os.fsencode(root))
        except BaseException:
            store.discard_draft()
            raise
        return store

    def publish(self) -> None:
        """Makes a draft durable, and the workspace's store."""
        assert self.folder
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.close()
        _make_durable(self.folder / _DRAFT)
        (self.folder / _DRAFT).rename(self.folder / DATABASE)
        _make_durable(self.folder)
        self._use(_connect_to_write(self.folder))

    def discard_draft(self) -> None:
        assert self.folder
        self.db.close()
        (self.folder / _DRAFT).unlink(missing_ok=True)

    @classmethod
    def temporary(cls) -> Self:
        """An empty store that vanishes when it is closed, and spills to disk if it grows."""
        db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        db.executescript(SCHEMA)
        return cls(db, None)

    def close(self) -> None:
        self._cache = {}
        self.db.close()

    def begin_snapshot(self) -> None:
        if not self.db.in_transaction:
            self.db.execute("BEGIN")
        self.refresh()

    def end_snapshot(self) -> None:
        """An open read transaction would keep `purge` and `gc` from emptying the write-ahead log."""
        self.db.rollback()

    def refresh(self) -> None:
        """Lets a reader see what has been written since."""
        if self.db.in_transaction:
            self.db.execute("ROLLBACK")
            if self._has_stand_ins and format_of(self.db) == FORMAT_VERSION:
                drop_stand_ins(self.db)
                self._has_stand_ins = False
            self.db.execute("BEGIN")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and durable on leaving. One inside another is part of the outer one."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.db.execute("COMMIT")
        except BaseException:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")
            self.blobs.drop_cache()
            raise

    def cached(self, make: "Callable[[Store], _Derived]") -> _Derived:
        """Returns `make(store)`, cached until the store is seen to change."""
        state = (self.db, self.db.total_changes, self.db.execute("PRAGMA data_version").fetchone())
        if state != self._cached_state:
            self._cached_state, self._cache = state, {}
        if make not in self._cache:
            self._cache[make] = make(self)
        return cast(_Derived, self._cache[make])

    def meta(self, key: MetaKey, default: Any = None) -> Any:
        """A value from the `meta` table."""
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return default if row is None or row[0] is None else row[0]

    def set_meta(self, key: MetaKey, value: str | bytes | float | None) -> None:
        if self.meta(key) != value:
            self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    @property
    def root(self) -> Path:
        return Path(os.fsdecode(self.meta(MetaKey.ROOT)))


def _connect(address: str) -> sqlite3.Connection:
    db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False, timeout=10)
    try:
        version = format_of(db)
        if version > FORMAT_VERSION:
            raise StoreFault(
                f"This history has format {version}, from a newer turnd; this one reads {FORMAT_VERSION}",
                "Upgrade turnd.",
            )
        if version < 1:
            raise DamagedStore("The database of this workspace's history is empty or damaged")
    except BaseException:
        db.close()
        raise
    return db


def _connect_to_write(folder: Path) -> sqlite3.Connection:
    db = _connect((folder / DATABASE).as_uri())
    db.executescript(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
        "PRAGMA journal_size_limit = 1048576; PRAGMA wal_autocheckpoint = 250; PRAGMA temp_store = MEMORY;"
        "PRAGMA cache_size = -256"  # The daemon runs for months, and the system caches the file anyway.
    )
    try:
        migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def _make_durable(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
