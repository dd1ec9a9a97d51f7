"""Turns' states as they were last worked out, since that takes weaves and runs of git.

Any reader may write the file, and it may be deleted at any time. It holds numbers and commits' ids, no text.
"""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from turnd.store.store import Store

STATE_CACHE = "turn-states.json"
_MOST_TURNS = 2000


class StateCache:
    def __init__(self, store: Store, git_stamp: object) -> None:
        """An entry is valid while `git_stamp` and the history of its turn's files stay the same."""
        self._store = store
        self._git_stamp = git_stamp
        self._entries: dict[str, Any] = {}
        self._keys: dict[int, int] = {}
        with suppress(OSError, ValueError, TypeError):
            self._entries = (
                dict(json.loads((store.folder / STATE_CACHE).read_bytes())) if store.folder else {}
            )

    def find(self, turn: int) -> tuple[list[str], list[str]] | None:
        match self._entries.get(str(turn)):
            case [key, [*parts], [*commits]] if key == self._key(turn):
                return parts, commits
        return None

    def save(self, states: Mapping[int, tuple[object, object]]) -> None:
        if not (self._store.folder and states):
            return
        self._entries |= {str(turn): [self._key(turn), *state] for turn, state in states.items()}
        latest = sorted(self._entries, key=lambda turn: (len(turn), turn))[-_MOST_TURNS:]
        draft = self._store.folder / f".{STATE_CACHE}-{os.getpid()}"
        with suppress(OSError):
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                    json.dump({turn: self._entries[turn] for turn in latest}, file)
                draft.replace(self._store.folder / STATE_CACHE)
            finally:
                draft.unlink(missing_ok=True)

    def _key(self, turn: int) -> int:
        if turn not in self._keys:
            query = """SELECT count(partner), count(*), max(id), total(id * turn),
                total(id * unicode(author)), total(id * length(candidates)),
                group_concat(kept.change || ifnull(lines, ''))
                FROM changes LEFT JOIN kept ON kept.change = id
                WHERE path IN (SELECT path FROM changes WHERE turn = ?)"""
            facts = self._store.db.execute(query, (turn,)).fetchone()
            # A file that was renamed has a history under other paths too.
            everything = "SELECT count(*), max(change), total(length(lines)) FROM kept"
            wider = facts[0] and (
                self._store.ledger.position(),
                self._store.db.execute(everything).fetchone(),
            )
            self._keys[turn] = zlib.crc32(repr((self._git_stamp, facts, wider)).encode())
        return self._keys[turn]
