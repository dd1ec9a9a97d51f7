"""A session's turns from two witnesses: `step(state, event) -> (state, effects)`.

The terminal and the hooks tell of the same turns, and either may be late: by a frame, or by as long as the
daemon was down. So the state keeps the recent events in the order of their own times, each with where the
session stood after it. An event is put in its place, those after it are applied again, and the effects are
the records that have come out differently. The order of arrival therefore does not matter, as long as each
witness keeps its own order and no event is older than all that are remembered.

Nothing here does I/O or reads a clock, and no state that `step` is given is altered.
"""

import math
from bisect import bisect_right
from typing import NamedTuple

from turnd.model import Outcome, State, TurnKind
from turnd.recording.timeline import Activity
from turnd.turns import session_events as events
from turnd.turns.events import EventKind
from turnd.turns.from_hooks import apply_heard
from turnd.turns.from_terminal import apply_seen
from turnd.turns.records import Record, TurnRecord
from turnd.turns.session_events import Seen, SessionEvent
from turnd.turns.standpoint import Standpoint

_REMEMBERED = 512
_REMEMBERED_WITHOUT_HOOKS = 64  # Only a session's first hook could then come out of order.
_WITHOUT_EFFECT = (EventKind.SUBMITTED, EventKind.QUEUED, EventKind.STATE, EventKind.NOTICE)


class _Applied(NamedTuple):
    place: tuple[float, bool]  # Its time, then a flag that sorts the terminal's event first in a tie.
    event: SessionEvent
    after: Standpoint


class SessionState(NamedTuple):
    base: Standpoint  # Before the first event of the log.
    log: tuple[_Applied, ...] = ()
    terminal: State = State.IDLE
    # The terminal dates an end back to when the work stopped, but its events must stay in their order.
    last_seen: float = -math.inf

    @property
    def now(self) -> Standpoint:
        return self.log[-1].after if self.log else self.base

    @property
    def shown(self) -> State:
        """What the agent is doing, by both witnesses."""
        now = self.now
        if now.in_dialog:
            return State.APPROVAL
        if self.terminal is not State.IDLE and not now.guests and (now.open_turn or not now.hooked):
            return self.terminal
        return State.WORKING if now.open_turn else State.IDLE


class Effect(NamedTuple):
    """A record that is new or has changed. If `new` is None, the record was a mistake and must be removed.

    A turn's id changes when the other witness proves to have told of it first. Effects on turns come first.
    """

    old: Record | None
    new: Record | None
    into: str | None = None  # The turn of which a removed one is part.


def step(state: SessionState, event: SessionEvent) -> tuple[SessionState, list[Effect]]:
    place = (event.time, True)
    if isinstance(event.what, Seen):
        state = state._replace(terminal=event.what.event.state)
        if event.what.event.kind in _WITHOUT_EFFECT:
            return state, []
        place = (max(event.time, state.last_seen), False)
        state = state._replace(last_seen=place[0])
    is_order = isinstance(event.what, events.Order)
    index = len(state.log) if is_order else bisect_right(state.log, place, key=lambda applied: applied.place)
    log, later = list(state.log[:index]), state.log[index:]
    standpoint = log[-1].after if log else state.base
    old: dict[tuple[type, str | None], Record] = {}
    standpoint.update(old)
    new = dict(old)
    for applied in later:
        applied.after.update(old)
    for its_place, one in [(place, event), *(applied[:2] for applied in later)]:
        standpoint = _advanced(standpoint, one)
        standpoint.update(new)
        log.append(_Applied(its_place, one, standpoint))
    # A late event must not be put before something that the user has ordered.
    remembered = _REMEMBERED if standpoint.hooked else _REMEMBERED_WITHOUT_HOOKS
    forgotten = len(log) if is_order else max(0, len(log) - remembered)
    base = log[forgotten - 1].after if forgotten else state.base
    turns = ([one for one in records.values() if isinstance(one, TurnRecord)] for records in (old, new))
    others = (Effect(old.get(key), new.get(key)) for key in new | old if key[0] is not TurnRecord)
    effects = [effect for effect in (*_paired(*turns), *others) if effect.old != effect.new]
    return state._replace(base=base, log=tuple(log[forgotten:])), effects


