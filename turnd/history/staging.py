"""Planning a stage or a commit: each file as git has it, with the selected work and no other."""

from dataclasses import dataclass, field
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.history.clashes import Entangled, HasDependencies, clash_of
from turnd.history.committed import GitSide, Repositories
from turnd.history.dependencies import Reason, dependencies
from turnd.history.lineage import path_before
from turnd.history.parts import FileState, Part, part_of, with_part
from turnd.history.pending import same_state
from turnd.history.plans import Clash, LeftOut, version_of
from turnd.history.reversal import NOTHING, is_empty, still_standing, undone_part
from turnd.history.weave import Weave
from turnd.history.work import Work
from turnd.model import ABSENT, Change, Version

_NEEDED_BECAUSE = {
    Reason.REMOVED: "wrote the lines that it rewrites",
    Reason.INSIDE: "wrote the lines that it is inside",
    Reason.FILE: "made the file what it was",
}


class Entry(NamedTuple):
    """What git is to hold at a path, as it would be on disk."""

    version: Version
    content: bytes | None  # None where the store has it.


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
    # Of a commit: the same work on top of the index, which must not fall behind the new commit.
    index_files: list[StagedFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    taken_along: list[Change] = field(default_factory=list)
    with_dependencies: bool = False
    already_undone: bool = False  # Some of the work is.


def entries_of(files: list[StagedFile]) -> dict[str, Entry]:
    """By path. A file that arrives at a path wins over one that leaves it."""
    leaving = {file.old_path: Entry(ABSENT, None) for file in files if file.existed}
    return leaving | {file.path: file.entry for file in files if file.entry.version.exists}


def plan_stage(work: Work, with_dependencies: bool = False, commit: bool = False) -> StagePlan:
    """On top of the index, or with `commit` of the last commit. Raises `Entangled` if that lacks work."""
    store, paths = work.store, [path for p in work.pieces for path in (p.file.old_path, p.file.path)]
    index = GitSide(store, work.git(), index=True)
    side = GitSide(store, work.git()) if commit else index
    if any(index.repositories.around(path) is None for path in paths or [""]):
        raise TurndError(f"{work.git().root} is not a git repository", "Make it one with `git init`.")
    index.load(paths)
    side.load(paths)
    plan = StagePlan(work.description, index.repositories, with_dependencies=with_dependencies)
    clashes: list[Clash] = []
    for piece in work.pieces:
        weave, selected = work.part(piece)
        # One change, asked for by its number, is given as it was recorded.
        undone = undone_part(weave) if work.selection.selector.change is None else NOTHING
        part = still_standing(weave, selected, undone)
        plan.already_undone |= not is_empty(selected & undone)
        if is_empty(part):
            continue
        base = side.state(weave)
        part, missing = _completed(plan, weave, base, part)
        if any(clash.change is None for clash in missing) and not (base.exists or weave.version.exists):
            plan.left_out.append(LeftOut(weave.path, "it has since been deleted"))
            continue
        clashes += missing
        plan.files += _stale_names(weave, base, part)
        if commit:
            plan.index_files += _stale_names(weave, index.state(weave), part)
        if missing or not (file := _applied(weave, base, part)):
            continue
        if not file.entry.version.known:
            plan.left_out.append(LeftOut(file.path, f"it is not captured ({file.entry.version.reason})"))
            continue
        plan.files.append(file)
        if commit and (staged := _applied(weave, index.state(weave), part)):
            plan.index_files.append(staged)
    if clashes:
        where = "the last commit" if commit else "the index"
        opening = f"Nothing was written: {plan.subject} builds on work that is not in {where}:"
        if with_dependencies or any(clash.change is None for clash in clashes):
            hint = f"{'Commit' if commit else 'Stage'} the older work first: `git add -p` can pick it out."
            raise Entangled(opening, clashes, hint)
        raise HasDependencies(opening, clashes, "Add `--with-dependencies` to take that work along.")
    _leave_out_what_git_would(plan)
    return plan


def _leave_out_what_git_would(plan: StagePlan) -> None:
    """A recorded file may be ignored, and hold secrets. One that is gone may only be out of sight."""
    arriving = (file for file in plan.files if not file.existed or file.path != file.old_path)
    ignored = plan.repositories.ignored(file.path for file in arriving if file.entry.version.exists)
    hidden = plan.repositories.hidden(file.path for file in plan.files if not file.entry.version.exists)
    reasons = dict.fromkeys(ignored, "git ignores it")
    reasons |= dict.fromkeys(hidden, "git skips it in the work tree, as in a sparse checkout")
    plan.files = [file for file in plan.files if file.path not in reasons]
    plan.index_files = [file for file in plan.index_files if file.path not in reasons]
    plan.left_out += [LeftOut(*entry) for entry in sorted(reasons.items())]


def _completed(plan: StagePlan, weave: Weave, base: FileState, part: Part) -> tuple[Part, list[Clash]]:
    """`part` with what it needs, if that may be taken along; and what it still lacks."""
    while found := dependencies(weave, base, part):
        others = [dependency.change for dependency in found if dependency.change]
        grown = part | part_of(weave, (change.id for change in others))
        if not plan.with_dependencies or grown == part:
            return part, [clash_of(weave, d, _NEEDED_BECAUSE[d.reason]) for d in found]
        plan.taken_along += [change for change in others if change.id not in part.change_ids]
        part = grown
    return part, []


def _stale_names(weave: Weave, base: FileState, part: Part) -> list[StagedFile]:
    """The deletions that `base` lacks of the renames in `part`."""
    renames = {weave.changes[number].partner: weave.changes[number] for number in sorted(part.changes)}
    return [
        StagedFile(name, name, True, Entry(ABSENT, None), [renames[name]])
        for name in base.stale_names
        if name in renames
    ]


def _applied(weave: Weave, base: FileState, part: Part) -> StagedFile | None:
    changes = [weave.changes[change] for change in sorted(part.change_ids)]
    if not base.exists:
        base = base._replace(path=path_before(changes[0]))
    result = with_part(weave, base, part)
    if same_state(base, result) or not result.coherent:
        return None
    path = result.path if result.exists else base.path
    return StagedFile(base.path, path, base.exists, Entry(*version_of(result)), changes)
