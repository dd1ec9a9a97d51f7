"""Which changes the user has reviewed and kept, whole or in part."""

import json
from collections.abc import Collection

from turnd.store.store import Store
from turnd.weave.atoms import Atoms, Marks, packed, unpacked
from turnd.weave.cells import NoNewline
from turnd.weave.replay import Weave

NOT_WHOLLY_KEPT = "id NOT IN (SELECT change FROM kept WHERE lines IS NULL)"


class KeptMarks:
    def __init__(self, store: Store) -> None:
        self._db = store.db

    def wholly_kept(self, change_ids: Collection[int]) -> dict[int, bool]:
        """Those of these changes that have a mark, each with whether it is on all of the change."""
        return {change: text is None for change, text in self.stored(change_ids)}

    def atoms(self, weave: Weave) -> Atoms:
        """What is kept of a file's changes."""
        marks = {}
        for change, text in self.stored(weave.changes):
            items = text and json.loads(text)
            if items and isinstance(items[0], int):
                items = _format_1_atoms(weave, change, frozenset(items))
            marks[change] = unpacked(items)
        return weave.expand(marks)

    def set(self, marks: Marks) -> None:
        """Replaces these changes' marks. An empty set of atoms removes the mark."""
        self._db.executemany("DELETE FROM kept WHERE change = ?", [(change,) for change in marks])
        self._db.executemany(
            "INSERT INTO kept SELECT id, ? FROM changes WHERE id = ?",
            [
                (some and json.dumps(packed(some)), change)
                for change, some in marks.items()
                if some is None or some
            ],
        )

    def stored(self, change_ids: Collection[int]) -> list[tuple[int, str | None]]:
        """The marks of these changes, as the table holds them."""
        query = "SELECT change, lines FROM kept WHERE change IN (SELECT value FROM json_each(?))"
        return self._db.execute(query, (json.dumps(list(change_ids)),)).fetchall()


def _format_1_atoms(weave: Weave, change: int, numbers: Collection[int]) -> list[list[int] | str] | None:
    """Format 1 numbered a change's lines through its edits, removed before added, and then its line ends."""
    lines = [line for edit in weave.edits[change] for line in edit.lines]
    ends = [cell for cell in weave.facets(change).values() if isinstance(cell, NoNewline)]
    return packed(frozenset(weave.atom(x, change).n for n, x in enumerate([*lines, *ends]) if n in numbers))
