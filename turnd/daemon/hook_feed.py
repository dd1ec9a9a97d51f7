"""What an agent's hooks tell, applied to its session."""

import time
from typing import Any

from turnd.agents import events as told
from turnd.agents.hooks.adapters import ADAPTERS
from turnd.daemon.session import LiveSession
from turnd.model import NameSource, Outcome, Subagent, TurnKind

_CUT_SHORT = (Outcome.INTERRUPTED, Outcome.DENIED)
_ANSWER_LAG = 0.2  # The allowed command may start before the hook that tells of the answer.


class HookFeed:
    def __init__(self, session: LiveSession, agent: str) -> None:
        self._session = session
        self._adapter = ADAPTERS[agent]()
        self._subagents = {one.key: one for one in session.store.sessions.subagents(session.row.number)}
        # The turn that the hooks speak of, which the terminal may already have left behind.
        self._current = session.open_number if session.row.hooked else None
        self._running = self._current is not None
        self.heard = time.monotonic()
        self.ended = False

    @property
    def awaited(self) -> bool:
        """Whether the terminal has shown a turn that no hook has told of."""
        return self._session.open_number not in (None, self._current)

    def apply(self, payload: dict[str, Any]) -> dict[str, Any]:
        """Returns what the hook should print."""
        session, self.heard = self._session, time.monotonic()
        if not session.row.hooked:
            session.update(hooked=True)
            if session.detecting and session.open_number:
                session.capturer.capture()
                session.pause()
        if self._running and self._cut_short():
            self._running = False
            self._adapter.stopped()
        for event in self._adapter.read(payload):
            self._apply(event)
        session.show_state()
        notes = (
            session.store.sessions.take_notes(session.row.number) if self._adapter.takes_note(payload) else []
        )
        return self._adapter.reply(payload, "\n".join(notes) or None)

    def _cut_short(self) -> bool:
        turn = self._session.store.turns.find(self._current) if self._current else None
        return turn is not None and turn.outcome in (*_CUT_SHORT, Outcome.ERROR)

    def _apply(self, event: told.HookEvent) -> None:
        session = self._session
        match event:
            case told.SessionEnded():
                self.ended = True
            case told.SessionNamed(name):
                session.rename(name, NameSource.AGENT)
            case told.SubagentSeen():
                self._subagent_seen(event)
            case told.SubagentEnded(key):
                self._subagent_ended(key)
            case told.ToolStarted() | told.ToolEnded():
                self._tool(event)
            case told.BackgroundEnded(key):
                session.capturer.capture()
                session.calls.end_background(key)
            case told.DialogOpened() | told.DialogAnswered():
                self._dialog(event)
            case _ if session.detecting:
                self._boundary(event)

    def _boundary(self, event: told.HookEvent) -> None:
        match event:
            case told.PromptSubmitted():
                self._prompt(event)
            case told.WorkResumed():
                self._resume()
            case told.WorkStopped(outcome):
                self._stopped(outcome)

    def _prompt(self, event: told.PromptSubmitted) -> None:
        session, latest = self._session, self._session.latest_turn
        unheard = latest and latest.number != self._current and latest.kind is TurnKind.DETECTED
        if self.awaited:
            session.set_prompt(event.text)
        elif event.steers and session.open_number:
            session.resume()
            session.set_prompt(event.text, joins=True)
        elif session.row.wrapped and self._current and latest and unheard and latest.prompt == event.text:
            session.resume()  # The terminal saw all of it before any hook spoke of it.
        else:
            session.capturer.capture_boundary()
            if session.open_number and not session.awaits_subagents and not session.calls.in_dialog:
                session.finish(Outcome.INTERRUPTED)  # The one ending for which no hook fires.
            session.begin(event.text, TurnKind.DETECTED)
        self._current, self._running = session.open_number, True

    def _resume(self) -> None:
        session = self._session
        if session.open_number is None:
            session.capturer.capture()
        session.resume()
        if not (self._running and self.awaited):
            self._current, self._running = session.open_number, True

    def _stopped(self, outcome: Outcome) -> None:
        session = self._session
        number, self._running = self._current or session.open_number, False
        if number and number == session.open_number:
            session.capturer.capture_boundary()
            if outcome not in _CUT_SHORT:
                session.calls.move_on(session.row.author)
            denied = outcome is Outcome.INTERRUPTED and session.calls.in_dialog
            session.stop(Outcome.DENIED if denied else outcome)
        elif number and (turn := session.store.turns.find(number)):
            session.correct_outcome(turn, outcome)

    def _tool(self, event: told.ToolStarted | told.ToolEnded) -> None:
        session = self._session
        starting = isinstance(event, told.ToolStarted)
        if (
            starting
            and event.subagent is None
            and session.detecting
            and (self.awaited or not self._cut_short())
        ):
            self._resume()
        if starting and event.subagent is None:
            session.calls.move_on(session.row.author)
        elif starting and event.subagent in self._subagents:
            session.calls.move_on(self._subagents[event.subagent].author)
        if event.call.kind is told.ToolKind.HARMLESS:
            return
        author, turn = session.row.author, session.open_number or self._current
        if event.subagent is not None:
            subagent = self._subagent(event.subagent)
            author, turn = subagent.author, subagent.turn
        if not session.detecting or (turn and not session.store.turns.find(turn)):
            turn = session.open_number
        if isinstance(event, told.ToolStarted):
            session.calls.start(event.call, author, turn)
            return
        if session.calls.was_asked(event.call.key):
            session.dialog_answered(True, time.time() - (event.seconds or 0))
        session.calls.finish(event, author, turn)

    def _dialog(self, event: told.DialogOpened | told.DialogAnswered) -> None:
        session = self._session
        if isinstance(event, told.DialogOpened):
            session.calls.ask(event.call_key)
            if not session.row.wrapped:
                session.dialog_opened(event.text, time.time())
        else:
            session.capturer.capture()
            session.calls.answer(event.call_key, event.approved, session.capturer.moment - _ANSWER_LAG)
            session.dialog_answered(event.approved, time.time())

    def _subagent(self, key: str) -> Subagent:
        if key not in self._subagents:
            session = self._session
            turn = session.open_number or self._current
            self._save(Subagent(session.row.number, len(self._subagents) + 1, key, turn))
        return self._subagents[key]

    def _subagent_seen(self, event: told.SubagentSeen) -> None:
        session, known = self._session, self._subagent(event.key)
        turn = known.turn
        if event.starting and session.open_number:
            turn = session.open_number
            session.working_subagents.add(event.key)
        self._save(known._replace(turn=turn, task=event.task or known.task, type=event.type or known.type))

    def _subagent_ended(self, key: str) -> None:
        if key in self._subagents:
            self._session.capturer.capture_boundary()
            self._session.calls.move_on(self._subagents[key].author)
            self._session.calls.end_all(self._subagents[key].author)
            self._session.subagent_ended(key)

    def _save(self, subagent: Subagent) -> None:
        self._subagents[subagent.key] = subagent
        self._session.store.sessions.save_subagent(subagent)

    def move_turn(self, old: int, new: int | None) -> None:
        self._current = new if self._current == old else self._current
        for subagent in [one for one in self._subagents.values() if one.turn == old]:
            self._save(subagent._replace(turn=new))
