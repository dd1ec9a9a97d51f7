"""What has become of recorded work: whether it is pending, kept, staged, committed, undone or gone."""

from bisect import bisect_right
from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

from turnd.git.process import Git
from turnd.store.marks import KeptMarks
from turnd.store.store import Store
from turnd.views.git_side import GitSide
from turnd.views.pending import open_work
from turnd.weave.atoms import Atoms, changes_in
from turnd.weave.cells import Line
from turnd.weave.in_git import difference
from turnd.weave.replay import Weave, balance
from turnd.weave.states import (
    FileState,
    anchored,
    line_effects,
    replaced_in,
    starting_from,
    superseded,
    with_work,
)


class Standing(StrEnum):
    PENDING = "pending"
    KEPT = "kept"
    STAGED = "staged"
    COMMITTED = "committed"
    UNDONE = "undone"
    GONE = "gone"  # Later work removed it, so there is nothing left to review.


class Standings:
    """Says where files' hunks stand. It remembers what git holds, so make a new one after any action."""

    def __init__(self, store: Store, git: Git, paths: Iterable[str] = ()) -> None:
        """Giving the `paths` that will be asked about saves runs of git."""
        self._store = store
        self._head, self._index = GitSide(store, git), GitSide(store, git, index=True)
        self._head.load(paths := list(paths))
        self._index.load(paths)

    def in_file(self, weave: Weave) -> "FileStandings":
        return FileStandings(self._store, weave, self._head, self._index)


class FileStandings:
    def __init__(self, store: Store, weave: Weave, head: GitSide, index: GitSide) -> None:
        self._weave = weave
        self._head, self._index = GitVersion(weave, head.state(weave)), GitVersion(weave, index.state(weave))
        self._kept = KeptMarks(store).atoms(weave)
        self._uncommitted = open_work(store, weave, head, self._head.state)

    @cached_property
    def _unstaged(self) -> Atoms:
        return difference(self._weave, self._index.state).atoms(self._weave)

    def standing(self, work: Atoms) -> Standing:
        standing = self._lasting(work - self._weave.undone)
        if not standing:
            return Standing.GONE if work.isdisjoint(self._weave.undone) else Standing.UNDONE
        fresh = (standing & self._uncommitted) - superseded(self._weave, standing)
        if not fresh:
            return Standing.COMMITTED if self._head.holds(standing) else Standing.GONE
        if (fresh.isdisjoint(self._unstaged) or self._index.holds(fresh)) and not self._head.holds(fresh):
            return Standing.STAGED
        return Standing.KEPT if fresh <= self._kept else Standing.PENDING

    def is_uniform(self, work: Atoms) -> bool:
        """Whether all of `work` has one standing: no undo, keep, stage or commit has taken only a part of
        it."""
        fates = (self._weave.undone, self._kept, self._uncommitted, self._unstaged)
        return all(work <= fate or work.isdisjoint(fate) for fate in fates)

    def line_standing(self, work: Atoms) -> Standing:
        """As `standing` for the work on one line, without a pass over the file."""
        weave = self._weave
        if not (standing := work - weave.undone):
            return Standing.UNDONE
        if not (fresh := (standing & self._uncommitted) - superseded(weave, standing)):
            lines = ((cell, own) for cell, own in weave.touched(standing).items() if isinstance(cell, Line))
            held = all((line in self._head_lines) == (balance(line, own) > 0) for line, own in lines)
            return Standing.COMMITTED if held else Standing.GONE
        if fresh.isdisjoint(self._unstaged):
            return Standing.STAGED
        return Standing.KEPT if fresh <= self._kept else Standing.PENDING

    @cached_property
    def _head_lines(self) -> set[Line]:
        return set(self._head.state.lines)

    def _lasting(self, work: Atoms) -> Atoms:
        """`work` without the lines that it both added and removed."""
        weave = self._weave
        touched = weave.touched(work).items()
        return frozenset(weave.atom(cell, n) for cell, own in touched if balance(cell, own) for n in own)


class GitVersion:
    """Git's version of a file, indexed so that most calls of `holds` need no pass over its lines."""

    def __init__(self, weave: Weave, state: FileState) -> None:
        self.state = state
        self._weave = weave
        self._anchors = starting_from(weave, state)
        self._bases: dict[int, tuple[dict[Line, bytes], dict[Line, int]]] = {}

    def holds(self, work: Atoms) -> bool:
        """Whether putting `work` in would change nothing."""
        if self.state.exists and not self.state.whole:
            texts, replaced = self._base(work)
            dropped, added = line_effects(self._weave.touched(work), texts, replaced, self.state.position)
            if not (dropped or added or any(isinstance(atom.n, str) for atom in work)):
                return True
            if _bare(texts[line] for line in dropped) != _bare(line.text for line in added):
                return False
        return with_work(self._weave, self.state, work).reads_like(self.state)

    def _base(self, work: Atoms) -> tuple[dict[Line, bytes], dict[Line, int]]:
        key = bisect_right(self._anchors, min(changes_in(work)))  # Work with one key has one anchor.
        if key not in self._bases:
            base = anchored(self._weave, self.state, work) if key else self.state
            self._bases[key] = dict(zip(base.lines, base.texts, strict=True)), replaced_in(self._weave, base)
        return self._bases[key]


def _bare(texts: Iterable[bytes]) -> list[bytes]:
    return sorted(text.rstrip(b"\r\n") for text in texts)