def _paired(old: list[TurnRecord], new: list[TurnRecord]) -> list[Effect]:
    """Matches the old turns with the new.

    Hooks' reports are matched first, since tools' edits are credited by them.
    """
    left, was = {turn.id: turn for turn in old}, dict[str, TurnRecord]()
    by_hook = {turn.prompt_hook: turn.id for turn in old if turn.prompt_hook}
    for turn in new:
        if turn.prompt_hook and turn.prompt_hook in by_hook:
            was[turn.id] = left.pop(by_hook[turn.prompt_hook])
    was |= {turn.id: left.pop(turn.id) for turn in new if turn.id in left and turn.id not in was}
    removed = []
    for gone in left.values():
        around = next((turn for turn in reversed(new) if turn.started <= gone.started), None)
        if around and around.id not in was:
            was[around.id] = gone
        else:
            removed.append(Effect(gone, None, around and around.id))
    return [*(Effect(was.get(turn.id), turn) for turn in new), *removed]


def _advanced(before: Standpoint, event: SessionEvent) -> Standpoint:
    at = before.at(event.id, event.time)
    match event.what:
        case Seen() as seen:
            apply_seen(at, seen)
        case events.Heard(heard):
            apply_heard(at, heard)
        case events.GuestArrived(key) if key not in at.guests:
            _make_way(at, key)
        case events.GuestLeft(key) if key in at.guests:
            _take_back(at, key)
        case events.Unheard(vanished):
            _go_unheard(at, vanished)
        case events.CaughtUp():
            at.close_spans(at.now, Activity.POSSIBLE)
        case order:
            _obey(at, order)
    return at


def _obey(at: Standpoint, order: events.Happened) -> None:
    match order:
        case events.ManualStart(prompt):
            at.begin(prompt, TurnKind.MANUAL, at.now)
        case events.ManualEnd():
            at.finish(Outcome.COMPLETED)
        case events.ModeSet(manual):
            if manual and at.detecting:
                at.finish(Outcome.COMPLETED)
            at.manual = manual
        case events.TurnRemoved(turn):
            at.turns = [] if at.latest and at.latest.id == turn else [t for t in at.turns if t.id != turn]
            at.repoint(turn, None)
        case events.Exited():
            _exit(at)


def _make_way(at: Standpoint, guest: str) -> None:
    """Ends the open turn for a guest agent.

    The line that started the guest counts as a turn only if files changed.
    """
    if at.open_turn and at.detecting:
        at.displaced = at.alter(at.open_turn, needs_changes=True)
        at.finish(Outcome.COMPLETED)
    at.guests += (guest,)


def _take_back(at: Standpoint, guest: str) -> None:
    at.guests = tuple(key for key in at.guests if key != guest)
    # The turn goes on, as when a script continues after its agent.
    if at.displaced and not at.guests and at.detecting:
        at.begin(at.displaced.prompt, TurnKind.DETECTED, at.now, seen=True, needs_changes=True)
        at.displaced = None


def _go_unheard(at: Standpoint, vanished: bool) -> None:
    """With no daemon, a hook may be lost and a process may end at any time.

    So the open turn becomes only a candidate for changes.
    """
    turn = at.open_turn
    if turn and (vanished or (at.hooked and turn.kind is not TurnKind.MANUAL)):
        at.pause(at.now)
        at.add_span(Activity.POSSIBLE, at.now)


def _exit(at: Standpoint) -> None:
    at.finish((at.open_turn and at.open_turn.stopped) or Outcome.EXITED)
    for call in at.open_calls():
        at.end_call(call, at.now)
    at.close_spans(at.now, *Activity)
