"""Pending work is what agents did that is not kept, undone or committed, and that still shows in the file."""

from collections.abc import Iterator, Sequence

from turnd.git.process import Git
from turnd.model import Change, session_of
from turnd.store.marks import NOT_WHOLLY_KEPT, KeptMarks
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.git_side import GitSide
from turnd.weave.atoms import Atom, Atoms, Facet, Marks
from turnd.weave.in_git import difference
from turnd.weave.replay import Weave
from turnd.weave.states import FileState, overtaken, state_at, without

# As `is_agents`.
_UNREVIEWED = f"(author >= 's' AND author < 't' OR instr(candidates, ' ')) AND {NOT_WHOLLY_KEPT}"


def is_agents(change: Change) -> bool:
    """Whether an agent made it, even if it is not known which of several."""
    return session_of(change.credit.author) is not None or len(change.credit.candidates) > 1


def pending_changes(store: Store, git: Git) -> list[Change]:
    """The changes with any part that is pending, oldest first."""
    return store.ledger.with_both_halves(store.ledger.among(pending_marks(store, git)))


def pending_marks(store: Store, git: Git, paths: Sequence[str] = ()) -> Marks:
    """The pending work. With `paths`, that of the files which have been at or below them."""
    weaves = store.cached(Weaves)
    recorded = store.ledger.paths(_UNREVIEWED)
    if recorded:
        recorded |= weaves.lineage.renamed
    wanted = recorded & weaves.lineage.names_of_files_at(paths) if any(paths) else recorded
    if not wanted:
        return {}
    head, erasures = GitSide(store, git), _unreviewed_erasures(store)
    dirty = wanted & head.repositories.dirty_paths(wanted)
    dirty.update(change.path for change in erasures if change.path in wanted and head.is_older_than(change))
    head.load(dirty)
    marks: dict[int, frozenset[int | str] | None] = {}
    for file in {file for path in dirty for file in weaves.lineage.files_at(path)}:
        if any(map(is_agents, weaves.lineage.changes(file))):
            weave = weaves.of_file(file)
            marks |= weave.compact(pending_in(store, weave, open_work(store, weave, head, head.state(weave))))
    return marks


def pending_in(store: Store, weave: Weave, uncommitted: Atoms) -> Atoms:
    """`uncommitted` is from `open_work`."""
    agents = {number for number, change in weave.changes.items() if is_agents(change)}
    kept = KeptMarks(store).atoms(weave)
    work = frozenset(atom for atom in uncommitted if atom.change in agents) - kept - weave.undone
    work -= overtaken(weave, work)
    if kept and not weave.touched(kept).keys().isdisjoint(weave.living):
        # A new file stays for the sake of the lines that are kept.
        work = frozenset(a for a in work if a.n != Facet.NEW_NAME or weave.changes[a.change].partner)
    return frozenset() if not work or without(weave, work).reads_like(state_at(weave)) else work


def open_work(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Atoms:
    """What is not committed. An erasure may have left the file just as the commit before it has it."""
    atoms = set(difference(weave, committed).atoms(weave))
    for change in _erasures_since(store, weave, head, committed):
        for edit in weave.edits[change.id]:
            if edit.removed and not any(x.alive for x in edit.removed) and all(x.alive for x in edit.added):
                atoms |= weave.atoms_in(edit)
        if not (change.after.exists or weave.version.exists):
            atoms.add(Atom(change.id, Facet.OLD_NAME))
    return frozenset(atoms)


def _unreviewed_erasures(store: Store) -> list[Change]:
    return store.ledger.select(f"id IN (SELECT change FROM erasures) AND {_UNREVIEWED}")


def _erasures_since(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Iterator[Change]:
    """Those made after the last commit. Its time is in whole seconds, so its version must be older too."""
    for change in store.cached(_unreviewed_erasures):
        if change.id in weave.changes:
            earlier = {other.before.digest for other in weave.changes.values() if other.id <= change.id}
            if committed.version()[0].digest in earlier and head.is_older_than(change):
                yield change
