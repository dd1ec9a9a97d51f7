"""What has become of recorded work. Pending is an agent's work that is not kept, undone or committed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from turnd.git.process import Git
from turnd.history.committed import GitSide
from turnd.history.diff import FileDiff
from turnd.history.lineage import weave_of, weave_through
from turnd.history.parts import FileState, Part, anchored, cut_at, effect_of, part_of, superseded, with_part
from turnd.history.plans import version_of
from turnd.history.reversal import events_of, is_empty, minus, still_standing, undone_part
from turnd.history.selection import with_both_halves
from turnd.history.strands import Line
from turnd.history.uncommitted import changes_behind, uncommitted_part
from turnd.history.weave import Weave
from turnd.model import ERASED, Change, session_of
from turnd.store.marks import NOT_WHOLLY_KEPT, Lines, Marks
from turnd.store.store import Store

_UNREVIEWED = f"author >= 's' AND author < 't' AND {NOT_WHOLLY_KEPT}"


class Standing(StrEnum):
    PENDING = "pending"
    KEPT = "kept"
    STAGED = "staged"
    COMMITTED = "committed"
    UNDONE = "undone"
    GONE = "gone"  # Later work removed it, so there is nothing left to review.


class Pending(NamedTuple):
    changes: list[Change]  # Oldest first.
    settled: dict[int, set[int]]  # By the id of one that is pending in part, the indexes of its other edits.


def pending_changes(store: Store, git: Git) -> list[Change]:
    return pending_work(store, git).changes


def pending_work(store: Store, git: Git) -> Pending:
    """The sessions' changes with any part that is not kept, undone or committed."""
    rows = store.db.execute(f"SELECT DISTINCT path FROM changes WHERE {_UNREVIEWED}")
    paths = {os.fsdecode(path) for (path,) in rows}
    if not paths:
        return Pending([], {})
    moved = store.db.execute("SELECT DISTINCT path FROM changes WHERE partner IS NOT NULL")
    paths.update(os.fsdecode(path) for (path,) in moved)
    head = GitSide(store, git)
    paths &= head.repositories.dirty_paths(paths)
    paths.update(change.path for change in _unreviewed_erasures(store) if head.is_older_than(change))
    head.load(paths)
    ids: set[int] = set()
    settled = {}
    for weave in (weave for path in paths for weave in _weaves_at(store, head, path)):
        part = _visible(weave, pending_part(store, weave, head))
        ids |= changes_behind(weave, part)
        for number in part.change_ids:
            edits = enumerate(weave.edits[number])
            if indexes := {index for index, edit in edits if part.events.isdisjoint(events_of(edit))}:
                settled[number] = indexes
    found = list(filter(None, map(store.ledger.get, ids)))
    return Pending(with_both_halves(store, found), settled)


def _weaves_at(store: Store, head: GitSide, path: str) -> Iterator[Weave]:
    """The file at `path`, and any that git has there still, though another has taken its name."""
    yield weave_of(store, path)
    chain = store.ledger.of_path(path)
    written_back = Counter(change.after for change in chain if change.credit.operation)
    written_back.subtract(change.before for change in chain if change.credit.operation)
    for last, following in pairwise(chain):
        if not last.after.exists and (last.partner or (following.partner and written_back[last.before] < 1)):
            weave = weave_through(store, last)
            digest = version_of(head.state(weave))[0].digest
            if digest and any(change.before.digest == digest for change in weave.changes.values()):
                yield weave


def _unreviewed_erasures(store: Store, paths: Sequence[str] = ()) -> list[Change]:
    """The removals, not kept, of turns that are flagged for erasing another author's uncommitted work."""
    flagged = "EXISTS (SELECT 1 FROM turns WHERE number = turn AND instr(warnings, ?))"
    return store.ledger.select(f"removed IS NOT 0 AND {_UNREVIEWED} AND {flagged}", [f'"{ERASED}'], paths)


def pending_part(store: Store, weave: Weave, head: GitSide) -> Part:
    settled = undone_part(weave) | kept_part(store, weave)
    sessions = part_of(weave, (c.id for c in weave.changes.values() if session_of(c.credit.author)))
    return minus(sessions & _open_part(store, weave, head, head.state(weave)), settled)


def _visible(weave: Weave, part: Part) -> Part:
    """Without the name and mode of a file that is gone, and the end of a line that is.

    Those are nothing to review, and matter only to an undo that brings the file or the line back.
    """
    events = (event for event in part.events if event[0].alive or event[1] in event[0].events)
    changes = (c for c in part.changes if weave.version.exists or not weave.changes[c].after.exists)
    return Part(frozenset(events), frozenset(changes))


