"""The turns that added or removed some text, as `git log -S` finds commits."""

from collections.abc import Sequence
from functools import lru_cache

from turnd.model import Version
from turnd.store.lineage import Lineage
from turnd.store.store import Store


class Pickaxe:
    def __init__(self, store: Store, text: str) -> None:
        self._store = store
        self._text = text.encode(errors="surrogateescape")
        self._count = lru_cache(4096)(self._count_in)  # One change's new version is the next one's old.

    def finds(self, turn: int, paths: Sequence[str]) -> bool:
        """Whether the turn changed how often the text occurs in some file."""
        lineage = self._store.cached(Lineage)
        for changes in lineage.by_file(lineage.select_at("turn = ?", [turn], paths)):
            known = [change for change in changes if change.before.known and change.after.known]
            if sum(self._count(change.after) - self._count(change.before) for change in known):
                return True
        return False

    def _count_in(self, version: Version) -> int:
        content = self._store.ledger.content(version)
        return content.replace(b"\r\n", b"\n").count(self._text)
