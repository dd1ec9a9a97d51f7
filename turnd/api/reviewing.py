"""Marking work as reviewed, and asking what has become of it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.events import git_stamp
from turnd.api.shapes import Shape
from turnd.api.work import Work
from turnd.history.diff import FileDiff
from turnd.history.lineage import onward
from turnd.history.pending import Standing, Standings, marks_after
from turnd.history.work import require_known
from turnd.store.marks import Lines, Marks

__all__ = ["HunkState", "Kept", "Reviewing", "Standing", "keep"]


class Kept(NamedTuple):
    subject: str
    kept: bool  # Else the mark was taken away.
    paths: Sequence[str]  # Those whose marks changed. With none, there was nothing to do.

    def to_json(self) -> Shape:
        return self._asdict()


class HunkState(NamedTuple):
    standing: Standing
    overwritten: bool  # Later work replaced or reverted some of its lines.


def keep(backend: Backend, work: Work, kept: bool, dry_run: bool) -> Kept:
    store = backend.store
    marks: dict[int, Lines] = {}
    if work.hunk_numbers is None:
        marks = {change.id: None if kept else frozenset() for change in work.changes}
    else:
        core = work._core()
        for piece in core.pieces:
            marks |= marks_after(store, *core.part(piece), kept)
    before = Marks(store).kept(marks)
    fresh = {change: lines for change, lines in marks.items() if before.get(change, frozenset()) != lines}
    if fresh and not dry_run:
        wire = [(change, None if lines is None else sorted(lines)) for change, lines in fresh.items()]
        backend.ask("set_marks", marks=wire)
    paths = {c.path for c in work.changes if c.id in fresh and (c.after.exists or not c.partner)}
    return Kept(work.description, kept, sorted(paths))


class Reviewing:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @in_snapshot
    def require_known(self, paths: Sequence[str]) -> None:
        """Keeps a mistyped path from passing as "nothing to do"."""
        require_known(self._backend.store, paths)

    @in_snapshot
    def states(self, files: Sequence[FileDiff]) -> list[list[HunkState]]:
        """For each file, one state for each of its hunks, or one if it has none."""
        standings = Standings(self._backend.store, self._backend.git, (file.path for file in files))
        return [list(map(HunkState, standings.of_hunks(file), self._overwritten(file))) for file in files]

    @in_snapshot
    def stamps(self, files: Sequence[FileDiff]) -> list[Hashable]:
        """For each file, a cheap value that differs whenever its `states` may."""
        store, git = self._backend.store, git_stamp(self._backend)
        return [
            (
                tuple(file.changes),
                onward(store, file.changes[-1])[-1],
                tuple(Marks(store).kept([change.id for change in file.changes]).items()),
                git,
            )
            for file in files
        ]

    def _overwritten(self, file: FileDiff) -> list[bool]:
        from turnd.history.undone import findings

        store, ids = self._backend.store, {change.id for change in file.changes}
        changed_since = len(onward(store, file.changes[-1])) > 1
        fates = findings(store, file.changes) if changed_since else []
        lost = {(f.change.id, text) for f in fates if f.by.id not in ids for text in f.lost}
        return [
            bool(lost) and any((line.change.id, line.text) in lost for line in hunk.lines if line.change)
            for hunk in file.hunks
        ] or [False]
