"""What has become of each turn: whether it waits for review, or was kept, undone or committed, and where."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from turnd.git.commits import Commit
from turnd.git.process import Git
from turnd.model import TURNCTL, Change
from turnd.store.marks import KeptMarks
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.commits import CommitContents, commits_since
from turnd.views.git_side import GitSide
from turnd.views.pending import is_agents, open_work, pending_in
from turnd.weave.atoms import Atom, Atoms
from turnd.weave.replay import Weave, balance

_FEW = 10

_Files = list[list[Change]]  # A turn's changes, file by file.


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
        files = {n: self._files(changes, self._store.turns.get(n).started) for n, changes in turns.items()}
        paths = {c.path: c.path for decided, _ in files.values() for group in decided for c in group}
        for folder, inner in self._head.repositories.shares(paths).items():
            self._commits_in(folder, elsewhere=False).load(inner.values())
        likely = (group for decided, rest in files.values() for group in (*decided, *rest[:_FEW]))
        self._head.load(change.path for group in likely for change in group)
        return {number: self._fate(turns[number], *files[number]) for number in numbers}

    def holding(self, weave: Weave, work: Atoms, elsewhere: bool = False) -> dict[Commit, set[Atom]]:
        """The commits behind HEAD that hold some of `work`, or with `elsewhere` those of other branches."""
        folder = self._head.repositories.around(weave.path)
        return {} if folder is None else self._commits_in(folder, elsewhere).holding(weave, work)

    def _files(self, changes: Sequence[Change], started: float) -> tuple[_Files, _Files]:
        """The files in which some of a turn's work may have been kept, undone or committed, and the rest."""
        lineage, rewound = self._store.cached(Weaves).lineage, self._store.cached(_written_by_turnd)
        kept = dict(KeptMarks(self._store).stored([change.id for change in changes]))

        def may_be_decided(change: Change) -> bool:
            path = change.path
            if change.id in kept or path in rewound or path in lineage.renamed:
                return True
            folder = self._head.repositories.around(path)
            listings = (self._commits_in(folder, x) for x in (False, True)) if folder is not None else ()
            return any(commits.touch(path, min(started, change.time)) for commits in listings)

        files: tuple[_Files, _Files] = [], []
        for group in lineage.by_file(changes):
            files[not any(map(may_be_decided, group))].append(group)
        return files

    def _fate(self, changes: Sequence[Change], decided: _Files, undecided: _Files) -> TurnFate:
        commits: set[Commit] = set()
        parts = {part for group in decided for part in self._parts_in_file(group, commits)}
        # These can only be pending or gone, and a turn may have thousands. One that is pending settles it.
        for index, group in enumerate(undecided):
            if TurnState.PENDING in parts:
                break
            if index == _FEW:
                self._head.load(rest[0].path for rest in undecided)
            is_plain = self._has_a_new_line(group[-1])
            parts.update([TurnState.PENDING] if is_plain else self._parts_in_file(group, commits))
        is_nested = any(self._head.repositories.around(change.path) for change in changes)
        return TurnFate(frozenset(parts), sorted(commits, key=self._order), is_nested)

    def _has_a_new_line(self, change: Change) -> bool:
        """Whether an agent's change is its file's last, and added a text that git lacks."""
        is_last = self._store.cached(Weaves).lineage.count_onward(change) == 1
        held = self._head.texts(change.path) if is_last and change.added and is_agents(change) else None
        edits = self._store.ledger.line_edits(change) if held is not None else None
        return any(text.strip() not in (held or ()) for edit in edits or () for text in edit.added)

    def _parts_in_file(self, changes: Sequence[Change], commits: set[Commit]) -> Iterable[TurnState]:
        weave = self._store.cached(Weaves).through(changes[0])
        touched = weave.touched(weave.atoms_of(change.id for change in changes))
        work = frozenset(weave.atom(x, n) for x, own in touched.items() if balance(x, own) for n in own)
        return self._parts(weave, work, commits) if work else ()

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


def _written_by_turnd(store: Store) -> set[str]:
    """A forgotten change may have been turnd's too."""
    return store.ledger.paths(f"author = '{TURNCTL}' OR author IS NULL")
