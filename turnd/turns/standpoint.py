"""A session's state after some events, and the updates that terminal, hook and user events all use.

It keeps only the records that a later event could alter.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from turnd.model import Approval, Outcome, TurnKind
from turnd.recording.timeline import Activity
from turnd.turns.records import CallRecord, DialogRecord, Record, SpanRecord, SubagentRecord, TurnRecord

_LONGEST_PROMPT = 100_000
_MOST_DIALOGS = 1000
_MOST_SUBAGENTS = 256
# Few agents tell when a background command ends, and a server never does.
_LINGER_SECONDS = 600
# The terminal and the hooks may each miss the real outcome. Hooks report a failed request as an answer, and a
# refusal as Esc.
_BETTER_OUTCOMES = {
    Outcome.COMPLETED: (Outcome.ERROR, Outcome.INTERRUPTED, Outcome.DENIED),
    Outcome.INTERRUPTED: (Outcome.DENIED,),
}


@dataclass
class Standpoint:
    event: str = ""  # The id and the time of the event being applied.
    now: float = 0.0
    retracted: str | None = None  # A turn that this event has shown to be part of the one before.
    turns: list[TurnRecord] = field(default_factory=list)  # The latest two, oldest first.
    spans: dict[str, SpanRecord] = field(default_factory=dict)
    calls: dict[str, CallRecord] = field(default_factory=dict)
    subagents: dict[str, SubagentRecord] = field(default_factory=dict)  # By key.
    hooked: bool = False
    manual: bool = False  # Detection is switched off.
    reliable: bool = False
    shows_work: bool = False  # By the terminal's account, a turn is under way.
    question: str | None = None  # The terminal's last dialog, if it was about a change.
    guests: tuple[str, ...] = ()
    # The turn that a guest agent cut off, though the terminal still shows it as open.
    displaced: TurnRecord | None = None

    def at(self, event: str, now: float) -> Self:
        """A copy for the next event to alter."""
        return replace(
            self,
            event=event,
            now=now,
            retracted=None,
            turns=self.turns[-2:],
            spans={name: span for name, span in self.spans.items() if span.end > self.now},
            calls={name: call for name, call in self.calls.items() if call.ended is None},
            subagents=dict(self.subagents),
        )

    def update(self, records: dict[tuple[type, str | None], Record]) -> None:
        """Brings a collection of records, by their kinds and ids, up to this point."""
        records.pop((TurnRecord, self.retracted), None)
        held: list[Record] = [
            *self.turns,
            *self.subagents.values(),
            *self.spans.values(),
            *self.calls.values(),
        ]
        for record in held:
            records[type(record), record.id] = record

    # Turns.

    @property
    def latest(self) -> TurnRecord | None:
        return self.turns[-1] if self.turns else None

    @property
    def previous(self) -> TurnRecord | None:
        return self.turns[-2] if len(self.turns) > 1 else None

    @property
    def open_turn(self) -> TurnRecord | None:
        return self.turns[-1] if self.turns and self.turns[-1].is_open else None

    @property
    def detecting(self) -> bool:
        turn = self.open_turn
        return not self.manual and not (turn and turn.kind is TurnKind.MANUAL)

    def alter(self, turn: TurnRecord, **fields: Any) -> TurnRecord:
        place = [one.id for one in self.turns].index(turn.id)
        self.turns[place] = self.turns[place]._replace(**fields)
        return self.turns[place]

    def begin(self, prompt: str | None, kind: TurnKind, started: float, **fields: Any) -> None:
        if turn := self.open_turn:
            self.finish(turn.stopped or (Outcome.DENIED if self.in_dialog else Outcome.COMPLETED))
        self.pause(self.now)
        started = max(started, self.latest.ended or started) if self.latest else started
        self.turns.append(
            TurnRecord(self.event, kind, prompt and prompt[:_LONGEST_PROMPT], started, **fields)
        )
        self.proceed(started)

    def set_prompt(self, turn: TurnRecord, text: str | None, joins: bool = False) -> None:
        if text:
            whole = f"{turn.prompt}\n\n{text}" if joins and turn.prompt else text
            self.alter(turn, prompt=whole[:_LONGEST_PROMPT])

    def resume(self, since: float) -> TurnRecord:
        """Work goes on with no new prompt."""
        turn = self.latest
        if turn is None or turn.kind is TurnKind.MANUAL:
            self.begin(None, TurnKind.DETECTED, since)
        else:
            self.pause(self.now if self.hooked else since)
            self.alter(turn, outcome=Outcome.OPEN, ended=None, stopped=None)
            self.proceed(since)
        return self.turns[-1]

    def stop(self, outcome: Outcome, ended: float, until: float) -> None:
        """The agent has handed the prompt back. The turn ends once its subagents have."""
        turn = self.open_turn
        if turn and outcome is Outcome.COMPLETED and self.subagents_work:
            self.end_calls(None, until)
            self.alter(turn, stopped=outcome)
        else:
            self.finish(outcome, ended, until)

    def finish(self, outcome: Outcome, ended: float | None = None, until: float | None = None) -> None:
        """Changes up to the time `until` are still the turn's."""
        until = self.now if until is None else until
        self.pause(until)
        self.end_calls(None, until)
        for key in [key for key, subagent in self.subagents.items() if subagent.working]:
            self.subagents[key] = self.subagents[key]._replace(working=False)
        if turn := self.open_turn:
            self.alter(turn, outcome=outcome, ended=max(turn.started, self.now if ended is None else ended))

    def correct_outcome(self, turn: TurnRecord, outcome: Outcome) -> None:
        if outcome in _BETTER_OUTCOMES.get(turn.outcome, ()):
            self.alter(turn, outcome=outcome)

    def repoint(self, old: str, new: str | None) -> None:
        """Moves everything that is under way in the turn `old` to the turn `new`, or to no turn."""
        self.spans |= {name: one._replace(turn=new) for name, one in self.spans.items() if one.turn == old}
        self.calls |= {name: one._replace(turn=new) for name, one in self.calls.items() if one.turn == old}
        self.subagents |= {
            key: one._replace(turn=new) for key, one in self.subagents.items() if one.turn == old
        }

    # Spans.

    def add_span(self, activity: Activity, start: float, **fields: Any) -> None:
        """A span of the session's own agent, in its latest turn."""
        name = f"{self.event} {activity.name}"
        turn = self.latest.id if self.latest and activity is not Activity.SUSPENDED else None
        self.spans[name] = SpanRecord(name, activity, None, turn, start, **fields)

    def close_spans(self, until: float, *activities: Activity) -> None:
        """Ends the open spans at `until`, except those of commands, which end with their calls."""
        for name, span in self.spans.items():
            if span.activity in activities and span.end > until and name not in self.calls:
                self.spans[name] = span._replace(end=until)

    @property
    def is_timed(self) -> bool:
        """Whether changes are credited to the session by their timing alone."""
        return any(span.activity is Activity.WORKING and span.end == math.inf for span in self.spans.values())

    def proceed(self, since: float, question: str | None = None) -> None:
        """Credits changes from `since` on to the open turn by timing, unless hooks give better evidence."""
        turn = self.open_turn
        manual = turn is not None and turn.kind is TurnKind.MANUAL
        if turn and not self.is_timed and (manual or not self.hooked):
            # We can say "not asked" only if a profile would have seen the agent ask.
            approval = Approval.AUTO if self.reliable and not manual else Approval.UNKNOWN
            self.add_span(Activity.WORKING, since, approval=approval, question=question, manual=manual)

    def pause(self, until: float) -> None:
        self.close_spans(until, Activity.WORKING, Activity.NAMED, Activity.POSSIBLE)

    # Tool calls and subagents.

    def open_calls(self) -> list[CallRecord]:
        return [call for call in self.calls.values() if call.ended is None]

    @property
    def in_dialog(self) -> bool:
        return any(call.waiting and not call.dismissed for call in self.open_calls())

    @property
    def in_call(self) -> bool:
        """Whether hooks know that the agent itself has not handed the prompt back."""
        return any(call.agent is None and not call.dismissed for call in self.open_calls())

    @property
    def runs_command(self) -> bool:
        return any(call.runs_command and not call.waiting for call in self.open_calls())

    @property
    def subagents_work(self) -> bool:
        return any(subagent.working for subagent in self.subagents.values())

    def run_command(self, call: CallRecord, activity: Activity, start: float, name: str = "") -> None:
        name = name or call.id
        self.spans[name] = SpanRecord(
            name,
            activity,
            call.agent,
            call.turn,
            start,
            approval=call.approval,
            tool=call.tool,
            names=call.names,
        )

    def end_call(self, call: CallRecord, until: float) -> None:
        self.calls[call.id] = self.calls[call.id]._replace(ended=until)
        if span := self.spans.get(call.id):
            self.spans[call.id] = span._replace(end=min(span.end, until))

    def end_calls(self, agent: str | None, until: float) -> None:
        """Closes an agent's calls that never reported back, and sets a time limit on its background
        commands."""
        for call in self.open_calls():
            if call.agent == agent:
                self.end_call(call, until)
        for name, span in self.spans.items():
            if span.activity is Activity.BACKGROUND and span.agent == agent:
                self.spans[name] = span._replace(end=min(span.end, until + _LINGER_SECONDS))

    def answer_call(self, key: str | None, approved: bool | None, when: float) -> None:
        """The dialog of the call named, or else of the one that has waited longest, was answered."""
        waiting = (call for call in self.open_calls() if call.waiting)
        call = next((call for call in waiting if call.key == key or not (key or call.dismissed)), None)
        if call is None:
            return
        self.calls[call.id] = call = call._replace(waiting=approved is None, dismissed=approved is None)
        if approved is False:
            self.end_call(call, when)
        elif approved and call.runs_command:
            self.run_command(call, Activity.SHELL, when)

    def subagent(self, key: str) -> SubagentRecord:
        if key not in self.subagents:
            if len(self.subagents) >= _MOST_SUBAGENTS:
                del self.subagents[next(iter(self.subagents))]
            self.subagents[key] = SubagentRecord(key, key, self.latest and self.latest.id)
        return self.subagents[key]

    # Dialogs.

    def add_dialog(self, dialog: DialogRecord) -> None:
        """Adds a dialog that the terminal or a hook reported, unless the other has reported it already."""
        if not (turn := self.open_turn):
            return
        for place, known in enumerate(turn.dialogs):
            if known.answered is None and (not known.seen if dialog.seen else not known.heard):
                seen, heard = (dialog, known) if dialog.seen else (known, dialog)
                both = {"text": seen.text or heard.text, "seen": True, "heard": True, "call": heard.call}
                self.alter_dialog(place, **both)
                return
        if len(turn.dialogs) < _MOST_DIALOGS:
            self.alter(turn, dialogs=(*turn.dialogs, dialog))

    def alter_dialog(self, place: int, **fields: Any) -> None:
        dialogs = list(self.turns[-1].dialogs)
        dialogs[place] = dialogs[place]._replace(**fields)
        self.alter(self.turns[-1], dialogs=tuple(dialogs))

    def answer_dialog(self, place: int, when: float, approved: bool | None, reply: str | None) -> None:
        """Adds to what the other witness knew of the answer. The later reply is the more exact."""
        known = self.turns[-1].dialogs[place]
        self.alter_dialog(
            place,
            answered=when if known.answered is None else known.answered,
            approved=approved if known.approved is None else known.approved,
            reply=reply or known.reply,
        )
