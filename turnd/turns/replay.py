"""Runs a cast through the detector, on the cast's own clock."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from turnd.model import Outcome
from turnd.terminal.cast import CastEvent
from turnd.turns.detector import Detector
from turnd.turns.events import EventKind, TerminalEvent

_RUN_ON_SECONDS = 5.0  # After a cast that does not say how its program exited.

Decision = tuple[float, TerminalEvent]  # An event, and when it was decided.


@dataclass
class ReplayedTurn:
    started: float
    prompt: str | None
    ended: float | None = None
    closed: float | None = None
    reopened: int = 0
    outcome: Outcome = Outcome.OPEN
    steered: list[str | None] = field(default_factory=list)
    dialogs: list[dict[str, object]] = field(default_factory=list)


def decisions(detector: Detector, cast: Iterable[CastEvent]) -> Iterator[Decision]:
    now = 0.0
    for event in cast:
        now = event.time
        yield from _ticks(detector, now)
        yield from ((now, found) for found in _feed(detector, event))
    last = list(_ticks(detector, now + _RUN_ON_SECONDS))
    now = last[-1][0] if last else now
    yield from last
    yield from ((now, found) for found in detector.exit(now, 0))


def _ticks(detector: Detector, until: float) -> Iterator[Decision]:
    while (due := detector.deadline) is not None and due <= until:
        yield from ((due, found) for found in detector.tick(due))


def _feed(detector: Detector, event: CastEvent) -> list[TerminalEvent]:
    match event.code:
        case "o":
            return detector.output(event.time, event.text.encode(errors="replace"))
        case "i":
            return detector.input(event.time, event.text.encode(errors="replace"))
        case "r":
            return detector.resize(event.time, *event.size)
        case "x":
            return detector.exit(event.time, event.status)
    return []


def turns_of(decided: Iterable[Decision]) -> list[ReplayedTurn]:
    turns: list[ReplayedTurn] = []
    for when, event in decided:
        time = round(event.time, 3)
        match event.kind:
            case EventKind.STARTED:
                turns.append(ReplayedTurn(time, event.text))
            case EventKind.ENDED:
                turns[-1].ended, turns[-1].closed = time, max(time, round(when, 3))
                turns[-1].outcome = event.outcome or Outcome.COMPLETED
            case EventKind.RESUMED:
                turns[-1].reopened += 1
            case EventKind.STEERED:
                turns[-1].steered.append(event.text)
            case EventKind.DIALOG_OPENED:
                turns[-1].dialogs.append(
                    {"shown": time, "question": event.text, "about_change": event.about_change}
                )
            case EventKind.DIALOG_ANSWERED:
                turns[-1].dialogs[-1] |= {"answered": time, "approved": event.approved, "reply": event.reply}
    return turns
