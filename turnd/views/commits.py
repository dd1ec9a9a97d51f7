"""Which recorded work a commit holds.

A commit and its parent are each placed in the file's weave. The lines that differ lead to the changes that
made them, and from there to the lines that were written and replaced on the way. Nothing is stored, so the
answer holds through an amend, a rebase and a squash.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from turnd.git.blobs import GitBlob, read_entries
from turnd.git.commits import BlobName, ChangedPath, Commit, changed_paths, changed_together, list_commits
from turnd.git.process import Git
from turnd.model import ABSENT, GIT, Change
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.blame import layout_sources, writers_of
from turnd.views.git_side import RECORDING_LAG, GitSide
from turnd.views.hunks import Gap, gaps_between
from turnd.views.pending import is_agents
from turnd.weave.atoms import BASELINE, Atom, Atoms, Marks
from turnd.weave.cells import Cell, Line
from turnd.weave.in_git import locate, positions_with
from turnd.weave.replay import Weave
from turnd.weave.rewrites import Rewrites
from turnd.weave.states import FileState

_FILES_AT_ONCE = 200


class CommittedFile(NamedTuple):
    path: str  # In its repository.
    weave: Weave
    before: FileState  # In the first parent.
    after: FileState
    gaps: Sequence[Gap]
    added: Sequence[int]  # Indexes into `after.lines`.
    work: Atoms


class CommitContents:
    """Reads some commits of one repository, which is the workspace's own unless it is in a `folder`."""

    def __init__(self, store: Store, git: Git, commits: Sequence[Commit], folder: str = "") -> None:
        self.commits = commits
        self._store = store
        self._side = GitSide(store, git)
        self._git = self._side.repositories.git(folder)
        self._prefix = f"{folder}/" if folder else ""
        self._blobs: dict[tuple[str, str, str], GitBlob] = {}
        self._rewrites: dict[Weave, Rewrites] = {}
        self._holders: dict[str, dict[Atom, list[Commit]]] = {}

    @cached_property
    def _changed(self) -> dict[str, list[ChangedPath]]:
        return changed_paths(self._git, [commit.id for commit in self.commits])

    @cached_property
    def _by_path(self) -> dict[str, list[tuple[Commit, ChangedPath]]]:
        found = defaultdict(list)
        for commit in self.commits:
            for changed in self._changed.get(commit.id, ()):
                found[self._prefix + changed.path].append((commit, changed))
        return found

    def files(self, commit: Commit | None = None) -> Iterator[CommittedFile]:
        """What one commit changed, or all of them together. Files that have no history are among them."""
        paths = self._changed.get(commit.id, []) if commit else changed_together(self._git, self.commits)
        return (file for _, file in self._read([(commit or self.commits[-1], one) for one in paths]))

    def writers(self, commit: Commit, file: CommittedFile) -> dict[int, tuple[Line, Change | None]]:
        """Maps each added line's index to the line as it was before any reformatting, and its writer if
        known."""
        sources = layout_sources(file.weave) if file.added else {}
        lines = [sources.get(line, line) for line in map(file.after.lines.__getitem__, file.added)]
        was_on_disk = file.after.position != BASELINE
        writers = [
            change if change and self.precedes(change, commit, was_on_disk) else None
            for change in writers_of(self._store, file.weave, lines)
        ]
        return dict(zip(file.added, zip(lines, writers, strict=True), strict=True))

    def marks(self) -> Marks:
        """The work in all of the commits."""
        recorded = [path for path in self._by_path if self._store.ledger.latest_of(path)]
        work: dict[Weave, set[Atom]] = defaultdict(set)
        for _, file in self._files_at(recorded):
            work[file.weave] |= file.work
        return {
            n: some for weave, atoms in work.items() for n, some in weave.compact(frozenset(atoms)).items()
        }

    def load(self, paths: Iterable[str]) -> None:
        """Asks git about many paths at once, which `holding` would otherwise do one by one."""
        wanted = [path for path in dict.fromkeys(paths) if path not in self._holders]
        self._holders |= {path: defaultdict(list) for path in wanted}
        for commit, file in self._files_at(wanted):
            for atom in file.work:
                self._holders[self._prefix + file.path][atom].append(commit)

    def touch(self, path: str, since: float) -> bool:
        """Whether any of the commits changed a path of the workspace, at `since` or later."""
        return any(since < commit.time + 1 for commit, _ in self._by_path.get(path, ()))

    def holding(self, weave: Weave, work: Atoms) -> dict[Commit, set[Atom]]:
        """The commits that hold any of some work, each with its share."""
        self.load(weave.names)
        shares: dict[Commit, set[Atom]] = defaultdict(set)
        for holders in (self._holders[path] for path in weave.names):
            for atom in work & holders.keys():
                for commit in holders[atom]:
                    shares[commit].add(atom)
        return shares

    def _files_at(self, paths: Sequence[str]) -> Iterator[tuple[Commit, CommittedFile]]:
        return self._read([place for path in paths for place in self._by_path.get(path, ())])

    def _read(self, places: Sequence[tuple[Commit, ChangedPath]]) -> Iterator[tuple[Commit, CommittedFile]]:
        for start in range(0, len(places), _FILES_AT_ONCE):
            batch = places[start : start + _FILES_AT_ONCE]
            entries = {(one.path, *blob) for _, one in batch for blob in (*one.before, one.after) if blob}
            self._blobs = {(b.path, b.mode, b.name): b for b in read_entries(self._git, sorted(entries))}
            yield from [(commit, self._file(commit, changed)) for commit, changed in batch]

    def _file(self, commit: Commit, changed: ChangedPath) -> CommittedFile:
        weave = self._weave_of(changed)
        after = self._state(weave, changed.path, changed.after)
        parents = [self._state(weave, changed.path, blob) for blob in changed.before]
        gaps = [list(gaps_between(parent, after, find_retyped=True)) for parent in parents]
        added = sorted(set.intersection(*({n for gap in own for n in _changed_in(gap, 1)} for own in gaps)))
        removed = set.intersection(
            *(
                {p.lines[n] for gap in own for n in _changed_in(gap, 0)}
                for p, own in zip(parents, gaps, strict=True)
            )
        )
        tracer = _Tracer(self, commit, weave, parents[0], after)
        work = tracer.work([after.lines[n] for n in added], removed, changed.moved)
        return CommittedFile(changed.path, weave, parents[0], after, gaps[0], added, work)

    def _weave_of(self, changed: ChangedPath) -> Weave:
        """Several files may have had this name.

        Picks the one that has had this content, or else the latest.
        """
        weaves = list(self._store.cached(Weaves).all_at(self._prefix + changed.path))
        name = changed.after or changed.before[0]
        blob = name and self._blobs.get((changed.path, *name))
        fitting = (w for w in weaves if blob and positions_with(w, self._side.as_on_disk(blob, w)[0]))
        return next(fitting, weaves[0]) if len(weaves) > 1 else weaves[0]

    def _state(self, weave: Weave, path: str, name: BlobName | None) -> FileState:
        if blob := name and self._blobs.get((path, *name)):
            return locate(weave, [self._prefix + path], *self._side.as_on_disk(blob, weave))
        return locate(weave, (), ABSENT, None)

    def rewrites(self, weave: Weave) -> Rewrites:
        return self._rewrites.setdefault(weave, Rewrites(weave))

    def precedes(self, change: Change, commit: Commit, was_on_disk: bool) -> bool:
        """Whether a change was made before a commit. If not, any line that they share is a coincidence."""
        if change.time < commit.time + 1:
            return True
        # The change may just have been recorded late, as when an agent edits and commits in one command.
        turn = self._store.turns.find(change.credit.turn) if change.credit.turn else None
        under_way = not is_agents(change) or (turn is not None and turn.started < commit.time + 1)
        is_near = was_on_disk or change.time <= commit.time + RECORDING_LAG
        return under_way and is_near and commit.id in self._made_here

    @cached_property
    def _made_here(self) -> set[str]:
        """What `git commit` made in this work tree, as far as the reflog tells."""
        asked = (
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--grep-reflog=^commit",
            "--format=%H",
            "HEAD",
        )
        return set(self._git.run(*asked, "--", accept=(0, 128)).decode().split())


