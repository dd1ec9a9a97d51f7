"""SQLite's failures, in words that name the cause and the remedy."""

import sqlite3

from turnd.errors import DamagedStore, StoreFault


def explain(error: sqlite3.DatabaseError) -> StoreFault:
    """Raises `error` again if it is a bug in turnd rather than a fault of the store."""
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return StoreFault(
                "The disk that holds turnd's history is full", "Free some space, or run `turnctl gc`."
            )
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return StoreFault(
                f"turnd's history is read-only or cannot be opened ({error})",
                "`turnctl doctor` shows where it is; check that folder's permissions and its disk.",
            )
        case sqlite3.SQLITE_IOERR:
            return StoreFault(
                f"The disk that holds turnd's history is full or failing ({error})", "Run `turnctl doctor`."
            )
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return DamagedStore(f"The database of this workspace's history is damaged ({error})")
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return StoreFault("Another program holds turnd's history locked", "Close it, and try again.")
    raise error
