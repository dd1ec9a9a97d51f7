"""Planning an undo: each file as it is now, without the selected work. A redo is the undo of an undo.

Every line of other work stays, or the plan names that work as a clash. This is about text: the result may
not compile.
"""

import os
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from turnd.errors import TurndError
from turnd.history.clashes import Entangled, HasDependents, clash_of
from turnd.history.dependencies import Dependency, Reason, dependents
from turnd.history.diff import FileDiff, file_diffs
from turnd.history.lineage import onward
from turnd.history.parts import FileState, Part, part_of, state_at, without
from turnd.history.plans import CROSSED, Clash, LeftOut, Plan, Span, Write, folders_made, version_of
from turnd.history.reversal import (
    NOTHING,
    alters_file,
    events_of,
    is_empty,
    minus,
    still_standing,
    undone_part,
)
from turnd.history.weave import Weave
from turnd.history.work import Work
from turnd.model import Change, Version
from turnd.paths import folders_above
from turnd.store.operations import Action, ExactEdits, Operations
from turnd.store.store import Store


class OnConflict(Enum):
    REFUSE = auto()
    TAKE_DEPENDENTS = auto()
    SKIP = auto()


def plan_undo(work: Work, on_conflict: OnConflict = OnConflict.REFUSE) -> Plan:
    """Raises `Entangled` if later work is in the way."""
    store = work.store
    planner = _Planner(store, Plan(Action.UNDO, work.description), on_conflict)
    for piece in work.pieces:
        if not (
            work.takes_whole_changes and planner.return_exactly(piece.file, _is_latest(store, piece.file))
        ):
            planner.take_out(piece.file, *work.part(piece))
    plan = planner.finish()
    taken = [change for write in plan.writes for change in write.changes if alters_file(change)]
    plan.folders = folders_made(store, plan.vacated, {_span_of(store, change) for change in taken})
    return plan


def plan_redo(store: Store, on_conflict: OnConflict = OnConflict.REFUSE) -> Plan:
    operations = Operations(store)
    latest = next(iter(operations.redoable()), None)
    if latest is None:
        raise TurndError("There is nothing to redo", "`redo` takes back an undo, a restore or a discard.")
    planner = _Planner(store, Plan(Action.REDO, latest.title, takes_back=latest.id), on_conflict)
    for file in file_diffs(store, operations.changes(latest)):
        if not planner.return_exactly(file, _reads_as_left(store, file)):
            planner.take_out(file, *file.part())
    plan = planner.finish()
    plan.folders = set(latest.folders)
    return plan


def _is_latest(store: Store, file: FileDiff) -> bool:
    """Whether turnd has exactly reversed anything that came after the file's selected changes."""
    if not _reads_as_left(store, file):
        return False
    last = file.changes[-1]
    standing: list[Version] = []  # What each later change started from.
    for change in store.ledger.select("path = ? AND id > ?", [os.fsencode(last.path), last.id]):
        # An undo of some lines may give an earlier version by chance, in other lines that read the same.
        if change.credit.operation and change.after in standing and not Operations(store).exact_edits(change):
            del standing[len(standing) - 1 - standing[::-1].index(change.after) :]
        else:
            standing.append(change.before)
    return not standing


def _reads_as_left(store: Store, file: FileDiff) -> bool:
    first, last = file.changes[0], file.changes[-1]
    unbroken = first is last or len(onward(store, first, last.id)) == len(file.changes)
    return unbroken and store.files.version(last.path) == last.after


def _span_of(store: Store, change: Change) -> Span:
    """When a folder must have appeared, to count as made along with `change`."""
    if turn := change.credit.turn and store.turns.find(change.credit.turn):
        return Span(turn.start, store.ledger.position() if turn.end is None else turn.end, turn.started)
    query = "SELECT coalesce(max(id), 0) FROM changes WHERE id < ? AND time != ?"
    return Span(store.db.execute(query, (change.id, change.time)).fetchone()[0], change.id - 1)


