"""The work that is on disk and not in the last commit, line by line, and whose it is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from turnd.git.process import Git
from turnd.history.committed import GitSide
from turnd.history.diff import Status, status_of
from turnd.history.lineage import by_file, weave_of, weave_through
from turnd.history.outlines import Facet, existence, lasting, mode, name
from turnd.history.parts import FileState, Part, changes_of_file, state_at, superseded
from turnd.history.selection import with_both_halves
from turnd.history.strands import BASELINE, Line
from turnd.history.weave import Weave
from turnd.model import Change, Skip
from turnd.paths import is_under
from turnd.store.store import Store


@dataclass
class Share:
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
    shares: dict[str | None, Share]  # By author; None where that is not known.


def uncommitted_files(store: Store, git: Git, paths: Sequence[str] = ()) -> list[UncommittedFile]:
    """The files at or below `paths` that differ from the last commit, by path."""
    head, index = GitSide(store, git), GitSide(store, git, index=True)
    recorded = {os.fsdecode(path) for (path,) in store.db.execute("SELECT DISTINCT path FROM changes")}
    dirty = sorted(
        path
        for path in head.repositories.dirty_paths(recorded)
        if is_under(path, paths) and _in_file_set(store, git, path, path in recorded)
    )
    head.load(dirty)
    index.load(dirty)
    files = {}
    for path in dirty:
        weave = weave_of(store, path)
        if weave.path not in files and (file := _compared(weave, head.state(weave), index.state(weave))):
            files[weave.path] = file
    # An old name that came back for a while, as in a stash, has a deletion of its own.
    moved = {file.old_path for file in files.values() if file.status is Status.RENAMED}
    found = (file for file in files.values() if not (file.status is Status.DELETED and file.path in moved))
    return sorted(found, key=lambda file: file.path)


def only_uncommitted(store: Store, git: Git, changes: Sequence[Change]) -> tuple[list[Change], GitSide]:
    """Those of `changes` that have a share in the uncommitted work, and the commit that was compared."""
    head = GitSide(store, git)
    head.load(change.path for change in changes)
    ids: set[int] = set()
    for group in by_file(store, changes):
        weave = weave_through(store, group[0])
        ids |= changes_behind(weave, uncommitted_part(weave, head.state(weave)))
    return with_both_halves(store, [change for change in changes if change.id in ids]), head


def changes_behind(weave: Weave, part: Part) -> set[int]:
    """The ids to select for `part`. A file that is deleted and written anew must not seem to be added."""
    ids = part.change_ids
    return ids | {
        deletion.id
        for deletion, creation in pairwise(weave.changes.values())
        if creation.id in ids
        and not creation.before.exists
        and creation.credit.turn
        and deletion.credit.turn == creation.credit.turn
    }


def uncommitted_part(weave: Weave, base: FileState) -> Part:
    """The work that leads from `base` to the file as it is, with the steps on the way that it replaced."""
    held = dict(zip(base.lines, base.texts, strict=True))
    events: set[tuple[Line, int]] = set()
    makers: list[tuple[Line, int]] = []
    for line in weave.lines:
        if line.alive != (line in held):
            makers.append((line, _maker(weave, line)))
            if line.alive and line.owner != BASELINE:
                events.update((line, event) for event in (*line.events, *line.flips))
            elif line.flips and held.get(line, line.latest_text) != line.latest_text:
                events.add((line, weave.lasting_flip(line)))
        elif line.flips and line.alive and held[line] != line.latest_text:
            events.add((line, weave.lasting_flip(line)))
    events |= _with_steps_between(weave, makers, {*held, *superseded(weave, base)})
    changes = frozenset(change.id for change in _file_changes(weave, base))
    return Part(frozenset(event for event in events if event[1] != BASELINE), changes)


def _with_steps_between(
    weave: Weave, events: list[tuple[Line, int]], settled: set[Line]
) -> set[tuple[Line, int]]:
    """Adds the lines that came and went in the same edits as `events`, and so on from those."""
    edits = [(e.change, [*e.removed, *e.added]) for edits in weave.edits.values() for e in edits]
    edit_of = {(line, change): index for index, (change, lines) in enumerate(edits) for line in lines}
    waiting, seen = list(events), set()
    while waiting:
        index = edit_of.get(waiting.pop())
        if index is None or index in seen:
            continue
        seen.add(index)
        for line in edits[index][1]:
            if not line.alive and line not in settled:
                settled.add(line)
                events += [(line, event) for event in line.events]
                waiting += [(line, event) for event in weave.lasting_events(line)]
    return set(events)


def _maker(weave: Weave, line: Line) -> int:
    """The change because of which a line is, or is not, in the file."""
    return line.owner if line.alive and line.owner != BASELINE else weave.lasting_events(line)[-1]


def _file_changes(weave: Weave, base: FileState) -> list[Change]:
    """The creation or deletion, renames and changes of mode that `base` lacks."""
    changes, now = changes_of_file(weave), weave.version
    if not base.exists:
        # A file that was stashed and popped was created when its oldest line was.
        oldest = min((line.owner for line in weave.living), default=max(weave.changes, default=BASELINE))
        comings = lasting(changes, existence)
        since = max((c.id for c in comings if c.id <= oldest and c.after.exists), default=BASELINE)
        changes = [change for change in changes if change.id >= since and now.exists]
        return sorted({change for facet in (existence, name, mode) for change in lasting(changes, facet)})
    deletions = [] if now.exists else _deletions(weave, base, changes)
    if deletions:
        changes = [change for change in changes if change.id < deletions[0].id]
    renames = [step for start in (base.path, *base.stale_names) for step in _departure(changes, name, start)]
    return sorted({*renames, *_departure(changes, mode, base.mode), *deletions})


def _departure(changes: Sequence[Change], facet: Facet, start: object) -> list[Change]:
    """The lasting changes since a facet last had the value `start`; the last one, if it never had."""
    steps = lasting(changes, facet)
    if not steps or facet(steps[-1])[1] == start:
        return []
    return steps[max((index for index, step in enumerate(steps) if facet(step)[0] == start), default=-1) :]


def _deletions(weave: Weave, base: FileState, changes: Sequence[Change]) -> list[Change]:
    """The file's absence goes with its lines, or taking only one of the two would make an empty file."""
    removers = {_maker(weave, line) for line in base.lines if line.rank >= 0}
    deletions = [change for change in changes if change.id in removers and not change.after.exists]
    return deletions or lasting(changes, existence)[-1:]


