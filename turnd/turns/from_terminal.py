"""What the terminal's events do to a session, given that events come in the order of their times."""

from turnd.model import Outcome, TurnKind
from turnd.recording.timeline import Activity
from turnd.turns.events import EventKind, TerminalEvent
from turnd.turns.records import DialogRecord, TurnRecord
from turnd.turns.session_events import Seen
from turnd.turns.standpoint import Standpoint

# The terminal may date the start of a turn, or the hand-over to a queued one, this long after its hook.
_DRAWING_SECONDS = 1.5
# The detector decides on a turn's end within this time. An event that took longer was delayed in transit.
_DECIDED_WITHIN = 6
_WRITE_SLACK = 0.02  # A write may be dated a kernel tick late. No user is this quick.
_NAMING_SECONDS = 3  # Between a write and the row that tells of it, either way.


def apply_seen(at: Standpoint, seen: Seen) -> None:
    event, at.reliable = seen.event, seen.reliable
    until = min(max(seen.decided, event.time), event.time + _DECIDED_WITHIN)
    match event.kind:
        case EventKind.SUSPENDED:
            at.add_span(Activity.SUSPENDED, event.time + _WRITE_SLACK)
        case EventKind.CONTINUED:
            at.close_spans(event.time, Activity.SUSPENDED)
        case kind if at.guests:  # The screen shows a guest: an agent under a wrapper of its own.
            at.displaced = None if kind is EventKind.ENDED else at.displaced
        case EventKind.DIALOG_OPENED:
            _dialog_opened(at, event, until)
        case EventKind.DIALOG_ANSWERED:
            _dialog_answered(at, event)
        case _ if at.detecting:
            _follow_work(at, event, until)


def _follow_work(at: Standpoint, event: TerminalEvent, until: float) -> None:
    match event.kind:
        case EventKind.STARTED:
            _started(at, event)
        case EventKind.ENDED:
            _ended(at, event, until)
        case EventKind.RESUMED if at.latest and not at.latest.needs_changes:
            at.shows_work = True
            if not at.open_turn:
                at.alter(at.resume(event.time), seen=True)
        case EventKind.STEERED if at.open_turn and not at.hooked:
            at.set_prompt(at.open_turn, event.text, joins=True)
        case EventKind.EDITED if event.text:
            _edited(at, event.text, event.time)


def _started(at: Standpoint, event: TerminalEvent) -> None:
    turn, at.shows_work = at.latest, True
    if turn and turn.heard and _is_its_start(turn, event.time):
        at.alter(turn, seen=True, prompt=turn.prompt or event.text)
    # In a call, the terminal has missed a dialog and taken its answer for a prompt.
    elif not (at.open_turn and at.in_call):
        at.begin(event.text, TurnKind.DETECTED, event.time, seen=True)


def _is_its_start(turn: TurnRecord, time: float) -> bool:
    if time <= turn.started:  # Only after a restart can the terminal speak of a time before the latest turn.
        return True
    return not turn.seen and (time - turn.started < _DRAWING_SECONDS or (turn.is_open and not turn.stopped))


def _ended(at: Standpoint, event: TerminalEvent, until: float) -> None:
    turn, outcome, at.shows_work = at.latest, event.outcome or Outcome.COMPLETED, False
    if turn is None:
        return
    handed_over = not turn.seen and turn.heard and event.time - turn.started < _DRAWING_SECONDS
    if at.previous and at.previous.seen and (handed_over or event.time < turn.started):
        at.correct_outcome(at.previous, outcome)
    elif turn.heard and event.time < turn.started:
        pass
    elif not turn.is_open:
        at.pause(event.time + _WRITE_SLACK)
        at.correct_outcome(at.alter(turn, seen=True), outcome)
    elif outcome is not Outcome.COMPLETED or not at.in_call:
        at.alter(turn, seen=True)
        at.stop(outcome, event.time, until)


def _edited(at: Standpoint, name: str, shown: float) -> None:
    working = [span for span in at.spans.values() if span.activity is Activity.WORKING and span.end > shown]
    if working and not at.hooked:
        start = max(working[-1].start, shown - _NAMING_SECONDS)
        at.add_span(Activity.NAMED, start, end=min(working[-1].end, shown + _NAMING_SECONDS), names=(name,))


def _dialog_opened(at: Standpoint, event: TerminalEvent, until: float) -> None:
    at.add_dialog(DialogRecord(event.text or "", event.time, seen=True))
    at.question = (event.text or "") if event.about_change else None
    if at.detecting:
        at.pause(until)


def _dialog_answered(at: Standpoint, event: TerminalEvent) -> None:
    dialogs = at.latest.dialogs if at.latest else ()
    place = max((place for place, dialog in enumerate(dialogs) if dialog.seen), default=None)
    if place is not None:
        at.answer_dialog(place, event.time, event.approved, event.reply)
    at.answer_call(None if place is None else dialogs[place].call, event.approved, event.time)
    at.proceed(event.time, at.question if event.approved else None)
