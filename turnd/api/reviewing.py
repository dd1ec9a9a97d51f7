"""Marking work as reviewed, and asking what has become of it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.elsewhere import places_of
from turnd.api.events import git_stamp
from turnd.api.shapes import Shape
from turnd.api.work import Work
from turnd.model import Change
from turnd.plans.keep import plan_keep
from turnd.store.contested import contested_changes
from turnd.store.lineage import Lineage
from turnd.store.links import marks_to_json
from turnd.store.marks import KeptMarks
from turnd.store.reach import Reach
from turnd.views.file_diff import FileDiff
from turnd.views.standing import FileStandings, Standing, Standings
from turnd.views.work import require_known

__all__ = ["HunkState", "Kept", "Reviewing", "Standing", "keep"]


class Kept(NamedTuple):
    subject: str
    kept: bool  # False if the mark was removed.
    paths: Sequence[str]  # The paths whose marks changed. Empty if there was nothing to do.

    def to_json(self) -> Shape:
        return self._asdict()


class HunkState(NamedTuple):
    standing: Standing
    overwritten: bool  # Later work replaced or reverted some of its lines.
    # One for each of the hunk's `changed` lines. Empty if all of them have the same standing.
    lines: Sequence[Standing] = ()


class FileStates:
    """A state for each hunk of a file, or a single state if it has no hunks. Each is computed on demand."""

    def __init__(self, file: FileDiff, standings: FileStandings, lost: set[tuple[int, bytes]]) -> None:
        self._file, self._standings, self._lost = file, standings, lost

    def __len__(self) -> int:
        return max(1, len(self._file.hunks))

    def __iter__(self) -> Iterator[HunkState]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> HunkState:
        file, standings = self._file, self._standings
        work = file.work({index: None})[1]
        standing, lines = standings.standing(work), []
        if file.hunks and not standings.is_uniform(work):
            lines = [standings.line_standing(own) if own else standing for own in file.line_atoms(index)]
        shown = file.hunks[index].lines if file.hunks and self._lost else ()
        overwritten = any((line.change.id, line.text) in self._lost for line in shown if line.change)
        return HunkState(standing, overwritten, lines if len(set(lines)) > 1 else ())


def keep(backend: Backend, work: Work, kept: bool, dry_run: bool) -> Kept:
    own, others = work.by_place()
    paths = list(_keep_in(backend, own, kept, dry_run).paths)
    for other in (other for other in others if other._backend.is_present):
        with other._backend.snapshot():
            paths += map(other.spell, _keep_in(other._backend, other, kept, dry_run).paths)
    return Kept(work.description, kept, paths)


def _keep_in(backend: Backend, work: Work, kept: bool, dry_run: bool) -> Kept:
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
        store = self._backend.store
        places = places_of(self._backend, sorted(Reach(store).reaching_out())) if paths else []
        for path in paths:
            place = next((place for place in places if place.inside([path]) is not None), None)
            if place is None:
                require_known(store, [path])
            else:
                require_known(place.backend.store, place.inside([path]) or ())

    @in_snapshot
    def states(self, files: Sequence[FileDiff]) -> list[FileStates]:
        """What has become of each file's hunks, as of now."""
        standings = Standings(self._backend.store, self._backend.git, (file.path for file in files))
        return [FileStates(file, standings.in_file(file.work()[0]), self._lost(file)) for file in files]

    @in_snapshot
    def unassigned(self, paths: Sequence[str] = ()) -> list[Change]:
        """The changes that could be the work of any of several agents. Oldest first."""
        return contested_changes(self._backend.store_or_empty, paths)

    @in_snapshot
    def stamps(self, files: Sequence[FileDiff]) -> list[Hashable]:
        """For each file, a cheap value that changes whenever its `states` may have changed."""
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

    def _lost(self, file: FileDiff) -> set[tuple[int, bytes]]:
        from turnd.audit.overwritten import findings

        store, ids = self._backend.store, {change.id for change in file.changes}
        changed_since = len(store.cached(Lineage).onward(file.changes[-1])) > 1
        fates = findings(store, file.changes) if changed_since else []
        return {(f.change.id, text) for f in fates if f.by.id not in ids for text in f.lost}
