"""A live session's turns. Its terminal, its hooks and the user may each begin and end them.

Whoever calls a method here has just captured the tree, so that what came before belongs to the old state.
"""

import math
import time
from typing import Any

from turnd.config import Config
from turnd.daemon.calls import Calls
from turnd.daemon.capturer import Capturer
from turnd.model import Approval, Dialog, NameSource, Outcome, Session, State, Turn, TurnKind
from turnd.recording.timeline import Activity, ActivitySpan
from turnd.store.store import Store
from turnd.text import headline

_NAME_STRENGTH = list(NameSource)
_LONGEST_PROMPT = 100_000
_MOST_DIALOGS = 1000
# One witness may see less than another: a hook takes a failed request for an answer, a refusal for Esc.
_BETTER_OUTCOMES = {
    Outcome.COMPLETED: (Outcome.ERROR, Outcome.INTERRUPTED, Outcome.DENIED),
    Outcome.INTERRUPTED: (Outcome.DENIED,),
}


def monotonic_of(unix_time: float) -> float:
    return time.monotonic() - max(0.0, time.time() - unix_time)


class LiveSession:
    def __init__(self, row: Session, store: Store, capturer: Capturer, config: Config) -> None:
        self.row = row
        self.store = store
        self.capturer = capturer
        self.config = config
        self.calls = Calls(capturer, store.root)
        self.working_subagents: set[str] = set()
        self.open_number: int | None = None
        self._span: ActivitySpan | None = None
        self._suspension: ActivitySpan | None = None
        self._stopped: Outcome | None = None  # How the agent ended a turn that its subagents keep open.
        self._terminal_state = row.state

    @property
    def turn(self) -> Turn | None:
        """The open turn."""
        return self.store.turns.find(self.open_number) if self.open_number else None

    @property
    def latest_turn(self) -> Turn | None:
        return self.store.turns.latest(self.row.number)

    @property
    def detecting(self) -> bool:
        turn = self.turn
        return not self.row.manual and not (turn and turn.kind is TurnKind.MANUAL)

    @property
    def awaits_subagents(self) -> bool:
        return self._stopped is not None

    def update(self, **fields: Any) -> None:
        if (row := self.row._replace(**fields)) != self.row:
            self.row = self.store.sessions.save(row)

    def rename(self, name: str, source: NameSource) -> None:
        stronger = _NAME_STRENGTH.index(source) >= _NAME_STRENGTH.index(self.row.name_source)
        if name and stronger and not (source is NameSource.PROMPT and self.row.name):
            self.update(name=headline(name, 60), name_source=source)

    def show_state(self, terminal: State | None = None) -> None:
        self._terminal_state = terminal or self._terminal_state
        if self.calls.in_dialog:
            state = State.APPROVAL
        elif (
            self.row.wrapped
            and self._terminal_state is not State.IDLE
            and (self.open_number or not self.row.hooked)
        ):
            state = self._terminal_state
        else:
            state = State.WORKING if self.open_number else State.IDLE
        self.update(state=state)

    def adopt_open_turn(self, turn: Turn) -> None:
        """Takes up a turn that was open when the last daemon ended."""
        self.open_number = turn.number
        blind = self.row.hooked and turn.kind is not TurnKind.MANUAL
        self._span = self._new_span(Activity.POSSIBLE if blind else Activity.WORKING, -math.inf)

    def mark_uncertain(self) -> None:
        """Its process has ended at a time that nobody saw."""
        if self._span:
            self._span.activity = Activity.POSSIBLE

    def caught_up(self) -> None:
        """Hooks can be heard again."""
        if self._span and self._span.activity is Activity.POSSIBLE:
            self.pause()

    def begin(self, prompt: str | None, kind: TurnKind, started: float | None = None) -> int:
        """Starts a turn now, or with `started` at a Unix time that has passed."""
        self.finish(self._stopped or (Outcome.DENIED if self.calls.in_dialog else Outcome.COMPLETED))
        position = self.store.ledger.position()
        turn = Turn(0, self.row.number, kind, None, Outcome.OPEN, started or time.time(), position)
        self.open_number = self.store.turns.save(turn).number
        self.set_prompt(prompt)
        self.proceed(started)
        return self.open_number

    def set_prompt(self, prompt: str | None, joins: bool = False) -> None:
        if prompt and self.config.recording.prompts and (turn := self.turn):
            text = f"{turn.prompt}\n\n{prompt}" if joins and turn.prompt else prompt
            self.store.turns.save(turn._replace(prompt=text[:_LONGEST_PROMPT]))
            if turn.kind is not TurnKind.MANUAL:
                self.rename(prompt, NameSource.PROMPT)

    def proceed(self, since: float | None = None, question: str | None = None) -> None:
        """From now, or the Unix time `since`, changes are this session's unless its hooks can say better."""
        turn = self.turn
        if turn is None or self._span or (self.row.hooked and turn.kind is not TurnKind.MANUAL):
            return
        start = self.capturer.moment if since is None else min(monotonic_of(since), self.capturer.moment)
        self._span = self._new_span(Activity.WORKING, start)
        self._span.question = question
        # Only an agent with a profile would have been seen asking.
        if turn.kind is TurnKind.DETECTED and self.row.profiled and not self.row.notice:
            self._span.approval = Approval.AUTO
        if since is not None:
            self.capturer.reconsider(start)

    def pause(self, until: float = math.inf) -> None:
        """From now, or the monotonic time `until`, changes are not this session's for their time alone."""
        self.capturer.change_writer.timeline.close(self._span, min(until, self.capturer.moment))
        if self._span and until < self.capturer.moment:
            self.capturer.reconsider(until)
        self._span = None

    def suspend(self, since: float) -> None:
        """The agent's process is stopped from the monotonic time `since`. Its turn stays open."""
        if self._suspension is None:
            span = ActivitySpan(Activity.SUSPENDED, self.row.author, None, since)
            self._suspension = self.capturer.change_writer.timeline.open(span)
            self.capturer.reconsider(since)

    def wake(self, since: float) -> None:
        if self._suspension:
            self.capturer.change_writer.timeline.close(self._suspension, since)
            self._suspension = None
            self.capturer.reconsider(since)

    def stop(self, outcome: Outcome, ended: float | None = None) -> None:
        """The agent has handed the prompt back. The turn ends once its subagents have."""
        if outcome is not Outcome.COMPLETED:
            self.working_subagents.clear()
        if self.working_subagents:
            self.calls.end_all(self.row.author)
            self._stopped = outcome
        else:
            self.finish(outcome, ended)

    def subagent_ended(self, key: str) -> None:
        self.working_subagents.discard(key)
        if self._stopped and not self.working_subagents:
            self.finish(self._stopped)

    def finish(self, outcome: Outcome, ended: float | None = None) -> None:
        turn, self._stopped = self.turn, None
        self.working_subagents.clear()
        self.pause()
        self.calls.end_all(self.row.author)
        self.open_number = None
        if turn:
            ended = max(turn.started, ended or time.time())
            self.store.turns.save(
                turn._replace(outcome=outcome, ended=ended, end=self.store.ledger.position())
            )
            self.store.turns.ask_for_audit(turn.number)

    def correct_outcome(self, turn: Turn, outcome: Outcome) -> None:
        if outcome in _BETTER_OUTCOMES.get(turn.outcome, ()):
            self.store.turns.save(turn._replace(outcome=outcome))

    def resume(self, since: float | None = None) -> None:
        """Work goes on with no new prompt."""
        self._stopped = None
        if self.open_number:
            return
        turn = self.latest_turn
        if turn is None or turn.kind is TurnKind.MANUAL:
            self.begin(None, TurnKind.DETECTED, since)
        else:
            self.store.turns.save(turn._replace(outcome=Outcome.OPEN, ended=None, end=None))
            self.open_number = turn.number
            self.proceed(since)

    def dialog_opened(self, text: str, shown: float) -> None:
        if (turn := self.turn) and len(turn.dialogs) < _MOST_DIALOGS:
            self.store.turns.save(turn._replace(dialogs=(*turn.dialogs, Dialog(text[:500], shown))))

    def dialog_answered(self, approved: bool | None, answered: float) -> None:
        turn = self.latest_turn
        if turn and turn.dialogs and turn.dialogs[-1].approved is None:
            last = turn.dialogs[-1]._replace(answered=answered, approved=approved)
            self.store.turns.save(turn._replace(dialogs=(*turn.dialogs[:-1], last)))

    def end(self) -> None:
        self.finish(self._stopped or Outcome.EXITED)
        self.calls.end_all()
        self.wake(self.capturer.moment)
        self.update(ended=time.time(), state=State.IDLE)

    def _new_span(self, activity: Activity, start: float) -> ActivitySpan:
        turn = self.turn
        manual = turn is not None and turn.kind is TurnKind.MANUAL
        span = ActivitySpan(activity, self.row.author, self.open_number, start, manual=manual)
        return self.capturer.change_writer.timeline.open(span)
