"""A live session's notes for the `Follower`, which copies its turns to the other workspaces that it works
in."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from turnd.agents.events import ToolEnded, ToolStarted
from turnd.turns.records import CallRecord, SpanRecord, SubagentRecord, TurnRecord
from turnd.turns.step import Effect

EvidenceRecord = SpanRecord | CallRecord | SubagentRecord

_MOST_RECORDS = 500
_MOST_TURNS = 8  # The follower looks at fewer.


class Footprint(NamedTuple):
    """A hook came from `folder`."""

    folder: str
    tool: ToolStarted | ToolEnded | None


class Trail:
    def __init__(self) -> None:
        self.changed = True  # Since the follower last looked.
        self.footprints: deque[Footprint] = deque(maxlen=_MOST_RECORDS)
        self._records: dict[tuple[type, str], EvidenceRecord] = {}
        self._starts: deque[float] = deque(maxlen=_MOST_TURNS)

    def add(self, effects: Iterable[Effect]) -> None:
        self.changed = True
        for old, new, _ in effects:
            if old and not isinstance(old, TurnRecord):
                self._records.pop((type(old), old.id), None)
            if new and not isinstance(new, TurnRecord):
                self._records[type(new), new.id] = new
            elif new and not old:
                self._begin_turn(new.started)
        if len(self._records) > 2 * _MOST_RECORDS:
            self._records = dict(list(self._records.items())[-_MOST_RECORDS:])

    def _begin_turn(self, started: float) -> None:
        self._starts.append(started)
        if len(self._starts) == _MOST_TURNS:
            self._records = {key: one for key, one in self._records.items() if _end(one) >= self._starts[0]}

    def add_footprints(self, folder: str, tools: list[ToolStarted | ToolEnded]) -> None:
        self.changed = True
        self.footprints.extend([Footprint(folder, tool) for tool in tools] or [Footprint(folder, None)])

    def records(self, numbers: Mapping[str | None, int | None]) -> list[EvidenceRecord]:
        """The recent ones. Each names its turn by its number, which unlike its id never changes."""
        found = ((record, numbers.get(record.turn)) for record in self._records.values())
        return [record._replace(turn=str(number) if number else None) for record, number in found]


def _end(record: EvidenceRecord) -> float:
    if isinstance(record, CallRecord) and record.ended is not None:
        return record.ended
    return record.end if isinstance(record, SpanRecord) else math.inf
