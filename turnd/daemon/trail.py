"""A live session's notes for the `Follower`, which copies its turns to the other workspaces that it works
in."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from turnd.agents.events import ToolEnded, ToolStarted
from turnd.turns.records import CallRecord, SpanRecord, SubagentRecord, TurnRecord
from turnd.turns.step import Effect

EvidenceRecord = SpanRecord | CallRecord | SubagentRecord

_MOST_RECORDS = 500


class Footprint(NamedTuple):
    """A hook came from `folder`."""

    folder: str
    tool: ToolStarted | ToolEnded | None


class Trail:
    def __init__(self) -> None:
        self.changed = True  # Since the follower last looked.
        self.footprints: deque[Footprint] = deque(maxlen=_MOST_RECORDS)
        self._records: dict[tuple[type, str], EvidenceRecord] = {}

    def add(self, effects: Iterable[Effect]) -> None:
        self.changed = True
        for old, new, _ in effects:
            if old and not isinstance(old, TurnRecord):
                self._records.pop((type(old), old.id), None)
            if new and not isinstance(new, TurnRecord):
                self._records[type(new), new.id] = new
        if len(self._records) > 2 * _MOST_RECORDS:
            self._records = dict(list(self._records.items())[-_MOST_RECORDS:])

    def add_footprints(self, folder: str, tools: list[ToolStarted | ToolEnded]) -> None:
        self.changed = True
        self.footprints.extend([Footprint(folder, tool) for tool in tools] or [Footprint(folder, None)])

    def records(self, numbers: Mapping[str | None, int | None]) -> list[EvidenceRecord]:
        """The recent ones. Each names its turn by its number, which unlike its id never changes."""
        found = ((record, numbers.get(record.turn)) for record in self._records.values())
        return [record._replace(turn=str(number) if number else None) for record, number in found]
