"""A recording's terminal and hooks as a session's events, and what the session's steps make of them."""

import json
import math
from functools import cache

from tests.support.casts import cast_of, profile, unpacked
from tests.support.hooks import SHOP, as_delivered
from turnd.agents.events import ToolEnded, ToolStarted
from turnd.agents.hooks.adapters import ADAPTERS
from turnd.recording.timeline import ActivitySpan, credit_at
from turnd.turns.detector import Detector
from turnd.turns.records import CallRecord, SpanRecord, TurnRecord
from turnd.turns.replay import decisions
from turnd.turns.session_events import Heard, Seen, SessionEvent
from turnd.turns.standpoint import Standpoint
from turnd.turns.step import SessionState, step

# The older recordings date a write by when the lab noticed it, which is up to this much later.
_LAGS = [step / 100 for step in range(12)]


@cache
def seen_in(recording, agent):
    header, cast = cast_of(recording)
    decided = decisions(Detector(profile(agent), header.columns, header.rows, 0), cast)
    return [
        SessionEvent(f"seen {n}", event.time, Seen(event, when, reliable=True))
        for n, (when, event) in enumerate(decided)
    ]


@cache
def heard_in(recording, agent):
    lines = [json.loads(line) for line in unpacked(recording, "hooks.jsonl").splitlines()]
    lines.sort(key=lambda line: line["t"])
    adapter, payloads = ADAPTERS[agent](), as_delivered(agent, [line["payload"] for line in lines])
    told = [
        (line["t"], event) for line, one in zip(lines, payloads, strict=True) for event in adapter.read(one)
    ]
    return [SessionEvent(f"heard {n}", time, Heard(event)) for n, (time, event) in enumerate(told)]


def on_time(seen, heard):
    """The order in which a daemon that keeps up gets them."""
    return sorted([*seen, *heard], key=lambda event: getattr(event.what, "decided", event.time))


def shuffled(seen, heard, chance):
    """Each witness keeps its own order, and either may be as late as it likes."""
    queues, lean, events = [list(seen), list(heard)], chance.random(), []
    while queues[0] and queues[1]:
        events.append(queues[chance.random() < lean].pop(0))
    return events + queues[0] + queues[1]


class Replay:
    """Keeps only what the effects say, as the store does."""

    def __init__(self, events):
        self.records, self._edited, self._merged, state = {}, {}, {}, SessionState(Standpoint())
        for event in events:
            state, effects = step(state, event)
            for old in (effect.old for effect in effects if effect.old):
                assert self.records.pop((type(old), old.id)) == old
            self._merged |= {old.id: into for old, _, into in effects if into}
            self.records |= {(type(new), new.id): new for _, new, _ in effects if new}
            if isinstance(tool := getattr(event.what, "event", None), ToolStarted | ToolEnded):
                self._edited[tool.call.key] = [edit.path for edit in tool.call.edits]
        empty = [span.id for span in self.all(SpanRecord) if span.end <= span.start]  # They credit nothing.
        self.records = {
            key: one for key, one in self.records.items() if key[0] is not SpanRecord or key[1] not in empty
        }

    def all(self, kind):
        return [record for record in self.records.values() if isinstance(record, kind)]

    @property
    def turns(self):
        return sorted(self.all(TurnRecord), key=lambda turn: turn.started)

    def turn_of(self, path, moment):
        """The id of the turn that a write belongs to: by an edit tool's word, or else by its time."""
        for call in self.all(CallRecord):
            during = call.started <= moment <= (call.ended or math.inf)
            if during and f"{SHOP}/{path}" in self._edited[call.key]:
                return call.turn
        spans = [ActivitySpan(span.activity, f"s1.{span.agent}", *span[3:]) for span in self.all(SpanRecord)]
        return credit_at(spans, moment, path, [path]).turn

    def summary(self, writes):
        """Each turn's prompt, outcome and files."""
        owned = []
        for write in writes:
            owners = filter(None, (self.turn_of(write["path"], write["t"] - lag) for lag in _LAGS))
            owned.append((self._merged.get(owner := next(owners, None), owner), write["path"]))
        return [
            (turn.prompt, turn.outcome, sorted({path for owner, path in owned if owner == turn.id}))
            for turn in self.turns
        ]
