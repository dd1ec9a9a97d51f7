"""Writes what a session's agent says and runs to the turn that it belongs to."""

import time
from collections.abc import Sequence

from turnd.agents import events as told
from turnd.agents.hooks.adapter import MOST_REMEMBERED, remember
from turnd.agents.hooks.fields import Fields
from turnd.agents.responses import RESPONSE_READERS, CommandExit, ModelResponse, Told
from turnd.conversation import TokenCounts
from turnd.model import Turn, TurnKind
from turnd.store.store import Store

_LAG = 0.25  # Seconds. The rest of an interrupted response is written down just after its turn's end.


class ConversationWriter:
    def __init__(self, store: Store, session: int, agent: str, since: float) -> None:
        """`since` is the Unix time of the first hook. A transcript may go back much further."""
        self._store = store
        self._session = session
        self._agent = agent
        self._key = ""
        self._reader = RESPONSE_READERS[agent]()
        self._since = since
        self._counted_until = store.conversations.counted_until(session)
        self._counted: dict[str, TokenCounts] = {}
        # Responses with no turn yet: a queued prompt is answered before any hook reports it.
        self._early: list[ModelResponse] = []
        self._asked: dict[str, told.ToolCall] = {}

    def hear(self, key: str, payload: object, events: Sequence[told.HookEvent]) -> None:
        """Call this after the hook's `events` have been applied to the session."""
        hook, self._key = Fields(payload), key
        if events and not any(isinstance(event, told.SessionStarted | told.SessionEnded) for event in events):
            self._begin(self._current())
        for event in events:
            self._follow_command(event, hook)
        self._write(self._reader.hear(hook))

    def follow(self) -> None:
        """Reads on in the transcript. Agents write it late, and no hook follows an interrupt."""
        self._write(self._reader.follow())

    def _follow_command(self, event: told.HookEvent, hook: Fields) -> None:
        """A command that a dialog asks about is not listed until it is known to have run."""
        conversations = self._store.conversations
        match event:
            case told.ToolStarted(call) if call.command and call.kind is told.ToolKind.SHELL:
                remember(self._asked, call.key, call)
                self._add_command(call)
            case told.DialogOpened(str(key)) if row := conversations.find_command(self._session, key):
                conversations.remove_command(row)
            case told.DialogAnswered(str(key), True) if key in self._asked:
                self._add_command(self._asked[key])
            case told.ToolEnded(call) if call.command and call.kind is told.ToolKind.SHELL:
                self._asked.pop(call.key, None)
                status = None if call.background else self._reader.exit_status(hook)
                if status is not None or not event.failed:
                    self._add_command(call)
                if status is not None:
                    self._write([CommandExit(call.key, status)])

    def _add_command(self, call: told.ToolCall) -> None:
        conversations = self._store.conversations
        if not conversations.find_command(self._session, call.key) and (turn := self._begin(self._current())):
            conversations.add_command(turn, call.key, call.command or "")

    def _write(self, news: list[Told]) -> None:
        conversations = self._store.conversations
        early, self._early = self._early, []
        for one in [*early, *news]:
            if isinstance(one, CommandExit):
                if row := conversations.find_command(self._session, one.call):
                    conversations.set_status(row, one.status)
            elif turn := self._begin(self._current() if one.time is None else self._turn_of(one, one.time)):
                self._add_response(turn, one)

    def _add_response(self, turn: int, response: ModelResponse) -> None:
        conversations = self._store.conversations
        if response.text.strip():
            conversations.set_answer(turn, response.text.strip())
        if response.model:
            conversations.set_model(turn, response.model)
        if response.tokens and response.time:
            before = self._counted.get(response.key, TokenCounts())
            more = TokenCounts(*(max(0, now - was) for now, was in zip(response.tokens, before, strict=True)))
            remember(self._counted, response.key, TokenCounts(*map(max, response.tokens, before)))
            if any(more):
                conversations.add_tokens(turn, more, response.time)

    def _begin(self, turn: Turn | None) -> int | None:
        if turn:
            self._store.conversations.begin(turn.number, self._agent, self._key)
        return turn.number if turn else None

    def _current(self) -> Turn | None:
        """The terminal may see a turn's end before its last hook arrives."""
        turn = self._store.turns.latest(self._session)
        return turn if turn and (turn.ended is None or turn.kind is TurnKind.DETECTED) else None

    def _turn_of(self, response: ModelResponse, moment: float) -> Turn | None:
        if moment <= self._counted_until:
            return None
        turns = self._store.turns.select("session = ?", [self._session], last=8)
        begun = [turn for turn in turns if turn.started <= moment]
        if begun and moment <= (begun[-1].ended or time.time()) + _LAG:
            # If nothing was stored while the turn ran, as when the setting was off, store nothing now either.
            is_kept = begun[-1].ended is None or self._store.conversations.has(begun[-1].number)
            return begun[-1] if is_kept else None
        if moment < self._since:
            return None
        if len(begun) == len(turns):
            self._early = [*self._early[-MOST_REMEMBERED:], response]
        return next((turn for turn in turns[len(begun) :][:1] if turn.kind is TurnKind.DETECTED), None)
