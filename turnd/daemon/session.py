"""A live session: it dates each event, captures the tree for it, takes the step, and has the effects written.

What the events mean is decided in `turnd.turns.step`.
"""

import math
import os
import time
from dataclasses import replace
from typing import Any

from turnd.agents import events as told
from turnd.config import Config
from turnd.daemon import saved_sessions
from turnd.daemon.capturer import Capturer
from turnd.daemon.conversation import ConversationWriter
from turnd.daemon.effects import EffectWriter, monotonic_of
from turnd.daemon.spool import HookMessage
from turnd.daemon.trail import EvidenceRecord, Trail
from turnd.model import NameSource, Session, State, Turn, TurnKind
from turnd.store.store import Store
from turnd.text import headline
from turnd.turns import session_events as events
from turnd.turns.events import EventKind, TerminalEvent
from turnd.turns.records import TurnRecord
from turnd.turns.standpoint import Standpoint
from turnd.turns.step import Effect, SessionState, step
from turnd.views.prompts import turn_agreed_to

_LONGEST_NAME = 60
_TRANSCRIPT_LAG = 0.4
_NAME_STRENGTH = list(NameSource)
_SEEN_BOUNDARIES = (EventKind.SUBMITTED, EventKind.ENDED)
_SEEN_IN_PASSING = (EventKind.QUEUED, EventKind.STEERED, EventKind.STATE, EventKind.NOTICE, EventKind.EDITED)
_HEARD_BOUNDARIES = (told.PromptSubmitted, told.WorkStopped, told.SubagentEnded)
_HEARD_IN_PASSING = (told.SessionStarted, told.SessionNamed, told.SubagentSeen)


