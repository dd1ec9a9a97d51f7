"""The changes to a file's outline (its existence, name and mode) that have lasted.

As with its lines, a round trip takes nothing over: a stash and its pop, or an undo and its redo.
"""

from collections.abc import Callable, Iterable

from turnd.history.revival import is_round_trip
from turnd.model import GIT, Change

# What a change found, and what it left.
Facet = Callable[[Change], tuple[object, object]]


def existence(change: Change) -> tuple[bool, bool]:
    return change.before.exists, change.after.exists


def name(change: Change) -> tuple[str, str]:
    return change.partner or change.path, change.path


def mode(change: Change) -> tuple[int, int]:
    return change.before.mode, change.after.mode


def lasting(changes: Iterable[Change], facet: Facet) -> list[Change]:
    """Those of a file's `changes` that altered `facet`, without round trips after the first."""
    kept: list[Change] = []
    for change in changes:
        before, after = facet(change)
        if before == after:
            continue
        if len(kept) > 1 and facet(kept[-1]) == (after, before) and _cancels(kept[-1], change):
            kept.pop()
        else:
            kept.append(change)
    return kept


def _cancels(first: Change, second: Change) -> bool:
    written_anew = not first.after.exists and first.before.digest != second.after.digest
    return not written_anew and (is_round_trip(first, second) or first.credit.author == GIT)
