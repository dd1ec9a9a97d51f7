"""Turns for a watched workspace: runs of changes closed by a quiet window, with no author claimed."""

import time

from turnd.model import Credit, Evidence, Outcome, Turn, TurnKind
from turnd.store.store import Store


class Bursts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._open = next((turn.number for turn in store.turns.open() if turn.kind is TurnKind.BURST), None)
        self.last_change = time.monotonic() if self._open else None

    def gather(self, credit: Credit) -> Credit:
        """Puts a change that has no author into the open burst."""
        if credit.evidence is not Evidence.NONE:
            return credit
        if self._open is None:
            start = self._store.ledger.position()
            turn = Turn(0, None, TurnKind.BURST, None, Outcome.OPEN, time.time(), start)
            self._open = self._store.turns.save(turn).number
        self.last_change = time.monotonic()
        return credit._replace(turn=self._open)

    def close(self) -> None:
        turn = self._store.turns.find(self._open) if self._open else None
        self._open = self.last_change = None
        if turn is None:
            return
        if changes := self._store.ledger.of_turn(turn.number):
            ended = turn._replace(outcome=Outcome.COMPLETED, ended=changes[-1].time, end=changes[-1].id)
            self._store.turns.save(ended)
        else:  # All of the burst's changes proved to be git's.
            self._store.turns.delete(turn.number)
