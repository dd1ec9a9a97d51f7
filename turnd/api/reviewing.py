"""Marking work as reviewed, and asking what has become of it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.events import git_stamp
from turnd.api.shapes import Shape
from turnd.api.work import Work
from turnd.plans.keep import plan_keep
from turnd.store.lineage import Lineage
from turnd.store.links import marks_to_json
from turnd.store.marks import KeptMarks
from turnd.views.file_diff import FileDiff
from turnd.views.standing import Standing, Standings
from turnd.views.work import require_known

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
    fresh = plan_keep(backend.store, work._selection, work.hunk_choice, kept)
    if fresh and not dry_run:
        backend.ask("set_marks", marks=marks_to_json(fresh))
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
                store.cached(Lineage).onward(file.changes[-1])[-1],
                tuple(KeptMarks(store).stored([change.id for change in file.changes])),
                git,
            )
            for file in files
        ]

    def _overwritten(self, file: FileDiff) -> list[bool]:
        from turnd.audit.overwritten import findings

        store, ids = self._backend.store, {change.id for change in file.changes}
        changed_since = len(store.cached(Lineage).onward(file.changes[-1])) > 1
        fates = findings(store, file.changes) if changed_since else []
        lost = {(f.change.id, text) for f in fates if f.by.id not in ids for text in f.lost}
        return [
            bool(lost) and any((line.change.id, line.text) in lost for line in hunk.lines if line.change)
            for hunk in file.hunks
        ] or [False]