def _open_part(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Part:
    """What is not committed. An erasure may have left the file just as the commit before it has it."""
    erasures = list(_erasures_since(store, weave, head, committed))
    events = (
        event
        for change in erasures
        for edit in weave.edits[change.id]
        if edit.removed and not any(x.alive for x in edit.removed) and all(x.alive for x in edit.added)
        for event in events_of(edit)
    )
    deletions = (change.id for change in erasures if not (change.after.exists or weave.version.exists))
    standing = Part(frozenset(events), frozenset(deletions))
    return minus(uncommitted_part(weave, committed) | standing, _moot_part(weave))


def _erasures_since(store: Store, weave: Weave, head: GitSide, committed: FileState) -> Iterator[Change]:
    """Those made after the last commit. Its time is in whole seconds, so its version must be older too."""
    names = list({weave.path, *(change.path for change in weave.changes.values())})
    for change in _unreviewed_erasures(store, names):
        earlier = {other.before.digest for other in weave.changes.values() if other.id <= change.id}
        predates = version_of(committed)[0].digest in earlier and head.is_older_than(change)
        if predates and change.id in weave.changes:
            yield change


def _moot_part(weave: Weave) -> Part:
    """The final line ends and the names that later changes have put back: nothing to review, or to undo."""
    flipped = ((line, flip) for flip, lines in weave.flipped.items() for line in lines)
    flips = ((line, flip) for line, flip in flipped if flip != weave.lasting_flip(line))
    renames = (
        change.id
        for change in weave.changes.values()
        if change.partner == weave.path and change.before.mode == change.after.mode
    )
    return Part(frozenset(flips), frozenset(renames))


def kept_part(store: Store, weave: Weave) -> Part:
    marks = Marks(store).kept(weave.changes)
    whole = part_of(weave, (change for change, lines in marks.items() if lines is None))
    some = {
        event
        for change, lines in marks.items()
        if lines
        for number, event in enumerate(_numbered(weave, change))
        if number in lines
    }
    return Part(whole.events | some, whole.changes)


def marks_after(store: Store, weave: Weave, part: Part, kept: bool) -> Mapping[int, Lines]:
    """The marks of the changes in `part`, once it is kept, or no longer kept."""
    before = kept_part(store, weave)
    after = before | part if kept else minus(before, part)
    marks: dict[int, Lines] = {}
    for change in part.change_ids:
        events = _numbered(weave, change)
        lines = frozenset(number for number, event in enumerate(events) if event in after.events)
        whole = kept and len(lines) == len(events)
        marks[change] = None if whole else lines
        if weave.changes[change].partner:
            marks[change - 1] = None if whole else frozenset()
    return marks


def _numbered(weave: Weave, change: int) -> list[tuple[Line, int]]:
    flips = [(line, change) for line in weave.flipped.get(change, ())]
    return [*(event for edit in weave.edits[change] for event in events_of(edit)), *flips]


class Standings:
    """Says where files' hunks stand. It remembers what git holds, so make a new one after any action."""

    def __init__(self, store: Store, git: Git, paths: Iterable[str] = ()) -> None:
        """Giving the `paths` that will be asked about saves runs of git."""
        self._store = store
        self._head, self._index = GitSide(store, git), GitSide(store, git, index=True)
        self._head.load(paths := list(paths))
        self._index.load(paths)

    def of_hunks(self, file: FileDiff) -> list[Standing]:
        """One for each of `file.hunks`, or one for a file that has none."""
        weave, whole = file.part()
        judge = _Judge(self._store, weave, self._head, self._index)
        if len(file.hunks) < 2:
            return [judge.standing(whole)]
        spans = [hunk.old_span for hunk in file.hunks]
        return [judge.standing(part) for part in cut_at(weave, whole, file.changes[0].id - 1, spans)]


class _Judge:
    def __init__(self, store: Store, weave: Weave, head: GitSide, index: GitSide) -> None:
        self._weave = weave
        self._head, self._index = _Base(weave, head.state(weave)), _Base(weave, index.state(weave))
        self._undone = undone_part(weave)
        self._kept = kept_part(store, weave)
        self._uncommitted = _visible(weave, _open_part(store, weave, head, self._head.state))

    @cached_property
    def _unstaged(self) -> Part:
        return uncommitted_part(self._weave, self._index.state)

    def standing(self, part: Part) -> Standing:
        standing = still_standing(self._weave, part, self._undone)
        if is_empty(standing):
            return Standing.UNDONE
        fresh = standing & self._uncommitted
        if is_empty(fresh):
            return Standing.COMMITTED if self._head.holds(standing) else Standing.GONE
        if (is_empty(fresh & self._unstaged) or self._index.holds(fresh)) and not self._head.holds(fresh):
            return Standing.STAGED
        return Standing.KEPT if is_empty(minus(fresh, self._kept)) else Standing.PENDING


class _Base:
    """A version of a file that is asked about many parts, most of them without a pass over its lines."""

    def __init__(self, weave: Weave, state: FileState) -> None:
        self.state = state
        self._weave = weave
        self._size = sum(map(len, state.texts))
        self._footings: dict[int | None, tuple[dict[Line, bytes], dict[Line, int]]] = {}

    def holds(self, part: Part) -> bool:
        """Whether putting `part` in would change nothing."""
        if self.state.exists and not self.state.whole:
            texts, gone = self._footing(part)
            dropped, written = effect_of(part, texts, gone)
            if not (dropped or written or part.changes):
                return True
            old = [texts[line] for line in (*dropped, *written) if line in texts]
            if _bare(old) != _bare(written.values()):
                return False
        return same_state(with_part(self._weave, self.state, part), self.state)

    def _footing(self, part: Part) -> tuple[dict[Line, bytes], dict[Line, int]]:
        first = min(part.change_ids)
        # Only a version of the same size can read the same, and so give other lines to anchor in.
        key = first if self._weave.changes[first].before.size == self._size else None
        if key not in self._footings:
            base = anchored(self._weave, self.state, part) if key else self.state
            texts = dict(zip(base.lines, base.texts, strict=True))
            self._footings[key] = texts, superseded(self._weave, base)
        return self._footings[key]


def _bare(texts: Iterable[bytes]) -> list[bytes]:
    return sorted(text.rstrip(b"\r\n") for text in texts)


def same_state(one: FileState, other: FileState) -> bool:
    if not (one.exists and other.exists):
        return one.exists == other.exists
    return (one.path, one.mode, one.whole, one.content) == (
        other.path,
        other.mode,
        other.whole,
        other.content,
    )
