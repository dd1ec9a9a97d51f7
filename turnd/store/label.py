"""A copy of what must survive a damaged database: which workspace it belongs to, and the highest numbers that
it gave out."""

import json
import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

from turnd.errors import DamagedStore
from turnd.locations import DATABASE, LABEL
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.workspace import Workspace


class Label(NamedTuple):
    root: str
    watched: bool
    numbers: dict[str, int]  # The highest turn, session and operation so far, by table.

    @classmethod
    def of(cls, store: Store) -> Self:
        numbers = dict(store.db.execute("SELECT name, seq FROM sqlite_sequence WHERE name != 'changes'"))
        return cls(str(store.root), bool(store.meta(MetaKey.WATCHED)), numbers)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((folder / LABEL).read_bytes()))
        return None

    def save(self, folder: Path) -> None:
        """Not synced, since it is saved with every turn and is only a second copy."""
        draft = folder / f"{LABEL}.new"
        with suppress(OSError):
            try:
                draft.write_text(json.dumps(self._asdict()))
                os.replace(draft, folder / LABEL)
            finally:
                draft.unlink(missing_ok=True)


def has_lost_its_database(folder: Path) -> bool:
    """Whether turns were recorded in a folder that now has no database."""
    return not Store.exists(folder) and bool((label := Label.load(folder)) and label.numbers)


def missing_database(folder: Path) -> DamagedStore:
    return DamagedStore(
        f"This workspace's history is missing: {folder / DATABASE} has been deleted",
        "Put it back from a backup, or begin a new history with `turnctl check --repair`.",
    )


def keep_numbers(store: Store, numbers: Mapping[str, int]) -> None:
    """Makes a new database go on from the numbers that an earlier one gave out."""
    for table, highest in numbers.items():
        used = store.db.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
        store.db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        store.db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, max(highest, *used or [0])))


def continue_numbers(store: Store) -> None:
    """Makes a new store continue the numbering of the database that its folder has lost."""
    if store.folder and (label := Label.load(store.folder)):
        keep_numbers(store, label.numbers)


def workspace_in(store: Store) -> Workspace:
    git_dir = store.meta(MetaKey.GIT_DIR)
    return Workspace(store.root, Path(os.fsdecode(git_dir)) if git_dir else None)


def workspace_of(folder: Path) -> Workspace | None:
    """Whose store this is, if that can be told."""
    try:
        with closing(Store.open_for_reading(folder)) as store:
            return workspace_in(store)
    except (sqlite3.DatabaseError, DamagedStore, TypeError):
        label = Label.load(folder)
        return Workspace(Path(label.root)) if label else None
