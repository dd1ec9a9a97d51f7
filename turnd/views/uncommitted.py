"""The work that is on disk and not in the last commit, line by line, and whose it is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from turnd.git.process import Git
from turnd.model import Change, Skip
from turnd.paths import is_under
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.textdiff.lines import matching_pairs
from turnd.views.file_diff import Status, status_of
from turnd.views.git_side import GitSide
from turnd.views.pending import erasures_in
from turnd.weave.atoms import BASELINE, Marks
from turnd.weave.cells import Cell, Line, Name
from turnd.weave.in_git import difference
from turnd.weave.replay import Weave
from turnd.weave.states import FileState, overruled, overtaken, state_at


@dataclass
class AuthorStats:
    """One author's uncommitted work in one file."""

    added: int = 0
    removed: int = 0
    staged_added: int = 0
    staged_removed: int = 0
    whole: bool = False  # It is not counted in lines: a binary, a rename, a mode, an empty file.
    whole_staged: bool = False
    changes: dict[int, Change] = field(default_factory=dict)

    @property
    def all_staged(self) -> bool:
        staged = (self.staged_added, self.staged_removed, self.whole_staged)
        return staged == (self.added, self.removed, self.whole)

    @property
    def any_staged(self) -> bool:
        return bool(self.staged_added or self.staged_removed or self.whole_staged)


class UncommittedFile(NamedTuple):
    path: str
    old_path: str
    status: Status
    shares: dict[str | None, AuthorStats]  # By author; None where that is not known.


def uncommitted_files(store: Store, git: Git, paths: Sequence[str] = ()) -> list[UncommittedFile]:
    """The files at or below `paths` that differ from the last commit, by path."""
    head, index = GitSide(store, git), GitSide(store, git, index=True)
    recorded = store.ledger.paths()
    dirty = sorted(
        path
        for path in head.repositories.dirty_paths(recorded)
        if is_under(path, paths) and _in_file_set(store, git, path, path in recorded)
    )
    head.load(dirty)
    index.load(dirty)
    weaves, seen = store.cached(Weaves), set()
    new = {path: _brand_new(store, path) for path in dirty if head.lacks(path) and index.lacks(path)}
    files = [file for file in new.values() if file]
    for weave in (weave for path in dirty if not new.get(path) for weave in weaves.all_at(path)):
        if (key := next(iter(weave.changes), weave.path)) not in seen:
            seen.add(key)
            files += filter(None, [_compared(weave, head.state(weave), index.state(weave))])
    return sorted(files, key=lambda file: file.path)


def uncommitted_marks(store: Store, git: Git, changes: Sequence[Change]) -> Marks:
    """The part of these changes that the last commit lacks, and that was not undone or overwritten."""
    head, weaves = GitSide(store, git), store.cached(Weaves)
    head.load(change.path for change in changes)
    marks: dict[int, frozenset[int | str] | None] = {}
    for group in weaves.lineage.by_file(changes):
        weave = weaves.through(group[0])
        committed, own = head.state(weave), {change.id for change in group}
        work = difference(weave, committed).atoms(weave, own)
        work |= {atom for atom in erasures_in(store, weave, head, committed) if atom.change in own}
        work -= weave.undone
        marks |= weave.compact(work - overtaken(weave, work) - overruled(weave, work))
    return marks


def _brand_new(store: Store, path: str) -> UncommittedFile | None:
    """A file that one change wrote whole needs no weave, and a turn may add thousands."""
    change = store.ledger.latest_of(path) if store.ledger.changed_once(path) else None
    if not (change and change.added) or change.before.exists:
        return None
    share = AuthorStats(change.added, changes={change.id: change})
    return UncommittedFile(path, path, Status.ADDED, {change.credit.author: share})


def _in_file_set(store: Store, git: Git, path: str, recorded: bool) -> bool:
    version = store.files.version(path)
    if version.exists or recorded:
        return version.reason is not Skip.IGNORED
    return not os.path.lexists(git.root / path)  # Deleted before the ledger began, and not just excluded.


def _compared(weave: Weave, head: FileState, index: FileState) -> UncommittedFile | None:
    now, makers = state_at(weave), difference(weave, head).makers
    if head.reads_like(now):
        return None
    shares: dict[str | None, AuthorStats] = {}

    def share_of(cell: Cell, event: int) -> AuthorStats:
        change = weave.known_maker(cell, event)
        share = shares.setdefault(change.credit.author if change else None, AuthorStats())
        share.changes |= {change.id: change} if change else {}
        return share

    strangers = {line: BASELINE for line in head.lines if line.rank < 0}
    staged, staged_strangers = set(index.lines), {line.text for line in index.lines if line.rank < 0}
    for cell, event in _without_unknown_twins(weave, strangers | makers).items():
        if not isinstance(cell, Line):
            share_of(cell, event)
        elif cell.alive:
            share = share_of(cell, event)
            share.added += not cell.whole
            share.staged_added += cell in staged and not cell.whole
        elif not now.whole:  # Content that has no lines belongs to its last writer alone.
            share, still_there = (
                share_of(cell, event),
                cell in staged or (cell.rank < 0 and cell.text in staged_strangers),
            )
            share.removed += not cell.whole
            share.staged_removed += not (still_there or cell.whole)
    if not shares and _outline(head) != _outline(now):
        share_of(Name(weave.path), BASELINE)
    for share in shares.values():
        share.whole = not (share.added or share.removed)
        share.whole_staged = share.whole and _outline(index) == _outline(now) and index.whole == now.whole
    if not shares:
        return None
    old_path = next((name for name in head.names if name != weave.path), weave.path)
    status = status_of(head.exists, now.exists, old_path != weave.path)
    return UncommittedFile(weave.path if now.exists else old_path, old_path, status, shares)


def _without_unknown_twins(weave: Weave, makers: dict[Cell, int]) -> dict[Cell, int]:
    """Drops pairs of equal lines with no known writer.

    A version that was not captured seems to replace every line, but a line that came through it unchanged is
    nobody's work.
    """
    unknown = [x for x, event in makers.items() if isinstance(x, Line) and not weave.known_maker(x, event)]
    old, new = ([x for x in unknown if x.alive == alive and not x.whole] for alive in (False, True))
    pairs = matching_pairs([x.text for x in old], [x.text for x in new]) if old and new else []
    twins = {line for a, b in pairs for line in (old[a], new[b])}
    return {cell: event for cell, event in makers.items() if cell not in twins}


def _outline(state: FileState) -> tuple[object, ...] | None:
    return (state.mode, *state.names) if state.exists else None
