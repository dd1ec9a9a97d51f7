"""What an editor needs: each open file's pending hunks in place, and a way to say who saved it."""

import hashlib
import os
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.blame import LineOrigin, blame
from turnd.api.events import git_stamp
from turnd.api.work import Work, select
from turnd.errors import Conflict
from turnd.model import Change
from turnd.store.blobs import digest_of
from turnd.store.marks import KeptMarks
from turnd.store.meta import MetaKey
from turnd.store.reading import prompt_starts
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.text import headline
from turnd.views.file_diff import Status
from turnd.views.git_side import GitSide
from turnd.views.pending import is_agents, open_work, pending_in
from turnd.views.pending_hunks import PlacedHunk, placed_hunks, work_of_hunks
from turnd.views.selection import PENDING, Selection, Selector, turns_of
from turnd.weave.atoms import Atoms
from turnd.weave.replay import Weave
from turnd.weave.states import state_at

__all__ = ["Editing", "FileReview", "PendingFile", "PlacedHunk", "hunk_id"]

_REMEMBERED = 64


class PendingFile(NamedTuple):
    path: str
    status: Status
    authors: Sequence[str | None]  # The most recent author comes last.


def hunk_id(hunk: PlacedHunk) -> str:
    """An id that stays the same when the hunk's lines move.

    It includes the change's time, because change numbers may be used again after a reset.
    """
    names = sorted(f"{change}:{n}" for change, n in hunk.atoms)
    return hashlib.sha256(f"{hunk.changes[0].time} {names}".encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class FileReview:
    """A file as last recorded, with lines counted from 0. Read it before asking for that file again."""

    path: str
    _backend: Backend = field(repr=False)
    _weave: Weave | None = field(default=None, repr=False)
    _pending: Atoms = field(default=frozenset(), repr=False)
    _kept: Atoms = field(default=frozenset(), repr=False)  # Kept, but not yet committed.

    @cached_property
    def lines(self) -> Sequence[bytes]:
        """The lines, with their endings. Empty for a binary, and for a file that no change has touched."""
        now = self._weave and state_at(self._weave)
        return now.texts if now and not now.whole else ()

    @cached_property
    def hunks(self) -> Sequence[PlacedHunk]:
        return placed_hunks(self._weave, self._pending) if self._weave and self._pending else ()

    @cached_property
    def kept(self) -> Sequence[int]:
        if not (self._weave and self._kept and self.lines):
            return ()
        touched = self._weave.touched(self._kept)
        return [index for index, line in enumerate(self._weave.living) if line in touched]

    @cached_property
    def origins(self) -> Sequence[LineOrigin]:
        """Blame that sees through reformatting.

        Read it in the same snapshot as the call of `Editing.file`.
        """
        return (
            blame(self._backend, self.path, through_layout=True, across_worktrees=True) if self.lines else ()
        )


class _Remembered(NamedTuple):
    state: object  # Of the whole store.
    git: Hashable
    changes: Sequence[Change]
    kept: Atoms
    review: FileReview


class Editing:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._files: dict[str, _Remembered] = {}
        self._head: tuple[Hashable, GitSide] | None = None

    @property
    @in_snapshot
    def watched(self) -> bool:
        return bool(self._backend.store_or_empty.meta(MetaKey.WATCHED))

    def git_stamp(self) -> Hashable:
        """A value that changes whenever git's index or the last commit does."""
        return git_stamp(self._backend)

    @in_snapshot
    def file(self, path: str | os.PathLike[str]) -> FileReview:
        """Returns the same object, cheaply, for as long as nothing about the file has changed."""
        store, path = self._backend.store, self._backend.path(path)
        state, git, old = store.cached(_state), self.git_stamp(), self._files.pop(path, None)
        if not (old and old.state is state and old.git == git):
            old = self._read(path, state, git, old)
        self._files[path] = old
        if len(self._files) > _REMEMBERED:
            del self._files[next(iter(self._files))]
        return old.review

    @in_snapshot
    def work(self, path: str, ids: Collection[str]) -> Work:
        """The pending hunks with these `hunk_id`s. Raises `Conflict` if any of them has changed since."""
        review, wanted = self.file(path), set(ids)
        known = {hunk_id(hunk): hunk for hunk in review.hunks}
        if not (review._weave and wanted <= known.keys()):
            raise Conflict(
                "That hunk has changed since it was shown, so nothing was done", "Look at it again."
            )
        others = [hunk for name, hunk in known.items() if name not in wanted]
        marks = review._weave.compact(
            work_of_hunks(review._pending, [known[name] for name in wanted], others)
        )
        ledger = self._backend.store.ledger
        changes = ledger.with_both_halves(ledger.among(marks))
        description = f"the pending work in {headline(path)}"
        turns = turns_of(self._backend.store, changes)
        selection = Selection(Selector(word=PENDING), description, changes, turns, marks=marks)
        work = Work(self._backend, selection, _is_local=True)
        # Without a choice of hunks, `keep` would mark all of each change.
        return work.hunks(*(name for file in work.diff().files for name in file.hunk_ids))

    @in_snapshot
    def pending_files(self) -> Sequence[PendingFile]:
        if not self._backend.has_history:
            return ()
        known = self._backend.store.cached(_pending_files)
        if (git := self.git_stamp()) not in known:
            known[git] = [
                PendingFile(file.path, file.status, [change.credit.author for change in file.changes])
                for file in select(self._backend, PENDING, ()).diff().files
            ]
        return known[git]

    @in_snapshot
    def without_subagents(self, work: Work) -> Work:
        """A session's own work, in this workspace alone."""
        own = [change for change in work.changes if change.credit.author == work.selector.author]
        turns = turns_of(self._backend.store, own)
        return Work(
            self._backend, work._selection._replace(changes=own, turns=turns, unfiltered=None), _is_local=True
        )

    @in_snapshot
    def prompts(self, turns: Collection[int]) -> dict[int, str]:
        """The start of each of these turns' prompts."""
        return prompt_starts(self._backend.store, turns)

    def saved(self, path: str | os.PathLike[str], content: bytes, base: bytes | None, written: float) -> None:
        """Reports that the user saved `content` in an editor, in place of `base`.

        `written` is the file's modification time.
        """
        digests = {
            "digest": digest_of(content).hex(),
            "base": None if base is None else digest_of(base).hex(),
        }
        self._backend.ask("editor_saved", path=self._backend.path(path), written=written, **digests)

    def _read(self, path: str, state: object, git: Hashable, old: _Remembered | None) -> _Remembered:
        store = self._backend.store
        weaves = store.cached(Weaves)
        files = weaves.lineage.files_at(path)
        if not (files and store.files.version(path).exists):
            return _Remembered(state, git, (), frozenset(), FileReview(path, self._backend))
        changes, head = weaves.lineage.changes(files[0]), self._last_commit(path, git)
        unchanged = old is not None and old.changes == changes
        earlier = old.review._weave if old else None
        weave = weaves.continued(earlier, files[0]) if earlier else weaves.of_file(files[0])
        kept = KeptMarks(store).atoms(weave)
        if old and unchanged and (old.git, old.kept) == (git, kept):
            return old._replace(state=state)
        uncommitted: Atoms = frozenset()
        if any(map(is_agents, changes)):
            uncommitted = open_work(store, weave, head, head.state(weave))
        review = FileReview(
            path, self._backend, weave, pending_in(store, weave, uncommitted), kept & uncommitted
        )
        return _Remembered(state, git, changes, kept, review)

    def _last_commit(self, path: str, git: Hashable) -> GitSide:
        """Git's answer is cached until `git_stamp` changes."""
        key = (self._backend.store, git)
        if self._head is None or self._head[0] != key or self._head[1].repositories.around(path):
            self._head = key, GitSide(self._backend.store, self._backend.git)
        return self._head[1]


def _state(store: Store) -> object:
    return object()


def _pending_files(store: Store) -> dict[Hashable, Sequence[PendingFile]]:
    return {}