class _Planner:
    def __init__(self, store: Store, plan: Plan, on_conflict: OnConflict) -> None:
        self._store = store
        self._plan = plan
        self._on_conflict = on_conflict
        self._clashes: list[Clash] = []

    def return_exactly(self, file: FileDiff, possible: bool) -> bool:
        """Goes straight back to the version before, which needs no weave."""
        if possible:
            last = file.changes[-1]
            self._plan.add(Write(last.path, file.old_path, last.after, file.before, None, file.changes))
        return possible

    def take_out(self, file: FileDiff, weave: Weave, selected: Part) -> None:
        if any(c.crosses_file_set and c.id > file.changes[0].id for c in weave.changes.values()):
            self._plan.left_out.append(LeftOut(weave.path, CROSSED))
            return
        undone = undone_part(weave)
        part = still_standing(weave, selected, undone)
        self._plan.already_undone |= not is_empty(selected & undone)
        if is_empty(part):
            return
        earlier = weave.changes[min(part.change_ids)].before
        if not (weave.version.known and earlier.known):
            self._plan.add(Write(weave.path, weave.path, weave.version, earlier))
            return
        part = self._disentangled(weave, part, undone)
        if not is_empty(part):
            result = without(weave, part)
            changes = [weave.changes[change] for change in sorted(part.change_ids)]
            edits = _edits_between(state_at(weave), result)
            self._plan.add(Write(weave.path, result.path, weave.version, *version_of(result), changes, edits))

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
            hint = f"Add `--with-dependents` to take that work out too, or {skip}"
            raise HasDependents(opening, self._clashes, hint)
        plan.skipped = self._clashes
        return plan

    def _disentangled(self, weave: Weave, part: Part, undone: Part) -> Part:
        """`part`, grown or cut down until nothing depends on it."""
        while not is_empty(part) and (found := dependents(weave, part)):
            if self._on_conflict is OnConflict.TAKE_DEPENDENTS:
                others = [dependency.change for dependency in found if dependency.change]
                grown = part | minus(part_of(weave, (change.id for change in others)), undone)
                if grown != part:
                    self._plan.taken_along += [c for c in others if c.id not in part.change_ids]
                    part = grown
                    continue
            self._clashes += [clash_of(weave, dependency, dependency.reason) for dependency in found]
            rest = _clear_of(weave, part, found)
            part = rest if self._on_conflict is OnConflict.SKIP and rest != part else NOTHING
        return part

    def _occupied(self) -> Iterator[tuple[int, Clash | None]]:
        """The writes whose place another file has taken. No clash where that is the very file wanted."""
        files, vacated = self._store.files, self._plan.vacated
        claimed = {write.path for write in self._plan.writes if write.after.exists and write.before.exists}
        for index, write in enumerate(self._plan.writes):
            if not write.after.exists or (write.before.exists and write.path == write.old_path):
                continue
            above = [folder for folder in folders_above(write.path) if files.version(folder).exists]
            taken = [path for path in (*above, *files.tree([write.path])) if path not in vacated]
            if not write.before.exists and taken == [write.path] and files.version(write.path) == write.after:
                yield index, None
            elif taken or (not write.before.exists and write.path in claimed):
                path = taken[0] if taken else write.path
                yield index, Clash(path, self._store.ledger.latest_of(path), "put another file in its place")
            claimed.add(write.path)


def _clear_of(weave: Weave, part: Part, found: Sequence[Dependency]) -> Part:
    """`part` without the edits that `found` rests on."""
    lines = {line for dependency in found for line in dependency.lines}
    lines.update(
        [flank for d in found if d.reason is Reason.INSIDE for x in d.lines for flank in x.hosts.values()]
    )
    edits = [edit for edit in part.edits(weave) if not lines.isdisjoint((*edit.removed, *edit.added))]
    stuck = {edit.change for edit in edits}
    if any(dependency.reason is Reason.FILE for dependency in found):
        return NOTHING
    # A rename or a change of mode can be undone without the edit beside it. A creation cannot.
    free = {
        c.id
        for c in map(weave.changes.__getitem__, stuck)
        if alters_file(c) and c.before.exists and c.after.exists
    }
    return minus(part, Part(frozenset(e for edit in edits for e in events_of(edit)), frozenset(stuck - free)))


def _edits_between(old: FileState, new: FileState) -> ExactEdits | None:
    if old.whole or new.whole:
        return None
    places = {line: index for index, line in enumerate(new.lines)}
    same = [
        (i, j)
        for i, line in enumerate(old.lines)
        if (j := places.get(line)) is not None and old.texts[i] == new.texts[j]
    ]
    edits = []
    first_old = first_new = 0
    for i, j in [*same, (len(old.lines), len(new.lines))]:
        if i > first_old or j > first_new:
            edits.append((first_old, i - first_old, j - first_new))
        first_old, first_new = i + 1, j + 1
    return ExactEdits(edits, sorted({line.events[-1] for line in new.lines if not line.alive}))