class LiveSession:
    def __init__(self, row: Session, store: Store, capturer: Capturer, config: Config) -> None:
        self.row = row
        self.config = config
        self._store = store
        self._capturer = capturer
        self._effects = EffectWriter(row.number, store, capturer, lambda: self.config.recording.prompts)
        standpoint = saved_sessions.load(store, row, capturer.change_writer.timeline.horizon)
        self._state = SessionState(standpoint, terminal=row.state if row.wrapped else State.IDLE)
        self.transcript_due = math.inf  # When to read what the agent wrote after its last hook.
        self._conversation: ConversationWriter | None = None
        self._saved: Standpoint | None = None
        self._effects.numbers = saved_sessions.turn_numbers(standpoint)
        self._effects.write([Effect(None, span) for span in standpoint.spans.values()])

    @property
    def now(self) -> Standpoint:
        return self._state.now

    @property
    def turn(self) -> Turn | None:
        """The open turn."""
        number = self.now.open_turn and self._effects.numbers.get(self.now.open_turn.id)
        return self._store.turns.find(number) if number else None

    @property
    def trail(self) -> Trail:
        return self._effects.trail

    def evidence(self) -> list[EvidenceRecord]:
        return self.trail.records(self._effects.numbers)

    def update(self, **fields: Any) -> None:
        if (row := self.row._replace(**fields)) != self.row:
            self.row = self._store.sessions.save(row)

    def rename(self, name: str, source: NameSource) -> None:
        stronger = _NAME_STRENGTH.index(source) >= _NAME_STRENGTH.index(self.row.name_source)
        if name and stronger and not (source is NameSource.PROMPT and self.row.name):
            self.update(name=headline(name, _LONGEST_NAME), name_source=source)

    def see(self, event: TerminalEvent, decided: float | None) -> None:
        """Takes a terminal event. Its times are Unix times, and `decided` is None if the event was decided
        just now."""
        if event.kind is EventKind.NOTICE:
            self.update(notice=event.text)
        if event.kind in _SEEN_BOUNDARIES:
            self._capturer.capture_boundary()
        elif event.kind not in _SEEN_IN_PASSING:
            self._capturer.capture()
        event = event._replace(time=monotonic_of(event.time))
        known = self._capturer.moment if decided is None else monotonic_of(decided)
        self.apply(events.Seen(event, known, self.row.profiled and not self.row.notice), event.time)
        if event.kind is EventKind.ENDED and self._conversation:
            self.transcript_due = time.monotonic() + _TRANSCRIPT_LAG

    def hear(self, event: told.HookEvent, moment: float | None) -> None:
        """Takes a hook's event. `moment` is monotonic, or None if the hook is running now and the agent waits
        for us."""
        tool = event if isinstance(event, told.ToolStarted | told.ToolEnded) else None
        captures = not isinstance(event, _HEARD_IN_PASSING)
        if isinstance(event, told.SessionNamed):
            self.rename(event.name, NameSource.AGENT)
        if tool:
            event = replace(tool, call=replace(tool.call, edits=()))  # Their texts may be megabytes.
            # An edit's files are captured when it is known to have succeeded.
            finished_edit = isinstance(tool, told.ToolEnded) and tool.call.kind is told.ToolKind.EDIT
            captures = not finished_edit and tool.call.kind is not told.ToolKind.HARMLESS
        if isinstance(event, _HEARD_BOUNDARIES):
            self._capturer.capture_boundary()
        elif captures:
            self._capturer.capture(self._effects.edits_of(tool.call) if tool else ())
        if moment is None:
            moment = self._capturer.moment if captures else time.monotonic()
        self.apply(events.Heard(event), moment, tool)

    def hear_conversation(self, message: HookMessage, heard: list[told.HookEvent]) -> None:
        """Call this after all the events of a hook have been heard."""
        if self.config.recording.keeps_conversation:
            self._conversation = self._conversation or ConversationWriter(
                self._store, self.row.number, message.agent, message.time or time.time()
            )
            self._conversation.hear(self.row.agent_key or "", message.payload, heard)
            if any(isinstance(event, told.WorkStopped) for event in heard):
                self.transcript_due = time.monotonic() + _TRANSCRIPT_LAG

    def follow_transcript(self) -> None:
        if self.transcript_due <= time.monotonic():
            self.transcript_due = math.inf
        if self._conversation and self.config.recording.keeps_conversation:
            self._conversation.follow()

    def apply(
        self,
        what: events.Happened,
        moment: float | None = None,
        tool: told.ToolStarted | told.ToolEnded | None = None,
    ) -> None:
        """With no `moment`, the caller has just captured the tree."""
        self._step(what, self._capturer.moment if moment is None else moment, tool)
        self.update(hooked=self.now.hooked, manual=self.now.manual, state=self._state.shown)
        if (saved := saved_sessions.saved_form(self.now, self._effects.numbers)) != self._saved:
            saved_sessions.save(self._store, self.row.number, saved)
            self._saved = saved

    def move_turn(self, old: int, new: int | None) -> None:
        """Follows the user's merge of turns, or with None the removal of one."""
        names = [name for name, number in self._effects.numbers.items() if name and number == old]
        self._effects.move_turn(old, new)
        for name in names:
            self.apply(events.TurnRemoved(name) if new is None else events.TurnsMerged())

    def end(self) -> None:
        self.follow_transcript()
        self._step(events.Exited(), max(self._capturer.moment, self.now.now))
        self.update(hooked=self.now.hooked, manual=self.now.manual, ended=time.time(), state=State.IDLE)
        saved_sessions.save(self._store, self.row.number, None)

    def _step(
        self, what: events.Happened, moment: float, tool: told.ToolStarted | told.ToolEnded | None = None
    ) -> None:
        self._state, effects = step(self._state, events.SessionEvent(os.urandom(8).hex(), moment, what))
        self._effects.write(effects, tool)
        self._name_after_prompt(effects)

    def _unname(self, name: str | None) -> None:
        if self.row.name_source is NameSource.PROMPT and self.row.name == name:
            self.update(name=None)

    def _name_after_prompt(self, effects: list[Effect]) -> None:
        for old, turn, _ in effects:
            if not isinstance(turn, TurnRecord):
                continue
            if isinstance(old, TurnRecord) and old.prompt and not (turn.prompt or "").startswith(old.prompt):
                self._unname(headline(old.prompt, _LONGEST_NAME))  # A hook has corrected the prompt.
            if self._effects.numbers.get(turn.id) is None:
                if not self._store.turns.latest(self.row.number):
                    self._unname(self.row.name)
            elif turn.prompt and turn.kind is TurnKind.DETECTED and self.config.recording.prompts:
                self.rename(turn.prompt, NameSource.PROMPT)
                if not turn.is_open:
                    self._name_after_first_work(self._effects.numbers[turn.id] or 0)

    def _name_after_first_work(self, number: int) -> None:
        """The first prompt, which may be "hi", names the session only until a turn changes a file."""
        if (
            self.row.name_source is NameSource.PROMPT
            and self._store.turns.first_working(self.row.number) == number
        ):
            turn = self._store.turns.get(number)
            prompt = (turn_agreed_to(self._store, turn) or turn).prompt
            self.update(name=headline(prompt, _LONGEST_NAME) if prompt else self.row.name)
