"""Changes that are taken straight back, as a stash is by its pop. What they show is nobody's work."""

from turnd.model import GIT, Change
from turnd.weave.atoms import BASELINE, Atom, Atoms, changes_in
from turnd.weave.cells import Cell
from turnd.weave.replay import Weave


def is_same_work(first: Change, second: Change) -> bool:
    return (first.credit.author, first.credit.turn) == (second.credit.author, second.credit.turn)


def is_round_trip(first: Change, second: Change) -> bool:
    """Whether `second`, where it reverses `first`, is no new work: a pop after a stash, or a switch back."""
    return is_same_work(first, second) or GIT in (first.credit.author, second.credit.author)


def is_passing(change: Change, following: Change | None) -> bool:
    """Whether the file's next change takes this one straight back, as a pop does a stash."""
    return following is not None and following.after == change.before and is_same_work(change, following)


def only_in_passing(weave: Weave, cell: Cell) -> bool:
    """Whether a stash wrote it and the pop removed it. It is then git's copy, and nobody's work."""
    events = cell.events
    if cell.alive or events[0] == BASELINE or cell.maker != events[1]:
        return False
    return is_passing(weave.changes[events[0]], weave.changes[events[1]])


def round_trips(weave: Weave, work: Atoms) -> Atoms:
    """What one change of `work` did and another took straight back, as a stash and its pop do.

    Trips nest: a stash of a renamed file may delete it under one name and write it under the other.
    """
    own, begun, atoms = changes_in(work), list[Change](), set[Atom]()
    for change in weave.changes.values():
        if change.id not in own:
            begun.clear()
        elif begun and is_passing(begun[-1], change):
            first = begun.pop().id
            for cell in set(weave.cells(first).values()).intersection(weave.cells(change.id).values()):
                pair = {weave.atom(cell, first), weave.atom(cell, change.id)}
                atoms |= pair if pair <= work else set()
        else:
            begun.append(change)
    return frozenset(atoms)
