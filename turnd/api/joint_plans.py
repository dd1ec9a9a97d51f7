"""Undo and redo over all the places in which some work was done."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from turnd.api import undoing
from turnd.api.backend import Backend
from turnd.api.undoing import TreePlan
from turnd.api.work import Work
from turnd.api.worktrees import Worktrees
from turnd.errors import Conflict
from turnd.model import GIT
from turnd.paths import path_from
from turnd.plans.clashes import Entangled
from turnd.plans.plan import LeftOut
from turnd.plans.undo import OnConflict
from turnd.store.operations import Operations
from turnd.store.reach import Joint, Reach
from turnd.text import headline, printable

REMOVED = "its worktree has been removed"


class OnAnotherBranch(Conflict):
    """The work is not in the files, because git has checked out another branch."""


def undo_plan(work: Work, on_conflict: OnConflict, force: bool) -> TreePlan:
    home = work._backend
    home.require_present()
    own, others = work.by_place()
    plans, left_out = [("", _undo_in(own, on_conflict, force))], []
    for other in others:
        if other._backend.is_present:
            with _spelling_from(other.folder):
                plans.append((other.folder, _undo_in(other, on_conflict, force)))
        else:
            left_out += [LeftOut(other.spell(file.path), REMOVED) for file in other.diff().files]
    plan = _joined(home, plans, work.description)
    return replace(plan, left_out=[*plan.left_out, *left_out], not_recorded=work.not_recorded())


def redo_plan(backend: Backend, on_conflict: OnConflict, force: bool) -> TreePlan:
    """Takes back the latest undo, restore or discard that was asked for here, wherever it wrote."""
    backend.require_present()
    worktrees, waiting = Worktrees(backend), []
    for worktree in (one for one in worktrees.recorded if one.present):
        with worktrees.reading(worktree):
            place = worktree._backend
            for operation in Operations(place.store).redoable()[:1]:
                joint = Reach(place.store).joint(operation.id)
                if worktree.is_current or (joint and joint.origin == backend.store_folder.name):
                    waiting.append((operation.time, joint, place))
    _, latest, newest = max(waiting, key=lambda one: one[0], default=(0, None, backend))
    places = [place for _, joint, place in waiting if joint == latest] if latest else [newest]
    plans = []
    for place in sorted(places, key=lambda place: place is not backend):
        folder = "" if place is backend else os.path.relpath(place.workspace.root, backend.workspace.root)
        with _spelling_from(folder), place.snapshot():
            plans.append((folder, undoing.redo_plan(place, on_conflict, force)))
    return _joined(backend, plans, plans[0][1].subject)


def _undo_in(work: Work, on_conflict: OnConflict, force: bool) -> TreePlan:
    backend = work._backend
    with backend.snapshot():
        try:
            plan = undoing.undo_plan(backend, work, on_conflict, force)
        except Entangled as conflict:
            if any(clash.change and clash.change.credit.author == GIT for clash in conflict.clashes):
                _refuse_if_on_another_branch(work)
            raise
        if work.changes and not (plan.files or plan.already_undone):
            _refuse_if_on_another_branch(work)
        return plan


def _refuse_if_on_another_branch(work: Work) -> None:
    backend = work._backend
    branches = {Reach(backend.store).branch(turn.number) for turn in work.turns} - {None}
    if len(branches) == 1 and (branch := branches.pop()) and branch != backend.branch:
        now = f"on {headline(backend.branch)}" if backend.branch else "on no branch"
        raise OnAnotherBranch(
            f"Nothing was written: {work.description} was done on the branch {headline(branch)}, "
            f"and {printable(backend.workspace.root.name)} is now {now}",
            f"Run `git switch {printable(branch)}` there, and undo it then.",
        ) from None


@contextmanager
def _spelling_from(folder: str) -> Iterator[None]:
    try:
        yield
    except Conflict as conflict:
        conflict.respell(lambda path: path_from(folder, path))
        raise


def _joined(backend: Backend, plans: Sequence[tuple[str, TreePlan]], subject: str) -> TreePlan:
    """Combines the plans of several places into one. Their folders are relative to the root of `backend`."""
    first = plans[0][1]
    if len(plans) == 1 and first._backend is backend and backend.origin is None:
        return first
    joint = Joint((backend.origin or backend).store_folder.name, os.urandom(8).hex())
    return replace(first, subject=subject).joined([(at, replace(plan, _joint=joint)) for at, plan in plans])
