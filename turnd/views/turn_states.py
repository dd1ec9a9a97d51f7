"""What has become of each turn: whether it waits for review, or was kept, undone or committed, and where."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from turnd.git.commits import Commit
from turnd.git.process import Git
from turnd.model import Change
from turnd.store.marks import KeptMarks
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.commits import CommitContents, commits_since
from turnd.views.git_side import GitSide
from turnd.views.pending import open_work, pending_in
from turnd.weave.atoms import Atom, Atoms
from turnd.weave.replay import Weave, balance


class TurnState(StrEnum):
    PENDING = "pending"
    KEPT = "kept"
    UNDONE = "undone"
    COMMITTED = "committed"


class TurnFate(NamedTuple):
    parts: frozenset[TurnState]  # Empty if the turn changed nothing, or nothing of its work is left.
    commits: Sequence[Commit]  # Oldest first.
    is_nested: bool  # Some of its files are in a repository inside the workspace's.


class _OpenWork(NamedTuple):
    uncommitted: Atoms
    pending: Atoms
    kept: Atoms


class TurnStates:
    """It remembers what git holds, so make a new one after any action."""

    def __init__(self, store: Store, git: Git, since: float) -> None:
        """It can be asked only about turns that began at `since` or later."""
        self._store, self._git, self._since = store, git, since
        self._head = GitSide(store, git)
        self._contents: dict[tuple[str, bool], CommitContents] = {}
        self._open: dict[int, _OpenWork] = {}

    def of_turns(self, numbers: Sequence[int]) -> dict[int, TurnFate]:
        """Asking about many turns at once saves runs of git."""
        turns = {n: [c for c in self._store.ledger.of_turn(n) if not c.crosses_file_set] for n in numbers}
        paths = {change.path: None for changes in turns.values() for change in changes}
        self._head.load(paths)
        for folder, inner in self._head.repositories.shares({path: path for path in paths}).items():
            self._commits_in(folder, elsewhere=False).load(inner.values())
        return {number: self._fate(changes) for number, changes in turns.items()}

    def holding(self, weave: Weave, work: Atoms, elsewhere: bool = False) -> dict[Commit, set[Atom]]:
        """The commits behind HEAD that hold some of `work`, or with `elsewhere` those of other branches."""
        folder = self._head.repositories.around(weave.path)
        return {} if folder is None else self._commits_in(folder, elsewhere).holding(weave, work)

    def _fate(self, changes: Sequence[Change]) -> TurnFate:
        weaves = self._store.cached(Weaves)
        parts: set[TurnState] = set()
        commits: set[Commit] = set()
        for group in weaves.lineage.by_file(changes):
            if TurnState.PENDING in parts and self._is_new_and_untouched(group[0]):
                continue  # It could only be pending too, and a turn may add thousands of files.
            weave = weaves.through(group[0])
            touched = weave.touched(weave.atoms_of(change.id for change in group))
            work = frozenset(weave.atom(x, n) for x, own in touched.items() if balance(x, own) for n in own)
            parts.update(self._parts(weave, work, commits) if work else ())
        is_nested = any(self._head.repositories.around(change.path) for change in changes)
        return TurnFate(frozenset(parts), sorted(commits, key=self._order), is_nested)

    def _is_new_and_untouched(self, change: Change) -> bool:
        """Whether it made a file that has not been changed, kept or committed since."""
        path, folder = change.path, self._head.repositories.around(change.path)
        lineage = self._store.cached(Weaves).lineage
        if change.before.exists or path in lineage.renamed or lineage.count_onward(change) > 1:
            return False
        in_git = folder is not None and self._commits_in(folder, elsewhere=False).touch(path)
        return not in_git and self._head.lacks(path) and not KeptMarks(self._store).stored([change.id])

    def _parts(self, weave: Weave, work: Atoms, commits: set[Commit]) -> Iterator[TurnState]:
        """The states that the parts of `work` are in. The commits that hold any are added to `commits`."""
        standing, state = work - weave.undone, self._open_work(weave)
        shares = self.holding(weave, work)
        if not shares and standing and standing.isdisjoint(state.uncommitted):
            shares = self.holding(weave, standing, elsewhere=True)
        commits.update(shares)
        if standing != work:
            yield TurnState.UNDONE
        if any((standing & share) - state.uncommitted for share in shares.values()):
            yield TurnState.COMMITTED
        if not standing.isdisjoint(state.pending):
            yield TurnState.PENDING
        if not standing.isdisjoint(state.kept):
            yield TurnState.KEPT

    def _open_work(self, weave: Weave) -> _OpenWork:
        if (file := next(iter(weave.changes))) not in self._open:
            uncommitted = open_work(self._store, weave, self._head, self._head.state(weave))
            kept = KeptMarks(self._store).atoms(weave) & uncommitted
            self._open[file] = _OpenWork(uncommitted, pending_in(self._store, weave, uncommitted), kept)
        return self._open[file]

    def _commits_in(self, folder: str, elsewhere: bool) -> CommitContents:
        if (folder, elsewhere) not in self._contents:
            revisions = ["--branches", "--not", "HEAD"] if elsewhere else ["HEAD"]
            commits = commits_since(self._head.repositories.git(folder), self._since, *revisions)
            self._contents[folder, elsewhere] = CommitContents(self._store, self._git, commits, folder)
        return self._contents[folder, elsewhere]

    def _order(self, commit: Commit) -> tuple[int, int]:
        listings = (contents.commits for contents in self._contents.values())
        return commit.time, next(listing.index(commit) for listing in listings if commit in listing)
