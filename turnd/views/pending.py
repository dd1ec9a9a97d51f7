"""Pending work is what agents did that is not kept, undone or committed, and that still shows in the file."""

from collections.abc import Collection, Iterator, Sequence

from turnd.git.process import Git
from turnd.model import OUTSIDE, Change, session_of
from turnd.store.marks import NOT_WHOLLY_KEPT, KeptMarks
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.git_side import RECORDING_LAG, GitSide
from turnd.weave.atoms import BASELINE, Atom, Atoms, Facet, Marks
from turnd.weave.cells import Line
from turnd.weave.in_git import difference
from turnd.weave.replay import Weave, balance
from turnd.weave.rewrites import Rewrites
from turnd.weave.states import FileState, overruled, overtaken, state_at, without

# `is_agents`, in SQL.
_UNREVIEWED = f"(author >= 's' AND author < 't' OR instr(candidates, ' ')) AND {NOT_WHOLLY_KEPT}"


def is_agents(change: Change) -> bool:
    """Whether an agent made the change, even if it is not known which of several."""
    return session_of(change.credit.author) is not None or len(change.credit.candidates) > 1


def pending_changes(store: Store, git: Git) -> list[Change]:
    """The changes with any part that is pending, oldest first."""
    return store.ledger.with_both_halves(store.ledger.among(pending_marks(store, git)))


def pending_marks(store: Store, git: Git, paths: Sequence[str] = ()) -> Marks:
    """The pending work. `paths` limits it to files that are, or once were, at or below them."""
    head = GitSide(store, git)
    return _marks_at(store, head, _maybe_pending(store, head, paths))


def count_pending(store: Store, git: Git, most_files: int) -> tuple[int, int, bool]:
    """How many turns and files have pending work, and whether the counts are complete.

    At most `most_files` files are read.
    """
    head = GitSide(store, git)
    paths = sorted(_maybe_pending(store, head, ()))
    changes = store.ledger.among(_marks_at(store, head, paths[:most_files]))
    turns = {change.credit.turn for change in changes if change.credit.turn}
    return len(turns), len(store.cached(Weaves).lineage.by_file(changes)), len(paths) <= most_files


def _maybe_pending(store: Store, head: GitSide, paths: Sequence[str]) -> set[str]:
    weaves = store.cached(Weaves)
    recorded = store.ledger.paths(_UNREVIEWED)
    if recorded:
        recorded |= weaves.lineage.renamed
    wanted = recorded & weaves.lineage.names_of_files_at(paths) if any(paths) else recorded
    if not wanted:
        return set()
    erasures = _unreviewed_erasures(store)
    dirty = wanted & head.repositories.dirty_paths(wanted)
    dirty.update(change.path for change in erasures if change.path in wanted and head.is_older_than(change))
    return dirty


def _marks_at(store: Store, head: GitSide, dirty: Collection[str]) -> Marks:
    weaves = store.cached(Weaves)
    head.load(dirty)
    marks: dict[int, frozenset[int | str] | None] = {}
    for file in {file for path in dirty for file in weaves.lineage.files_at(path)}:
        if any(map(is_agents, weaves.lineage.changes(file))):
            weave = weaves.of_file(file)
            marks |= weave.compact(pending_in(store, weave, open_work(store, weave, head, head.state(weave))))
    return marks


def pending_in(store: Store, weave: Weave, uncommitted: Atoms) -> Atoms:
    """The pending part of `uncommitted`, which comes from `open_work`."""
    agents = {number for number, change in weave.changes.items() if is_agents(change)}
    kept = KeptMarks(store).atoms(weave)
    work = frozenset(atom for atom in uncommitted if atom.change in agents) - kept - weave.undone
    work -= overtaken(weave, work) | overruled(weave, work)
    accepted = weave.touched(kept - weave.undone).items()
    if any(isinstance(x, Line) and x.alive and x.maker in changes for x, changes in accepted):
        # Once some of a new file's lines are kept, the file's creation is no longer pending.
        births = {name.events[0] for name in weave.names.values()} - {BASELINE}
        work -= {Atom(birth, Facet.NEW_NAME) for birth in births if not weave.changes[birth].partner}
    work |= _laid_out_since(weave, work) - kept
    return frozenset() if not work or without(weave, work).reads_like(state_at(weave)) else work


