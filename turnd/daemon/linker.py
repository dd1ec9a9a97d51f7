"""Stores the links of changes whose credits have settled, off the path on which an agent waits.

Until then every reader links those changes in memory, with the same result unless their authors change.
"""

import math
import time
from contextlib import closing

from turnd.daemon.recorder import Recorder
from turnd.model import Change
from turnd.store.store import Store

# Hooks that come late, or from the spool, may still give a change to another author.
SETTLING_SECONDS = 60
_BATCH = 500


class BackgroundLinker:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._done = 0  # Every change up to this position has been tried.
        self._due = math.inf

    def tend(self, position: int) -> float:
        """Links a batch if one is due, and returns when to come back. The caller holds no lock."""
        now = time.monotonic()
        if position > self._done and self._due == math.inf:
            self._due = now + SETTLING_SECONDS
        elif now >= self._due:
            more = self.link(time.time() - SETTLING_SECONDS)
            self._due = now if more else now + SETTLING_SECONDS if position > self._done else math.inf
        return self._due

    def link(self, before: float) -> bool:
        """Links a batch of the changes from before a time. Returns whether there may be more."""
        from turnd.store.links import Links
        from turnd.store.weaves import missing_links

        with closing(Store.open_for_reading(self._recorder.folder)) as reader:
            waiting = reader.ledger.among(Links(reader.db).unlinked(self._done, _BATCH))
            reach = waiting[-1].id if len(waiting) >= _BATCH else reader.ledger.position()
            settled = min(reach, _settled_up_to(reader, waiting, before))
            found = missing_links(reader, (change for change in waiting if change.id <= settled))
            links = {number: link for number, link in found.items() if number <= settled}
            seen = reader.ledger.among(links)
        if links:
            with self._recorder.writing() as (store, _, _):
                if store.ledger.among(links) != seen:  # They were assigned or forgotten meanwhile.
                    return True
                Links(store.db).add_missing(links)
        more, self._done = settled > self._done and len(waiting) >= _BATCH, max(self._done, settled)
        return more


def _settled_up_to(store: Store, waiting: list[Change], before: float) -> int:
    open_turns = {turn.number for turn in store.turns.open()}
    fresh = (c.id - 1 for c in waiting if before < c.time <= time.time() or c.credit.turn in open_turns)
    return min(fresh, default=store.ledger.position())
