"""Planning an undo: each file as it is now, without the selected work. A redo is the undo of an undo.

Every line of other work stays, or the plan names that work as a clash. This is about text: the result may
not compile.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from turnd.errors import TurndError
from turnd.model import Change
from turnd.paths import folders_above
from turnd.plans.clashes import Entangled, HasDependents, clashes_of
from turnd.plans.plan import CROSSED, Clash, LeftOut, Plan, Span, Write, folders_made
from turnd.plans.through_layout import undo_through_layout
from turnd.store.lineage import path_before
from turnd.store.marks import KeptMarks
from turnd.store.operations import Action, Operations
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.diff import file_diffs
from turnd.views.file_diff import FileDiff
from turnd.views.git_side import GitSide
from turnd.views.selection import PENDING
from turnd.views.work import ChosenWork
from turnd.weave.atoms import Atoms, Facet, changes_in
from turnd.weave.cells import Line
from turnd.weave.dependencies import Dependency, Reason
from turnd.weave.dependents import already_back, dependents, uncovered
from turnd.weave.replay import Weave, balance
from turnd.weave.states import FileState, edits_of, replaced_in, undone_already, with_name, without


class OnConflict(Enum):
    REFUSE = auto()
    TAKE_DEPENDENTS = auto()
    SKIP = auto()


def plan_undo(work: ChosenWork, on_conflict: OnConflict = OnConflict.REFUSE) -> Plan:
    """Raises `Entangled` if later work is in the way."""
    store = work.store
    planner = _Planner(store, Plan(Action.UNDO, work.description), on_conflict, forgiving=work.stands)
    may_uncover = work.stands and on_conflict is OnConflict.TAKE_DEPENDENTS
    head = GitSide(store, work.git()) if may_uncover else None
    if head:
        head.load(file.path for file, _ in work.files)
    for file, picks in work.files:
        if picks is None and file.is_unbroken and file.is_latest:
            planner.return_exactly(file)
        else:
            weave, atoms = file.work(picks)
            copy = None if weave.version.exists else store.cached(Weaves).living_copy(weave)
            weave = copy if copy and changes_in(atoms) <= copy.changes.keys() else weave
            hidden = _overwritten(work, head, weave, atoms, file.work()[1] - atoms) if head else frozenset()
            planner.take_out(
                weave, atoms if picks is None else with_name(weave, atoms, Facet.OLD_NAME), hidden
            )
    plan = planner.finish()
    arrivals = (c for write in plan.writes for c in write.changes if c.partner or not c.before.exists)
    plan.folders = folders_made(store, plan.vacated, {_span_of(store, change) for change in arrivals})
    return plan


def plan_redo(store: Store, on_conflict: OnConflict = OnConflict.REFUSE) -> Plan:
    operations = Operations(store)
    latest = next(iter(operations.redoable()), None)
    if latest is None:
        raise TurndError("There is nothing to redo", "`redo` takes back an undo, a restore or a discard.")
    planner = _Planner(store, Plan(Action.REDO, latest.title, takes_back=latest.id), on_conflict)
    for file in file_diffs(store, operations.changes(latest)):
        if file.is_unbroken and store.files.version(file.changes[-1].path) == file.after:
            planner.return_exactly(file)
        else:
            planner.take_out(*file.work())
    plan = planner.finish()
    plan.folders = set(latest.folders)
    return plan


def _overwritten(work: ChosenWork, head: GitSide, weave: Weave, chosen: Atoms, unchosen: Atoms) -> Atoms:
    """What the changes of work as it stands also did, and that is neither kept nor committed.

    Of a change that is chosen in part, only the chosen edits count.
    """
    edits = (edit for edit, _, _ in edits_of(weave, weave.touched(chosen)))
    rest = weave.atoms_of(changes_in(chosen) - changes_in(unchosen)).union(*map(weave.atoms_in, edits))
    rest -= chosen | unchosen | weave.undone
    base = head.state(weave)
    held, texts = {*base.lines, *replaced_in(weave, base)}, set(base.texts)
    if work.selection.selector.word == PENDING:
        rest -= KeptMarks(work.store).atoms(weave)
    return frozenset(
        weave.atom(line, change)
        for line, changes in weave.touched(rest).items()
        if isinstance(line, Line) and (line not in held if balance(line, changes) > 0 else line.text in texts)
        for change in changes
        if change > base.position
    )


def _span_of(store: Store, change: Change) -> Span:
    """The span in which a folder must have appeared to count as created by `change`."""
    if turn := change.credit.turn and store.turns.find(change.credit.turn):
        return Span(turn.start, store.ledger.position() if turn.end is None else turn.end, turn.started)
    return Span(store.ledger.before_capture_of(change), change.id - 1)


class _Planner:
    def __init__(self, store: Store, plan: Plan, on_conflict: OnConflict, forgiving: bool = False) -> None:
        self._store = store
        self._plan = plan
        self._on_conflict = on_conflict
        self._forgiving = forgiving
        self._clashes: list[Clash] = []

    def return_exactly(self, file: FileDiff) -> None:
        """Goes straight back to the version before, which needs no weave."""
        first, last = file.changes[0], file.changes[-1]
        taken_out = dict.fromkeys(change.id for change in file.changes)
        self._plan.add(
            Write(last.path, path_before(first), last.after, first.before, None, file.changes, taken_out)
        )

    def take_out(self, weave: Weave, selected: Atoms, hidden: Atoms = frozenset()) -> None:
        """`hidden` is more of the work, which matters only if the later work that hides it is taken out."""
        work = selected - weave.undone
        retyped = already_back(weave, work)
        work -= retyped | undone_already(weave, work)
        self._plan.already_undone |= work != selected
        if not work:
            return
        first = weave.changes[min(changes_in(work))]
        if any(change.crosses_file_set and change.id > first.id for change in weave.changes.values()):
            self._plan.left_out.append(LeftOut(weave.path, CROSSED))
        elif not (weave.version.known and first.before.known):
            self._plan.add(Write(weave.path, weave.path, weave.version, first.before))
        elif not dependents(weave, work, self._forgiving):
            self._write(weave, work, without(weave, work), changes_in(work))
        elif through := undo_through_layout(weave, work, self._forgiving):
            self._write(weave, through.work, through.result, changes_in(work))
            self._plan.laid_out += [weave.changes[change] for change in through.formatters]
        elif work := self._disentangled(weave, work, hidden | retyped | (selected & weave.undone)):
            self._write(weave, work, without(weave, work), changes_in(work))

    def _write(self, weave: Weave, work: Atoms, result: FileState, named: set[int]) -> None:
        changes = [weave.changes[change] for change in sorted(named)]
        path = result.names[0] if result.names else weave.path
        self._plan.add(
            Write(weave.path, path, weave.version, *result.version(), changes, weave.compact(work))
        )

    def finish(self) -> Plan:
        plan = self._plan
        while blocked := dict(self._occupied()):
            self._clashes += [clash for clash in blocked.values() if clash]
            plan.already_undone |= None in blocked.values()
            plan.writes = [write for index, write in enumerate(plan.writes) if index not in blocked]
        if self._clashes and self._on_conflict is not OnConflict.SKIP:
            opening = f"Later work depends on {plan.subject}, so nothing was written:"
            skip = "`--skip-conflicts` to leave those lines and do the rest."
            if self._on_conflict is OnConflict.TAKE_DEPENDENTS:
                raise Entangled(opening, self._clashes, f"Add {skip}")
            hint = f"Add `--with-later-work` (or `--with-dependents`) to take that work out too, or {skip}"
            raise HasDependents(opening, self._clashes, hint)
        plan.skipped = self._clashes
        return plan

    def _disentangled(self, weave: Weave, work: Atoms, hidden: Atoms) -> Atoms:
        """`work`, grown or cut down until nothing depends on it."""
        while work and (found := dependents(weave, work, self._forgiving)):
            if self._on_conflict is OnConflict.TAKE_DEPENDENTS:
                # An undo is never taken along, since that would bring back what the user has rejected.
                later = (d.other for d in found if not weave.is_turnds(d.other))
                grown = work | (weave.atoms_of(later) - weave.undone)
                grown -= undone_already(weave, grown) - work
                if grown != work:
                    others = sorted(changes_in(grown - work))
                    self._plan.taken_along += [weave.changes[other] for other in others]
                    work = grown | uncovered(weave, hidden, grown)
                    continue
            self._clashes += clashes_of(weave, found)
            rest = _clear_of(weave, work, found)
            work = rest if self._on_conflict is OnConflict.SKIP and rest != work else frozenset()
        return work

    def _occupied(self) -> Iterator[tuple[int, Clash | None]]:
        """The index of each write whose path another file has taken, with a clash.

        The clash is None if that file is exactly what the write would make.
        """
        files, vacated = self._store.files, self._plan.vacated
        claimed = set[str]()
        # Of two files that had one path, a file that moves back comes before one that was deleted.
        for index, write in sorted(enumerate(self._plan.writes), key=lambda pair: not pair[1].before.exists):
            if not write.after.exists or (write.before.exists and write.path == write.old_path):
                continue
            above = [folder for folder in folders_above(write.path) if files.version(folder).exists]
            taken = [path for path in (*above, *files.tree([write.path])) if path not in vacated]
            if not write.before.exists and taken == [write.path] and files.version(write.path) == write.after:
                yield index, None
            elif taken or write.path in claimed:
                path = taken[0] if taken else write.path
                yield index, Clash(path, self._store.ledger.latest_of(path), "put another file in its place")
            claimed.add(write.path)


def _clear_of(weave: Weave, work: Atoms, found: Sequence[Dependency]) -> Atoms:
    """`work` without the edits that the later work in `found` depends on."""
    if any(dependency.reason is Reason.FILE for dependency in found):
        return frozenset()
    edits = [dependency.edit for dependency in found if dependency.edit]
    stuck = {atom for edit in edits for atom in weave.atoms_in(edit)}
    for edit in edits:
        change = weave.changes[edit.change]
        ends = {line.no_newline for line in edit.lines}
        # A rename or a change of mode can be undone without the edit beside it. A creation cannot.
        whole = change.before.exists != change.after.exists
        stuck |= {
            weave.atom(cell, change.id) for cell in weave.facets(change.id).values() if whole or cell in ends
        }
    return work - stuck