def _laid_out_since(weave: Weave, work: Atoms) -> Atoms:
    """The reformatting of the work's lines by an outside change. A reformatted line is still pending."""
    rewrites, found = Rewrites(weave), set[Atom]()
    own = {
        x for x, changes in weave.touched(work).items() if x.events[0] in changes or balance(x, changes) > 0
    }
    waiting = [
        line for line in own if isinstance(line, Line) and not line.alive and line.events[0] != BASELINE
    ]
    restoring = {line for line in waiting if weave.edit_of(line, line.events[0]).removed}
    for line in sorted(waiting, key=lambda line: line.maker):
        chain = [line]
        for old in chain:
            remover = None if old.alive else weave.changes.get(old.maker)
            if not remover or is_agents(remover) or remover.credit.author != OUTSIDE or old.whole:
                continue
            edit = weave.edit_of(old, remover.id)
            # If another author's line above was reformatted too, undo could not put back in order what our
            # line replaced.
            in_order = line not in restoring or own.issuperset(edit.removed[: edit.removed.index(old)])
            if in_order and (piece := rewrites.layout_of(old, remover.id)) and own.issuperset(piece.removed):
                is_reindented = any(a != b for a, b in (rewrites.indents(remover.id) or {b"": b" "}).items())
                if not (is_reindented and line in restoring):
                    found |= rewrites.atoms(piece)
                    chain += [heir for heir in piece.added if heir not in own]
                    own.update(piece.added)
    return frozenset(found) - weave.undone


def open_work(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Atoms:
    """The work that is not committed.

    That includes an erasure of uncommitted lines, even if it left the file equal to the last commit.
    """
    atoms = difference(weave, committed).atoms(weave)
    return atoms.union(_left_behind(weave, committed), erasures_in(store, weave, head, committed))


def erasures_in(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Atoms:
    """The removals since the last commit of others' uncommitted lines, which no comparison with git shows."""
    atoms: set[Atom] = set()
    for change in _erasures_since(store, weave, head, committed):
        for edit in weave.edits[change.id]:
            if edit.removed and not any(x.alive for x in edit.removed) and all(x.alive for x in edit.added):
                atoms |= weave.atoms_in(edit)
        if not (change.after.exists or weave.version.exists):
            atoms.add(Atom(change.id, Facet.OLD_NAME))
    return frozenset(atoms)


def _left_behind(weave: Weave, committed: FileState) -> list[Atom]:
    """If a commit took only part of a formatter's edit, the atoms of the lines that the rest of the edit
    reformatted."""
    held, rewrites, found = set(committed.lines), Rewrites(weave), []
    writers = {line.events[0] for line in held if line.events}
    waiting = [line for line in weave.living if line not in held and line.events[0] != BASELINE]
    # A commit of a version that the file once had takes every edit whole.
    if committed.position or not any(edit.removed for n in writers - {BASELINE} for edit in weave.edits[n]):
        return []
    seen = held.union(waiting)
    for line in waiting:
        piece = rewrites.of(line, line.events[0]) if weave.edit_of(line, line.events[0]).removed else None
        for old in piece.removed if piece and piece.is_layout else ():
            if not (old.alive or old in seen or old.events[0] == BASELINE):
                found += [weave.atom(old, old.events[0]), weave.atom(old, line.events[0])]
                waiting.append(old)
                seen.add(old)
    return found


def _unreviewed_erasures(store: Store) -> list[Change]:
    return store.ledger.select(f"id IN (SELECT change FROM erasures) AND {_UNREVIEWED}")


def _erasures_since(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Iterator[Change]:
    """The erasures made after the last commit.

    A commit's time has only whole seconds, and a change is recorded after it is made. So where the two are
    close, the committed version must also be one that the file had before the erasure.
    """
    for change in store.cached(_unreviewed_erasures):
        if change.id in weave.changes:
            earlier = {other.before.digest for other in weave.changes.values() if other.id <= change.id}
            if head.is_older_than(
                change, by=0 if committed.version()[0].digest in earlier else RECORDING_LAG
            ):
                yield change
