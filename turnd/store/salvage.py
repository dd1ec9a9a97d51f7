"""Replacing a store's database with a new one: either salvaged from the old one, or nearly empty.

The new database is built aside, and takes the old one's place only when it is complete.
"""

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import zstandard

from turnd.locations import DATABASE
from turnd.model import NameSource, Outcome
from turnd.store.blobs import digest_of
from turnd.store.check import GARBLED
from turnd.store.clock import CLOCK
from turnd.store.damaged_db import DamagedDatabase, Row
from turnd.store.label import Label, keep_numbers
from turnd.store.meta import MetaKey
from turnd.store.packs import link_packs, remove_packs
from turnd.store.repair import recount
from turnd.store.space import RESERVE, folder_bytes, free_bytes
from turnd.store.store import Store

ASIDE = "damaged-"
DRAFT = "replacement"

_PARTS = (f"{DATABASE}-wal", f"{DATABASE}-shm", DATABASE)
_SPARE_BYTES = 16 << 20


@contextmanager
def replacement(folder: Path, root: Path, aside: Path | None = None) -> Iterator[Store]:
    """Yields an empty store, which replaces the one in `folder` when the block ends.

    The old database moves to `aside`, or is deleted.
    """
    draft = folder / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with closing(Store.draft(draft, root)) as store:
            with store.transaction():
                yield store
            Label.of(store).save(folder)
            store.publish()
        if aside:
            aside.mkdir(mode=0o700)
            for name in _PARTS:
                with suppress(FileNotFoundError):
                    (folder / name).rename(aside / name)
        # The database itself is replaced in one step, so that a crash leaves the old or the new.
        for name in _PARTS[:-1]:
            (folder / name).unlink(missing_ok=True)
        (draft / DATABASE).rename(folder / DATABASE)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def new_aside(folder: Path) -> Path:
    return folder / f"{ASIDE}{time.time_ns()}"


def kept_aside(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{ASIDE}*"))


def salvage(folder: Path, new: Store) -> list[str]:
    """Adds every row that can be read to a baseline, and returns the tables of which some could not.

    The baseline stands in for lost rows of files. Those files must not seem new, or going back to an earlier
    turn would delete them. `repair` must follow.
    """
    assert new.folder
    link_packs(folder, new.folder)
    incomplete = []
    tables = new.db.execute(
        "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    (offset,) = new.db.execute("SELECT ifnull(max(id), 0) FROM contents").fetchone()
    with closing(DamagedDatabase(folder)) as old:
        for table, sql in tables.fetchall():
            columns = [row[1] for row in new.db.execute(f"PRAGMA table_info({table})")]
            old.whole = True
            rows = old.by_key(table, columns) if "WITHOUT ROWID" in sql else old.by_rowid(table, columns)
            for row in rows:
                with suppress(sqlite3.IntegrityError, TypeError, OverflowError):
                    if table == "contents":
                        _put(new, table, (row[0] + offset, *row[1:]))
                    elif table != "blobs":
                        _put(new, table, row)
                    elif row[0] not in new.blobs:
                        _put(new, table, (row[0], row[1] + offset, *row[2:]))
            incomplete += [] if old.whole else [table]
        keep_numbers(new, old.numbers())
    _name_stray_contents(new)
    _drop_garbled(new)
    new.db.execute("UPDATE files SET fingerprint = NULL")
    recount(new)
    return incomplete


@contextmanager
def afresh(folder: Path, root: Path) -> Iterator[Store]:
    """A `replacement` with only the old numbering, the watch, and the live sessions with their open turns."""
    label = Label.load(folder)
    with closing(DamagedDatabase(folder)) as old:
        numbers = old.numbers()
        stored = old.rows("SELECT value FROM meta WHERE key = ?", MetaKey.WATCHED)
        watched = bool(stored[0][0] if stored else label and label.watched)
        live = "SELECT number FROM sessions WHERE ended IS NULL"
        kept = {
            "sessions": old.rows(f"SELECT * FROM sessions WHERE number IN ({live})"),
            "subagents": old.rows(f"SELECT * FROM subagents WHERE session IN ({live})"),
            "turns": old.rows(
                f"SELECT * FROM turns WHERE outcome = '{Outcome.OPEN}' AND session IN ({live})"
            ),
        }
    for aside in kept_aside(folder):
        shutil.rmtree(aside)
    for name in (RESERVE, CLOCK):
        (folder / name).unlink(missing_ok=True)
    if free_bytes(folder) < folder_bytes(folder) + _SPARE_BYTES:
        for name in _PARTS:  # There is no room for both.
            (folder / name).unlink(missing_ok=True)
        remove_packs(folder)
        Label(str(root), watched, numbers).save(folder)
    with replacement(folder, root) as new:
        yield new
        for table, rows in kept.items():
            for row in rows:
                _put(new, table, row)
        _drop_garbled(new)
        keep_numbers(new, numbers)
        new.set_meta(MetaKey.WATCHED, watched)
        new.db.execute("UPDATE sessions SET name = NULL WHERE name_source = ?", (NameSource.PROMPT,))
        new.db.execute(
            "UPDATE subagents SET turn = NULL, task = NULL WHERE turn NOT IN (SELECT number FROM turns)"
        )
        for turn in new.turns.select():
            warnings = (*turn.warnings, "What it changed before `turnctl reset` is forgotten")
            new.turns.save(turn._replace(start=new.ledger.position(), warnings=warnings))
    remove_packs(folder)


def _put(store: Store, table: str, row: Row) -> None:
    store.db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _name_stray_contents(store: Store) -> None:
    """Recomputes the digest of each content that has lost its row in `blobs`.

    That works for all but deltas.
    """
    stray = store.db.execute("SELECT id FROM contents EXCEPT SELECT content FROM blobs").fetchall()
    for (number,) in stray:
        (data,) = store.db.execute("SELECT data FROM contents WHERE id = ?", (number,)).fetchone()
        with suppress(zstandard.ZstdError, MemoryError, OverflowError, TypeError):
            digest = digest_of(zstandard.decompress(data))
            store.db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, NULL, 0, 0)", (digest, number))
    # Drop rows that point at lost contents, whose ids new contents would reuse.
    store.db.execute("DELETE FROM blobs WHERE content NOT IN (SELECT id FROM contents)")


def _drop_garbled(store: Store) -> None:
    readers: list[tuple[str, str, Callable[[Any], object]]] = [
        ("changes", "id", store.ledger.get),
        ("turns", "number", store.turns.find),
        ("sessions", "number", store.sessions.find),
        ("files", "path", store.files.version),
    ]
    for table, column, read in readers:
        for (key,) in store.db.execute(f"SELECT {column} FROM {table}").fetchall():
            try:
                read(key)
            except GARBLED:
                store.db.execute(f"DELETE FROM {table} WHERE {column} = ?", (key,))
