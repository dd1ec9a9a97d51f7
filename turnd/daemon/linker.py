"""Stores the links of changes whose credits are final. It runs in the background, so no agent waits for it.

Until then every reader links those changes in memory, with the same result unless their authors change.
"""

import math
import time
from contextlib import closing

from turnd.daemon.recorder import Recorder
from turnd.store.store import Store

# A late hook or git's reflog may still give a change to another author.
_SETTLING_SECONDS = 3
# Linking replays each file's whole history, so wait until several changes can be linked at once.
_GATHERING_SECONDS, _ENOUGH = 60, 100
_BATCH = 500


class BackgroundLinker:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._done = 0  # Every change up to this position has been tried.
        self._gathering_since = math.inf
        self._not_before = 0.0

    def tend(self, position: int, ends_in_operation: bool) -> float:
        """Links a batch if one is due, and returns when to come back. The caller holds no lock.

        An undo is linked without waiting, since until then it costs each reader a pass over the whole file.
        """
        now = time.monotonic()
        self._done = min(self._done, position)  # `reset` numbers the changes afresh.
        if position == self._done:
            self._gathering_since = math.inf
            return math.inf
        self._gathering_since = min(self._gathering_since, now)
        due = self._gathering_since + _GATHERING_SECONDS
        if ends_in_operation:
            due = now
        elif position - self._done >= _ENOUGH:
            due = min(due, self._recorder.last_request + _SETTLING_SECONDS)
        if now < (due := max(due, self._not_before)):
            return due
        more = self.link(time.time() - _SETTLING_SECONDS)
        if not more:
            self._gathering_since = now
            self._not_before = now + (_SETTLING_SECONDS if position > self._done else 0)
        return now

    def link(self, before: float) -> bool:
        """Links a batch of the changes from before a time. Returns whether there may be more."""
        from turnd.store.links import Links
        from turnd.store.weaves import missing_links

        with closing(Store.open_for_reading(self._recorder.folder)) as reader:
            settled = Links(reader.db).settled_position(self._done, before)
            waiting = [
                number for number in Links(reader.db).unlinked(self._done, _BATCH) if number <= settled
            ]
            found = missing_links(reader, reader.ledger.among(waiting))
            links = {number: link for number, link in found.items() if number <= settled}
            seen = reader.ledger.among(links)
        if links:
            with self._recorder.writing() as (store, _, _):
                if store.ledger.among(links) != seen:  # They were assigned or forgotten meanwhile.
                    return True
                Links(store.db).add_missing(links)
        more = len(waiting) >= _BATCH and waiting[-1] > self._done
        self._done = waiting[-1] if more else max(self._done, settled)
        return more
