"""The quick questions that `turnctl doctor` asks of a store. `check` is the thorough one."""

import sqlite3
from contextlib import closing

from turnd.model import Session
from turnd.store.check import fault_of
from turnd.store.store import Store

OLDEST_SQLITE = (3, 24)  # For ON CONFLICT DO UPDATE.


def sqlite_has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT value FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True


def check_structure(store: Store) -> None:
    (verdict,) = store.db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise fault_of(sqlite3.DatabaseError(verdict))


def turn_count(store: Store) -> int:
    return int(store.db.execute("SELECT count(*) FROM turns").fetchone()[0])


def latest_change_time(store: Store) -> float | None:
    latest: float | None = store.db.execute("SELECT max(time) FROM changes").fetchone()[0]
    return latest


def sessions_with_notices(store: Store) -> list[Session]:
    return store.sessions.select("notice NOT NULL")
