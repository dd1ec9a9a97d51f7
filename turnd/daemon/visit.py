"""A session's work in a workspace other than the one that it was started in.

That workspace gets a session of its own for the visitor, a turn for each turn that changes something there,
and the part of the evidence that concerns it. It then credits its changes as it would anyone's.
"""

import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turnd.agents.events import ToolCall, ToolEnded, ToolStarted
from turnd.daemon.abandoning import store_alone
from turnd.daemon.effects import EffectWriter
from turnd.daemon.places import Place
from turnd.daemon.recorder import Recorder, Recording
from turnd.daemon.trail import EvidenceRecord
from turnd.model import Outcome, Session, State, Turn
from turnd.recording.not_recorded import IgnoredAction, ignored_reason
from turnd.recording.timeline import Activity
from turnd.store.from_disk import FINE_TICK
from turnd.store.reach import Reach, visitor_key
from turnd.store.store import Store
from turnd.turns.records import CallRecord, SpanRecord, SubagentRecord
from turnd.turns.step import Effect

Tool = ToolStarted | ToolEnded

_HOOK_SECONDS = 1.5


@dataclass
class Progress:
    """Where a session stands in its home workspace."""

    row: Session
    turns: Mapping[int, Turn]  # The recent ones that still exist.
    records: Sequence[EvidenceRecord]
    pids: set[int] = field(default_factory=set)  # Its processes, when they were last looked for.

    def call_of(self, key: str) -> CallRecord | None:
        calls = (one for one in reversed(self.records) if isinstance(one, CallRecord))
        return next((call for call in calls if call.key == key), None)


