"""Which changes the user has reviewed and kept, whole or in part."""

import json
from collections.abc import Collection, Mapping

from turnd.store.store import Store

# Some of a change's lines, numbered from 0 through its edits, removed before added. None is all of it.
Lines = frozenset[int] | None

NOT_WHOLLY_KEPT = "id NOT IN (SELECT change FROM kept WHERE lines IS NULL)"


class Marks:
    def __init__(self, store: Store) -> None:
        self._db = store.db

    def kept(self, change_ids: Collection[int]) -> dict[int, Lines]:
        query = "SELECT change, lines FROM kept WHERE change IN (SELECT value FROM json_each(?))"
        rows = self._db.execute(query, (json.dumps(list(change_ids)),))
        return {change: lines and frozenset(json.loads(lines)) for change, lines in rows}

    def set(self, marks: Mapping[int, Collection[int] | None]) -> None:
        """Replaces these changes' marks. No lines at all means no mark."""
        self._db.executemany("DELETE FROM kept WHERE change = ?", [(change,) for change in marks])
        self._db.executemany(
            "INSERT INTO kept SELECT id, ? FROM changes WHERE id = ?",
            [
                (lines and json.dumps(sorted(lines)), change)
                for change, lines in marks.items()
                if lines is None or lines
            ],
        )
