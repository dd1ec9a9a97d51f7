"""Who could have been writing at a given moment. Times are monotonic."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from turnd.model import NOBODY, OUTSIDE, Approval, Credit, Evidence, session_of

_REMEMBERED = 256


class Activity(Enum):
    SHELL = auto()  # Running a command that hooks have told of.
    WORKING = auto()  # In a turn, with no hooks to say more.
    POSSIBLE = auto()  # Not to be ruled out, as when a command runs in the background.
    LINGERING = auto()  # A background command after its turn: it puts only a session's timing in doubt.
    SUSPENDED = auto()  # Stopped, as by Ctrl-Z, whatever the session's other spans say.


_COMMANDS = (Activity.SHELL, Activity.POSSIBLE, Activity.LINGERING)


@dataclass(eq=False)
class ActivitySpan:
    """From just after `start` up to and including `end`."""

    activity: Activity
    author: str
    turn: int | None
    start: float
    end: float = math.inf
    approval: Approval = Approval.UNKNOWN
    tool: str | None = None
    question: str | None = None  # The dialog whose approval began it, where no hook tells what it was about.
    approved_paths: set[str] = field(default_factory=set)
    manual: bool = False  # The user has said that this time is the turn's.

    def approval_of(self, path: str, batch: Sequence[str]) -> Approval:
        """What a dialog allowed is the first thing to change after it, or the part of that which it names."""
        if self.question is None:
            return self.approval
        if not self.approved_paths:
            named = {other for other in batch if other.rpartition("/")[2] in self.question}
            self.approved_paths = named or set(batch)
        return Approval.DECIDED if path in self.approved_paths else Approval.UNKNOWN


class Timeline:
    def __init__(self) -> None:
        self._open: list[ActivitySpan] = []
        self._closed: deque[ActivitySpan] = deque(maxlen=_REMEMBERED)

    def open(self, span: ActivitySpan) -> ActivitySpan:
        self._open.append(span)
        return span

    def close(self, span: ActivitySpan | None, end: float) -> None:
        if span in self._open:
            assert span
            span.end = end
            self._open.remove(span)
            self._closed.append(span)

    def move_turn(self, old: int, new: int | None) -> None:
        """Follows a merge of turns, or with None forgets a turn."""
        for span in (*self._open, *self._closed):
            if span.turn == old:
                span.turn = new
        if new is None:
            self._closed = deque(
                (span for span in self._closed if span.turn or span.activity is Activity.SUSPENDED),
                maxlen=_REMEMBERED,
            )

    def since(self, moment: float) -> list[ActivitySpan]:
        return [span for span in (*self._closed, *self._open) if span.end >= moment]


def credit_at(spans: Sequence[ActivitySpan], moment: float, path: str, batch: Sequence[str]) -> Credit:
    """Whose a change to `path` is, by its time alone. `batch` has the paths that changed with it."""
    covering = [span for span in spans if span.start < moment <= span.end]
    suspended = {session_of(span.author) for span in covering if span.activity is Activity.SUSPENDED}
    running = [span for span in covering if span.manual or session_of(span.author) not in suspended]
    # A command may be in a process group of its own and go on, so its agent stays a candidate.
    covering = [span for span in covering if span in running or span.activity in _COMMANDS]
    if all(span.activity is Activity.LINGERING for span in covering):
        return NOBODY
    for activity, evidence in ((Activity.SHELL, Evidence.SHELL), (Activity.WORKING, Evidence.TIMING)):
        able = [span for span in running if span.activity is activity]
        # That a session was at work is too little to rule out another's command, unless the user says so.
        rivals = covering if activity is Activity.WORKING and not any(span.manual for span in able) else able
        if len({span.author for span in rivals}) > 1:
            break
        if able:
            span = max(able, key=lambda span: span.start)
            agreed = len({other.approval for other in able}) == 1
            approval = span.approval_of(path, batch) if agreed else Approval.UNKNOWN
            return Credit(span.author, evidence, span.turn, approval=approval, tool=span.tool)
    return Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=tuple(sorted({s.author for s in covering})))