class Visit:
    def __init__(self, place: Place, home_store: Path, session: int) -> None:
        self.place = place
        self.calls: dict[str, None] = {}  # The keys of the tool calls that concern this place.
        # By home turn: the monotonic time from which timing alone credits it here.
        self.since: dict[int, float] = {}
        self.numbers: dict[int, int] = {}  # The number here of each home turn.
        self._key = visitor_key(home_store.name, session)
        self._recording: Recording | None = None
        self._writer: EffectWriter | None = None
        self._sent: dict[tuple[type, str], EvidenceRecord] = {}
        self._sent_turns: dict[int, Turn] = {}
        self._starts: dict[str, float] = {}  # Of the open spans, as they were placed here.
        self._captured = -math.inf  # The time of the capture before this update's.

    def is_behind(self, progress: Progress) -> bool:
        records = self._concerning(progress)
        turns = self._turns_of(records, progress)
        return bool(progress.row.ended) or records != self._sent or turns != self._sent_turns

    def update(self, recorder: Recorder, progress: Progress, tools: Sequence[Tool]) -> None:
        """`tools` are the events of its calls since the last update."""
        with recorder.writing() as recording:
            store, capturer, sessions = recording
            if recording is not self._recording:
                self._arrive(recorder, recording, progress.row)
            writer, row = self._writer, progress.row
            assert writer
            member = sessions.admit(self._key, row.agent, hooked=row.hooked, pid=row.pid, state=row.state)
            member.session.rename(row.name or "", row.name_source)
            member.heard = time.monotonic()
            self._captured = capturer.moment
            capturer.capture(path for tool in tools for path in writer.edits_of(tool.call))
            records = self._concerning(progress)
            turns = self._turns_of(records, progress)
            for turn in turns.values():
                if turn.number not in self.numbers and turn != self._sent_turns.get(turn.number):
                    begun = turn._replace(number=0, session=member.row.number, start=store.ledger.position())
                    begun = begun._replace(outcome=Outcome.OPEN, end=None, prompt=None, warnings=())
                    self.numbers[turn.number] = store.turns.save(begun).number
            writer.numbers = {str(home): here for home, here in self.numbers.items()}
            self._send(records, recording, progress, tools)
            changed = [n for n in self.numbers if n not in turns or turns[n] != self._sent_turns.get(n)]
            if any(n not in turns or turns[n].ended for n in changed):
                capturer.capture_boundary()
            for number in changed:
                capturer.note_branch(self.numbers[number])
                self._copy_turn(store, number, turns.get(number), recorder.config.recording.prompts)
            self._sent_turns = turns
            if row.ended:
                sessions.dismiss(member)

    def abandon(self, recorder: Recorder, progress: Progress) -> None:
        """The folder is gone, so nothing can be recorded, but what has ended must not stay open."""
        self._sent = self._concerning(progress)
        self._sent_turns = self._turns_of(self._sent, progress)
        if not Store.exists(self.place.store):
            return
        with store_alone(recorder) as store:
            for number in list(self.numbers):
                self._copy_turn(store, number, progress.turns.get(number), recorder.config.recording.prompts)
            for row in store.sessions.select("key = ? AND ended IS NULL", [self._key]):
                store.sessions.save(row._replace(ended=time.time(), state=State.IDLE))

    def _arrive(self, recorder: Recorder, recording: Recording, row: Session) -> None:
        """Adds the visitor's session.

        This also runs after the recorder was reopened, which restores the visitor as if it were a local
        session.
        """
        store, capturer, sessions = recording
        if restored := sessions.find(lambda one: one.key == self._key):
            sessions.dismiss(restored)
        number = sessions.admit(self._key, row.agent).row.number
        self._writer = EffectWriter(number, store, capturer, lambda: recorder.config.recording.prompts)
        self._recording, self._sent, self._sent_turns = recording, {}, {}

    def _concerning(self, progress: Progress) -> dict[tuple[type, str], EvidenceRecord]:
        calls = [one for one in progress.records if isinstance(one, CallRecord) and one.key in self.calls]
        names = {call.id for call in calls} | {f"background {key}" for key in self.calls}
        spans = []
        for span in (one for one in progress.records if isinstance(one, SpanRecord)):
            since = self.since.get(int(span.turn or 0), math.inf)
            if span.id in names or (span.activity is Activity.SUSPENDED and self.since):
                spans.append(span)
            elif span.tool is None and span.end > since:
                spans.append(span._replace(start=max(span.start, since)))
        agents = {one.agent: one.turn for one in calls} | {one.agent: one.turn for one in spans}
        known = {one.key: one for one in progress.records if isinstance(one, SubagentRecord)}
        subagents = [known.get(key) or SubagentRecord(key, key, turn) for key, turn in agents.items() if key]
        found: list[EvidenceRecord] = [*subagents, *spans, *calls]
        return {(type(record), record.id): record for record in found}

    def _turns_of(
        self, records: Mapping[tuple[type, str], EvidenceRecord], progress: Progress
    ) -> dict[int, Turn]:
        numbers = {int(record.turn) for record in records.values() if record.turn} | self.numbers.keys()
        return {number: progress.turns[number] for number in sorted(numbers) if number in progress.turns}

    def _send(
        self,
        records: dict[tuple[type, str], EvidenceRecord],
        recording: Recording,
        progress: Progress,
        tools: Sequence[Tool],
    ) -> None:
        assert self._writer
        # An agent that the visitor started here under a wrapper reports its own turns.
        hosted = [
            one.joined for one in recording.sessions if one.row.wrapped and one.row.pid in progress.pids
        ]
        effects = []
        for name, record in records.items():
            if isinstance(record, SpanRecord) and (hosted or record != self._sent.get(name)):
                span = self._placed(record, recording.capturer.moment, tools)
                effects.append(Effect(None, span._replace(end=min([span.end, *hosted]))))
                if hosted:
                    self.since.pop(int(record.turn or 0), None)
            elif record != self._sent.get(name):
                effects.append(Effect(None, record))
        gone = (old for name, old in self._sent.items() if name not in records)
        effects += [
            Effect(old, None)
            for old in gone
            if isinstance(old, SpanRecord) and old.end == math.inf and self.calls
        ]
        ending = {tool.call.key: tool for tool in tools}
        own = [e for e in effects if isinstance(e.new, CallRecord) and e.new.key in ending]
        self._writer.write([effect for effect in effects if effect not in own])
        for effect in own:
            assert isinstance(effect.new, CallRecord)
            self._writer.write([effect], ending[effect.new.key])
        for tool in tools:
            call = progress.call_of(tool.call.key)
            number = call and self.numbers.get(int(call.turn or 0))
            if isinstance(tool, ToolEnded) and not tool.failed and number:
                name_ignored_edits(recording.store, number, tool.call, self.place.root)
        self._sent = records

    def _placed(self, span: SpanRecord, now: float, tools: Sequence[Tool]) -> SpanRecord:
        """Fits a span between this workspace's own captures, since files' times are too coarse to rely on."""
        start, end = self._starts.pop(span.id, None), span.end
        if end < math.inf:
            # What was written during the last capture is dated just after it.
            overlapped = end if start is None else math.nextafter(self._captured, math.inf)
            end = max(min(end + FINE_TICK, max(end, now)), overlapped)
        elif start is None and any(isinstance(tool, ToolStarted) for tool in tools):
            start = now if span.tool and now - span.start < _HOOK_SECONDS else None  # Its hook still waits.
        start = span.start if start is None else max(start, span.start)
        if end == math.inf:
            self._starts[span.id] = start
        return span._replace(start=start, end=end)

    def _copy_turn(self, store: Store, number: int, home: Turn | None, keeps_prompts: bool) -> None:
        """`home` is None for a turn that has been merged into another or cancelled."""
        turn = store.turns.find(self.numbers[number])
        if turn is None:
            del self.numbers[number]
            return
        if home:
            turn = turn._replace(outcome=home.outcome, started=home.started, ended=home.ended)
            if keeps_prompts:
                turn = turn._replace(prompt=home.prompt, dialogs=home.dialogs)
        elif turn.outcome is Outcome.OPEN:
            turn = turn._replace(outcome=Outcome.COMPLETED, ended=time.time())
        is_open = turn.outcome is Outcome.OPEN
        if is_open or store.ledger.of_turn(turn.number) or Reach(store).not_recorded(turn.number):
            end = store.ledger.position() if turn.end is None else turn.end
            store.turns.save(turn._replace(end=None if is_open else end))
            if not is_open:
                store.turns.ask_for_audit(turn.number)
        else:  # The agent only looked.
            store.turns.delete(turn.number)
            del self.numbers[number]
            if self._recording and self._recording.store is store:
                self._recording.sessions.move_turn(turn.number, None)
        if home is None:
            self.numbers.pop(number, None)


def name_ignored_edits(store: Store, turn: int, call: ToolCall, root: Path) -> None:
    """Notes the files that a tool has written below `root`, and that lie outside the file set."""
    known = dict(Reach(store).not_recorded(turn))
    for edit in call.edits:
        place = Path(os.path.realpath(edit.path)) if "\0" not in edit.path else root
        if place != root and place.is_relative_to(root):
            path = place.relative_to(root).as_posix()
            if path not in known and store.files.is_ignored(path):
                reason = ignored_reason(IgnoredAction.DELETED if edit.deletes else IgnoredAction.CHANGED)
                Reach(store).add_not_recorded(turn, {path: reason})