def _in_file_set(store: Store, git: Git, path: str, recorded: bool) -> bool:
    version = store.files.version(path)
    if version.exists or recorded:
        return version.reason is not Skip.IGNORED
    return not os.path.lexists(git.root / path)  # Deleted before the ledger began, and not just excluded.


def _compared(weave: Weave, head: FileState, index: FileState) -> UncommittedFile | None:
    now = state_at(weave)
    shares: dict[str | None, Share] = {}

    def share_of(change_id: int) -> Share:
        change = weave.changes.get(change_id)
        if change is None or change.crosses_file_set:
            return shares.setdefault(None, Share())
        share = shares.setdefault(change.credit.author, Share())
        share.changes[change.id] = change
        return share

    committed, staged = set(head.lines), set(index.lines)
    staged_strangers = {line.text for line in index.lines if line.rank < 0}
    for line in [*(line for line in now.lines if line not in committed), *committed.difference(now.lines)]:
        maker = weave.known_maker(line, _maker(weave, line))
        share = share_of(maker.id if maker else BASELINE)
        if line.whole or (now.whole and line in committed):
            continue
        if line in committed:
            share.removed += 1
            share.staged_removed += line not in staged and (
                line.rank >= 0 or line.text not in staged_strangers
            )
        else:
            share.added += 1
            share.staged_added += line in staged
    others = [change.id for change in _file_changes(weave, head)]
    others += [
        weave.lasting_flip(line)
        for line, text in zip(head.lines, head.texts, strict=True)
        if line.flips and line.alive and text != line.latest_text
    ]
    if not shares and not others and _outline(head) != _outline(now):
        others = [BASELINE]
    if now.whole:  # It belongs to its last writer alone.
        shares.clear()
        others += [] if now.lines[0] in committed else [_maker(weave, now.lines[0])]
    for change_id in others:
        share_of(change_id)
    for share in shares.values():
        share.whole = not (share.added or share.removed)
        share.whole_staged = share.whole and _outline(index) == _outline(now) and index.whole == now.whole
    if not shares or not (head.exists or now.exists):
        return None
    old_path = head.stale_names[0] if head.stale_names and head.path == now.path else head.path
    status = status_of(head.exists, now.exists, old_path != now.path)
    return UncommittedFile(now.path if now.exists else head.path, old_path, status, shares)


def _outline(state: FileState) -> tuple[object, ...] | None:
    return (state.path, state.mode, *state.stale_names) if state.exists else None
