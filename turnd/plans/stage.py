"""Planning a stage or a commit: each file as git has it, with the selected work and no other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.git.repositories import Repositories
from turnd.model import ABSENT, OUTSIDE, Change, Version
from turnd.plans.as_it_stands import as_it_stands, missing_for
from turnd.plans.clashes import Entangled, HasDependencies, clashes_of
from turnd.plans.plan import Clash, LeftOut
from turnd.store.lineage import path_before
from turnd.views.git_side import GitSide
from turnd.views.pending import is_agents
from turnd.views.work import ChosenWork
from turnd.weave.atoms import Atoms, Facet, changes_in
from turnd.weave.cells import Line
from turnd.weave.dependencies import Dependency, Reason, dependencies
from turnd.weave.passing import round_trips
from turnd.weave.replay import Weave
from turnd.weave.states import FileState, reinstated, superseded, with_name, with_work

_NEEDED_BECAUSE = {
    Reason.REMOVED: "wrote the lines that it rewrites",
    Reason.INSIDE: "wrote the lines that it is inside",
    Reason.AROUND: "made the place of its lines",
    Reason.AGAIN: "removed a block that it writes again",
    Reason.FILE: "made the file what it was",
}
_IGNORED = "git ignores it"


class Entry(NamedTuple):
    """What git is to hold at a path, as it would be on disk."""

    version: Version
    content: bytes | None  # None if the store already has the content.


class StagedFile(NamedTuple):
    old_path: str
    path: str
    existed: bool
    entry: Entry
    changes: list[Change]


@dataclass
class StagePlan:
    subject: str
    repositories: Repositories
    files: list[StagedFile] = field(default_factory=list)
    # For a commit: the same work on top of the index, which must not fall behind the new commit.
    index_files: list[StagedFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    taken_along: list[Change] = field(default_factory=list)
    with_dependencies: bool = False
    already_undone: bool = False  # Some of the work has been undone.
    # Lines of the work that are no longer in the file, with who removed them. Git gets the "included" ones
    # anyway, and not the "left out" ones.
    gone_included: list[Clash] = field(default_factory=list)
    gone_left_out: list[Clash] = field(default_factory=list)


def entries_of(files: list[StagedFile]) -> dict[str, Entry]:
    """By path. A file that arrives at a path wins over one that leaves it."""
    leaving = {file.old_path: Entry(ABSENT, None) for file in files if file.existed}
    return leaving | {file.path: file.entry for file in files if file.entry.version.exists}


def plan_stage(
    work: ChosenWork,
    with_dependencies: bool = False,
    commit: bool = False,
    leave_out_gone: bool = False,
    current: bool = False,
) -> StagePlan:
    """Adds the work to the index, or with `commit` to the last commit. Raises `Entangled` if the work builds
    on other work that is missing there.

    A turn is given as it was recorded, unless `leave_out_gone` drops the lines that the user has removed.
    `current` gives it as it stands now instead.
    """
    store, paths = work.store, [path for p in work.files for path in (p.file.old_path, p.file.path)]
    index = GitSide(store, work.git(), index=True)
    side = GitSide(store, work.git()) if commit else index
    if any(index.repositories.around(path) is None for path in paths or [""]):
        raise TurndError(f"{work.git().root} is not a git repository", "Make it one with `git init`.")
    index.load(paths)
    side.load(paths)
    plan = StagePlan(work.description, index.repositories, with_dependencies=with_dependencies)
    clashes: list[Clash] = []
    ignored = index.repositories.ignored(paths)
    for chosen in work.files:
        if chosen.file.after.exists and ignored.issuperset((chosen.file.old_path, chosen.file.path)):
            # Git ignores the file, so it also lacks everything that this work builds on.
            plan.left_out.append(LeftOut(chosen.file.path, _IGNORED))
            continue
        weave, selected = chosen.work()
        # One change, asked for by its number, is given as it was recorded.
        atoms = selected if work.selection.selector.change else selected - weave.undone
        plan.already_undone |= atoms != selected
        atoms -= round_trips(weave, selected)
        base = side.state(weave)
        if current:
            selected, atoms = atoms, as_it_stands(weave, base, atoms)
            plan.taken_along += [weave.changes[n] for n in sorted(changes_in(atoms) - changes_in(selected))]
        else:
            atoms = _without_gone(plan, weave, base, atoms, work.stands, leave_out_gone)
        if not atoms:
            continue
        atoms = atoms if base.exists else with_name(weave, atoms, Facet.NEW_NAME)
        needs = missing_for if current else partial(dependencies, forgiving=work.stands)
        atoms, missing = _completed(plan, weave, base, atoms, needs)
        if any(clash.change is None for clash in missing) and not (base.exists or weave.version.exists):
            plan.left_out.append(LeftOut(weave.path, "it has since been deleted"))
            continue
        clashes += missing
        files = [] if missing else _applied(weave, base, atoms)
        if unknown := next((file for file in files if not file.entry.version.known), None):
            plan.left_out.append(
                LeftOut(unknown.path, f"it is not captured ({unknown.entry.version.reason})")
            )
        elif files:
            plan.files += files
            if commit:
                is_same = index.agrees_with(side, weave)
                plan.index_files += files if is_same else _applied(weave, index.state(weave), atoms)
    if clashes:
        raise _refusal(plan, clashes, commit, None if current else work.selection.changes[-1])
    _leave_out_what_git_would(plan)
    return plan


def _refusal(plan: StagePlan, clashes: list[Clash], commit: bool, last: Change | None) -> Entangled:
    """`last` is the work's last change, unless the work is taken as it stands now."""
    where = "the last commit" if commit else "the index"
    opening = f"Nothing was written: {plan.subject} builds on work that is not in {where}:"
    others = [clash.change.id for clash in clashes if clash.change]
    if plan.with_dependencies or len(others) < len(clashes):
        hint = f"{'Commit' if commit else 'Stage'} the older work first: `git add -p` can pick it out."
        return Entangled(opening, clashes, hint)
    if last and min(others) > last.id:
        return HasDependencies(opening, clashes, "Add `--current` to take the work as it stands now.")
    hint = "Add `--with-earlier-work` (or `--with-dependencies`) to take that work along."
    return HasDependencies(opening, clashes, hint)


