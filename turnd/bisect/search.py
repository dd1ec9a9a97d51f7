"""Bisecting the ledger: which states to try, and which work the results point to.

The states are the ends of turns, in the order in which they came. A command that fails, passes and fails
again has several first failures, and any one of them may be found.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from turnd.errors import BadUsage, TurndError
from turnd.model import Change, Turn
from turnd.store.store import Store


class Verdict(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    SKIPPED = "skipped"


class Point(NamedTuple):
    position: int
    label: str  # "after turn 7"
    turn: Turn | None = None  # The one that ends here.


class Result(StrEnum):
    TURN = "turn"
    OUTSIDE = "outside any turn"
    FORGOTTEN = "forgotten work"  # Which may have been a turn.
    FAILS_AT_START = "fails at the start"
    PASSES_AT_END = "passes at the end"
    UNDECIDED = "undecided"  # Skipped states lie next to the first failure.


class Conclusion(NamedTuple):
    result: Result
    good: Point | None = None
    bad: Point | None = None
    turn: Turn | None = None
    suspects: Sequence[Turn] = ()  # The other turns that changed files between the two points.
    strays: Sequence[Change] = ()  # The changes between them that belong to no turn.


# Given a point, and about how many more will follow.
Test = Callable[[Point, int], Verdict]


def points_to_try(store: Store, good: int | None = None, bad: int | None = None) -> list[Point]:
    """From after turn `good`, or before the first, to after turn `bad`, or now."""
    changing = store.turns.select("EXISTS (SELECT 1 FROM changes WHERE turn = number)")
    if not changing:
        raise TurndError("No turn has changed a file yet", "List the turns with `turnctl log`.")
    earliest = min(changing, key=lambda turn: turn.start)
    first = Point(earliest.start, f"before turn {earliest.number}") if good is None else _end(store, good)
    last = Point(store.ledger.position(), "now") if bad is None else _end(store, bad)
    if first.position >= last.position:
        raise BadUsage(
            f"Nothing changed between {first.label} and {last.label}", "Give `--good` an earlier turn."
        )
    points = {first.position: first}
    for turn in sorted(changing, key=lambda turn: turn.ended or 0):
        if turn.end is not None and first.position < turn.end <= last.position:
            points.setdefault(turn.end, Point(turn.end, f"after turn {turn.number}", turn))
    points.setdefault(last.position, last)
    return sorted(points.values(), key=lambda point: point.position)


def _end(store: Store, number: int) -> Point:
    turn = store.turns.get(number)
    if turn.end is None:
        raise TurndError(f"Turn {number} is still open", "Wait for its end, or name an earlier turn.")
    return Point(turn.end, f"after turn {number}", turn)


def search(store: Store, points: Sequence[Point], test: Test) -> Conclusion:
    low, high = 0, len(points) - 1
    verdicts = {high: test(points[high], 1 + _steps(high))}
    if verdicts[high] is Verdict.PASSES:
        return Conclusion(Result.PASSES_AT_END, good=points[high])
    verdicts[low] = test(points[low], _steps(high))
    if verdicts[low] is Verdict.FAILS:
        return Conclusion(Result.FAILS_AT_START, bad=points[low])
    while untried := [index for index in range(low + 1, high) if index not in verdicts]:
        # Each skip sends the next try further from the middle, since neighbours tend to share its fault.
        skipped = [index for index in verdicts if low < index < high]
        index = _farthest(untried, [low, high, *skipped])
        verdicts[index] = test(points[index], max(0, _steps(len(untried) + 1) - 1))
        if verdicts[index] is Verdict.PASSES:
            low = index
        elif verdicts[index] is Verdict.FAILS:
            high = index
    good, bad = points[low], points[high]
    if high - low > 1 or Verdict.SKIPPED in (verdicts[low], verdicts[high]):
        turns, strays = _work_between(store, good, bad)
        return Conclusion(
            Result.UNDECIDED,
            good if verdicts[low] is Verdict.PASSES else None,
            bad if verdicts[high] is Verdict.FAILS else None,
            suspects=turns,
            strays=strays,
        )
    return _accuse(store, *_narrowed(store, good, bad, test))


def _steps(intervals: int) -> int:
    return (intervals - 1).bit_length()


def _farthest(untried: Sequence[int], tried: Sequence[int]) -> int:
    return max(untried, key=lambda index: min(abs(index - other) for other in tried))


def _narrowed(store: Store, good: Point, bad: Point, test: Test) -> tuple[Point, Point]:
    """Runs the test once more, to tell a turn's own work from what changed just before the turn began."""
    turns, _ = _work_between(store, good, bad)
    turn = bad.turn if bad.turn in turns else next(iter(turns), None)
    if turn is None or not good.position < turn.start < bad.position:
        return good, bad
    start = Point(turn.start, f"before turn {turn.number}")
    verdict = test(start, 0)
    return (start if verdict is Verdict.PASSES else good), (start if verdict is Verdict.FAILS else bad)


def _accuse(store: Store, good: Point, bad: Point) -> Conclusion:
    turns, strays = _work_between(store, good, bad)
    # If no turn ends at the failure, blame the first that was at work, unless some changes belong to no turn.
    turn = bad.turn if bad.turn in turns else turns[0] if turns and not strays else None
    suspects = [other for other in turns if other != turn]
    forgotten = any(change.credit.author is None for change in strays)
    result = Result.TURN if turn else Result.FORGOTTEN if forgotten else Result.OUTSIDE
    return Conclusion(result, good, bad, turn, suspects, strays)


def _work_between(store: Store, good: Point, bad: Point) -> tuple[list[Turn], list[Change]]:
    changes = store.ledger.select("id > ? AND id <= ?", [good.position, bad.position])
    numbers = sorted({change.credit.turn for change in changes if change.credit.turn})
    strays = [change for change in changes if not change.credit.turn and not change.crosses_file_set]
    return [turn for turn in map(store.turns.find, numbers) if turn], strays