def commits_since(git: Git, time: float, *revisions: str) -> list[Commit]:
    """The commits that may hold work which was recorded at `time` or later."""
    return list_commits(git, f"--max-age={max(0, int(time) - RECORDING_LAG)}", *revisions)


def _changed_in(gap: Gap, side: int) -> set[int]:
    return set((gap.old, gap.new)[side]).difference(pair[side] for pair in gap.retyped)


class _Tracer:
    """Follows what one commit did to one file back to the changes behind it."""

    def __init__(
        self, contents: CommitContents, commit: Commit, weave: Weave, before: FileState, after: FileState
    ) -> None:
        self._contents, self._commit, self._weave = contents, commit, weave
        self._before, self._after = before, after
        self._held = {*before.lines, *after.lines}

    def work(self, added: Sequence[Line], removed: Collection[Line], moved: bool) -> Atoms:
        events: list[tuple[Cell, int]] = [(cell, self._maker(cell, True)) for cell in added]
        events += [(cell, self._maker(cell, False)) for cell in removed]
        events += [(cell, self._maker(cell, wanted)) for cell, wanted in self._facets(moved)]
        found = {(cell, change) for cell, change in events if change}
        waiting, seen = list(found), set[int]()
        while waiting:
            cell, change = waiting.pop()
            steps = set(self._steps(cell, change, seen)) - found if isinstance(cell, Line) else set()
            found |= steps
            waiting += steps
        return frozenset(self._weave.atom(cell, change) for cell, change in found)

    def _facets(self, moved: bool) -> Iterator[tuple[Cell, bool]]:
        weave, before, after = self._weave, self._before, self._after
        if moved or before.exists != after.exists:
            names = weave.names.values() if moved else [weave.names.get((before.names or after.names)[0])]
            yield from ((name, name.path in after.names) for name in names if name)
        if before.exists and after.exists and before.mode != after.mode:
            yield from ((weave.modes[s.mode], s is after) for s in (before, after) if s.mode in weave.modes)
        was, now = (
            {s.lines[-1] for _ in s.texts[-1:] if not s.texts[-1].endswith(b"\n")} for s in (before, after)
        )
        yield from ((line.no_newline, line in now) for line in was ^ now if line.no_newline)

    def _maker(self, cell: Cell, added: bool) -> int:
        """The latest change before the commit that added a cell, or removed it.

        Changes by git do not count.
        """
        for index in reversed(range(0 if added else 1, len(cell.events), 2)):
            change = self._weave.changes.get(cell.maker_after(index) or cell.events[index])
            if not (change and change.credit.author != GIT and self._weave.known_maker(cell, change.id)):
                continue
            if self._contents.precedes(change, self._commit, self._after.position != BASELINE):
                return change.id
        return BASELINE

    def _steps(self, line: Line, change: int, seen: set[int]) -> Iterator[tuple[Cell, int]]:
        """The lines that came and went on the way: those that this one replaced, and deleted neighbours."""
        edit = self._weave.edit_of(line, change)
        passing = [x for x in edit.lines if not (x.alive or x in self._held or x.events[0] == BASELINE)]
        if not passing:
            return
        rewrites = self._contents.rewrites(self._weave)
        piece = rewrites.of(line, change)
        if id(piece) in seen:
            return
        seen.add(id(piece))
        replacing = {*piece.removed, *piece.added}
        for other in passing:
            adder, remover = self._maker(other, True), self._maker(other, False)
            if not (adder and remover) or self._weave.atom(other, adder) in self._weave.undone:
                continue
            heirs = rewrites.of(other, remover).added
            if other in replacing and (
                remover == change or not any(x.alive and x not in self._held for x in heirs)
            ):
                yield from ((other, adder), (other, remover))
