"""Opening a store of an earlier format. The daemon migrates it, and a reader leaves it as it is."""

import sqlite3

from turnd.store.schema import ADDED_IN_FORMAT_2, FORMAT_VERSION


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """One transaction, so a crash or a full disk leaves the store in its old format, whole."""
    if format_of(db) == FORMAT_VERSION:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        if format_of(db) < FORMAT_VERSION:
            for statement in ADDED_IN_FORMAT_2:
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def add_stand_ins(db: sqlite3.Connection) -> None:
    """Gives a reader the tables that format 1 lacks. They are in memory, and vanish with the connection."""
    db.execute("PRAGMA temp_store = MEMORY")
    for statement in ADDED_IN_FORMAT_2:
        if not statement.startswith(("CREATE TRIGGER", "CREATE INDEX")):
            db.execute(statement.replace("TABLE ", "TABLE temp.", 1))


def drop_stand_ins(db: sqlite3.Connection) -> None:
    for (table,) in db.execute("SELECT name FROM sqlite_temp_master WHERE type = 'table'").fetchall():
        db.execute(f"DROP TABLE IF EXISTS temp.{table}")
