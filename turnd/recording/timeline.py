"""Who could have been writing at a given moment. Times are monotonic."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from turnd.model import NOBODY, OUTSIDE, Approval, Credit, Evidence, session_of

_REMEMBERED = 512


class Activity(StrEnum):
    SHELL = auto()  # Running a command that hooks have told of.
    WORKING = auto()  # In a turn, with no hooks to say more.
    NAMED = auto()  # Its screen says that it edits the files in `names`. Of other files this says nothing.
    POSSIBLE = auto()  # May be writing, as when we cannot tell whether a command was refused.
    # A command still runs in the background. It may write anything, and is known to write `names`.
    BACKGROUND = auto()
    SUSPENDED = auto()  # Stopped, as by Ctrl-Z, whatever the session's other spans say.


_COMMANDS = (Activity.SHELL, Activity.POSSIBLE, Activity.BACKGROUND)
_NAMING = (Activity.SHELL, Activity.BACKGROUND, Activity.NAMED)


@dataclass(eq=False, slots=True)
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
    manual: bool = False  # The user has said that this time is the turn's.
    names: tuple[str, ...] = ()  # Files that it is known to write, relative to a folder that is not known.
    approved_paths: frozenset[str] = frozenset()

    def approval_of(self, path: str, batch: Sequence[str]) -> Approval:
        """How a change to `path` was approved.

        A dialog covers the first batch of changes after it, or only the files in that batch which its
        question names.
        """
        if self.question is None:
            return self.approval
        if not self.approved_paths:
            named = {other for other in batch if other.rpartition("/")[2] in self.question}
            self.approved_paths = frozenset(named or batch)
        return Approval.DECIDED if path in self.approved_paths else Approval.UNKNOWN

    def names_file(self, path: str) -> bool:
        named = (f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}") for name in self.names)
        return self.activity in _NAMING and any(named)


class Timeline:
    def __init__(self) -> None:
        self._spans: dict[Hashable, ActivitySpan] = {}
        self._ruled_out: dict[Hashable, None] = {}
        self.horizon = -math.inf  # Spans that ended by then may be missing.

    def put(self, name: Hashable, span: ActivitySpan) -> None:
        if name in self._ruled_out:
            return
        if known := self._spans.get(name):
            span.approved_paths = known.approved_paths
        self._spans[name] = span
        if len(self._spans) > 2 * _REMEMBERED:
            closed = sorted(one.end for one in self._spans.values() if one.end < math.inf)
            self.horizon = max([self.horizon, *closed[:-_REMEMBERED]])
            self._spans = {name: one for name, one in self._spans.items() if one.end > self.horizon}

    def remove(self, name: Hashable) -> None:
        self._spans.pop(name, None)

    def rule_out(self, name: Hashable) -> None:
        """Drops a span for good, because its command works in another worktree."""
        self.remove(name)
        self._ruled_out = dict.fromkeys([*self._ruled_out, name][-_REMEMBERED:])

    def move_turn(self, old: int, new: int | None) -> None:
        """Follows a merge of turns, or with None forgets a turn."""
        for name, span in list(self._spans.items()):
            if span.turn == old and new is None and span.end < math.inf:
                del self._spans[name]
            elif span.turn == old:
                span.turn = new

    def since(self, moment: float) -> list[ActivitySpan]:
        return [span for span in self._spans.values() if span.end >= moment]


def spans_behind(credit: Credit, moment: float) -> list[ActivitySpan]:
    """Stand-ins for the spans that gave a credit, once those are no longer remembered."""
    start = math.nextafter(moment, -math.inf)
    if credit.author and credit.evidence.inferred:
        activity = Activity.SHELL if credit.evidence is Evidence.SHELL else Activity.WORKING
        return [
            ActivitySpan(activity, credit.author, credit.turn, start, moment, credit.approval, credit.tool)
        ]
    return [ActivitySpan(Activity.POSSIBLE, author, None, start, moment) for author in credit.candidates]


def credit_at(spans: Sequence[ActivitySpan], moment: float, path: str, batch: Sequence[str]) -> Credit:
    """Who changed `path`, judged only by the time. `batch` has the paths that changed with it."""
    covering = [span for span in spans if span.start < moment <= span.end]
    suspended = {session_of(span.author) for span in covering if span.activity is Activity.SUSPENDED}
    running = [span for span in covering if span.manual or session_of(span.author) not in suspended]
    if naming := {span.author for span in running if span.names_file(path)}:
        covering = running = [span for span in running if span.author in naming]
    # A command may be in a process group of its own and go on, so its agent stays a candidate.
    covering = [span for span in covering if span in running or span.activity in _COMMANDS]
    candidates = {span.author for span in covering if span.activity is not Activity.NAMED}
    commands = [
        s for s in running if s.activity is Activity.SHELL or (s.activity in _COMMANDS and s.names_file(path))
    ]
    working = [span for span in running if span.activity is Activity.WORKING]
    if commands:
        # An agent without hooks may write at any time, so it is a rival. A span that is merely possible is
        # not.
        able, evidence = commands, Evidence.SHELL
        rivals = {span.author for span in (*commands, *working) if not span.manual}
    else:
        # A session that is merely in a turn does not outrank another's possible command, unless the user
        # marked the turn by hand.
        able, evidence = working, Evidence.TIMING
        rivals = {span.author for span in working} if any(span.manual for span in working) else candidates
    if able and len(rivals) == 1:
        span = max(able, key=lambda span: span.start)
        agreed = len({other.approval for other in able}) == 1
        approval = span.approval_of(path, batch) if agreed else Approval.UNKNOWN
        return Credit(span.author, evidence, span.turn, approval=approval, tool=span.tool)
    return Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=tuple(sorted(candidates))) if candidates else NOBODY
