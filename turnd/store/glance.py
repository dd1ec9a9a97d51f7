"""The few rows that `status --short` needs, read without the imports of a `Store`."""

import sqlite3

from turnd.store.schema import FORMAT_VERSION

SessionRow = tuple[str, str, int | None, int | None]  # Its agent, state, process and open turn.
TurnRow = tuple[int, bool]  # Its number, and whether it has warnings.


def open_to_glance(database: str) -> sqlite3.Connection | None:
    """None unless the database has exactly the current format."""
    address = database.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    db = sqlite3.connect(f"file://{address}?mode=ro", uri=True, isolation_level=None)
    db.execute("BEGIN")
    return db if db.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION else None


def unended_sessions(db: sqlite3.Connection) -> list[SessionRow]:
    open_turn = "SELECT max(number) FROM turns WHERE outcome = 'open' AND session = sessions.number"
    query = f"SELECT agent, state, pid, ({open_turn}) FROM sessions WHERE ended IS NULL ORDER BY number"
    return db.execute(query).fetchall()


def latest_turn(db: sqlite3.Connection) -> TurnRow | None:
    row = db.execute("SELECT number, warnings != '[]' FROM turns ORDER BY number DESC LIMIT 1").fetchone()
    return (row[0], bool(row[1])) if row else None