def _leave_out_what_git_would(plan: StagePlan) -> None:
    """Leaves out what `git add` would: ignored files, which may hold secrets, and files that only seem
    deleted because a sparse checkout hides them."""
    arriving = (file for file in plan.files if not file.existed or file.path != file.old_path)
    ignored = plan.repositories.ignored(file.path for file in arriving if file.entry.version.exists)
    hidden = plan.repositories.hidden(file.path for file in plan.files if not file.entry.version.exists)
    reasons = dict.fromkeys(ignored, _IGNORED)
    reasons |= dict.fromkeys(hidden, "git skips it in the work tree, as in a sparse checkout")
    plan.files = [file for file in plan.files if file.path not in reasons]
    plan.index_files = [file for file in plan.index_files if file.path not in reasons]
    plan.left_out += [LeftOut(*entry) for entry in sorted(reasons.items())]


def _without_gone(
    plan: StagePlan, weave: Weave, base: FileState, work: Atoms, stands: bool, leave_out: bool
) -> Atoms:
    """`work` without lines that have since been removed.

    With `stands` all such lines are dropped, and so is the removal of any line that is back. Otherwise only
    those that the user removed are, and only with `leave_out`.
    """
    gone, held = superseded(weave, work), set(base.lines)
    lines = [cell for cell in weave.touched(gone) if isinstance(cell, Line) and cell not in held]
    if not stands:
        lines = [line for line in lines if _is_users(weave.changes.get(line.maker))]
        others = {cell for cell in weave.touched(gone) if isinstance(cell, Line)}.difference(lines)
        gone = frozenset(atom for atom in gone if weave.cells(atom.change)[atom.n] not in others)
    found = [Dependency(line.maker, Reason.REMOVED, [line]) for line in lines]
    named = clashes_of(weave, found, {Reason.REMOVED: "removed or rewrote them"})
    (plan.gone_left_out if stands or leave_out else plan.gone_included).extend(named)
    if stands:
        return work - gone - reinstated(weave, work)
    return work - gone if leave_out and lines else work


def _is_users(change: Change | None) -> bool:
    return change is not None and change.credit.author == OUTSIDE and not is_agents(change)


def _completed(
    plan: StagePlan,
    weave: Weave,
    base: FileState,
    work: Atoms,
    needs: Callable[[Weave, FileState, Atoms], list[Dependency]],
) -> tuple[Atoms, list[Clash]]:
    """Returns `work` plus what it depends on, where taking that is allowed, and clashes for what is still
    missing."""
    while found := needs(weave, base, work):
        grown = work | (weave.atoms_of(dependency.other for dependency in found) - weave.undone)
        if not plan.with_dependencies or grown == work:
            return work, clashes_of(weave, found, _NEEDED_BECAUSE)
        plan.taken_along += [weave.changes[other] for other in sorted(changes_in(grown - work))]
        work = grown
    return work, []


def _applied(weave: Weave, base: FileState, work: Atoms) -> list[StagedFile]:
    """The file with the work applied, and a deletion for each old name of the file that git still has."""
    changes = [weave.changes[change] for change in sorted(changes_in(work))]
    result = with_work(weave, base, work)
    if not result.coherent:
        return []
    old_path = base.names[0] if base.names else path_before(changes[0])
    path = result.names[0] if result.names else old_path
    stale = (name for name in base.names[1:] if name not in result.names)
    files = [StagedFile(name, name, True, Entry(ABSENT, None), changes) for name in stale]
    if not result._replace(names=result.names[:1]).reads_like(base._replace(names=base.names[:1])):
        files.append(StagedFile(old_path, path, base.exists, Entry(*result.version()), changes))
    return files
