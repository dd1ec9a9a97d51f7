"""The work that a command acts on: a selection, or some of its hunks, file by file."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from turnd.errors import TurndError
from turnd.history.diff import FileDiff, SelectionDiff
from turnd.history.parts import Part
from turnd.history.selection import PENDING, Selection
from turnd.history.weave import Weave
from turnd.store.store import Store

if TYPE_CHECKING:
    from turnd.git.process import Git
    from turnd.history.committed import GitSide


class Piece(NamedTuple):
    file: FileDiff
    hunks: Sequence[int] | None  # Indexes into `file.hunks`. None is all of it.


def described(selection: Selection, hunks: Collection[int] | None) -> str:
    if not hunks:
        return selection.description
    numbers = sorted(set(hunks))
    return f"hunk{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))} of {selection.description}"


def require_known(store: Store, paths: Sequence[str]) -> None:
    """Keeps a mistyped path from passing as "nothing to do"."""
    for path in filter(None, paths):
        if not store.files.tree([path]) and not store.ledger.select(paths=[path]):
            raise TurndError(
                f"The history knows no file at {path}", "Paths are not globs; check the spelling."
            )


class Work:
    def __init__(
        self,
        store: Store,
        git: "Callable[[], Git]",
        selection: Selection,
        hunks: Collection[int] | None = None,
    ) -> None:
        """`hunks` are numbered as `show` numbers them."""
        self.store = store
        self.git = git
        self.selection = selection
        self.description = described(selection, hunks)
        self.hunks = None if hunks is None else sorted(set(hunks))
        diff = SelectionDiff(store, selection)
        if self.hunks is None:
            self.pieces = [Piece(file, None) for file in diff.files]
        else:
            self.pieces = [Piece(file, indexes) for file, indexes in diff.choose(self.hunks)]

    @property
    def takes_whole_changes(self) -> bool:
        narrowed = self.selection.committed or self.selection.selector.word == PENDING
        return self.hunks is None and not narrowed

    def part(self, piece: Piece) -> tuple[Weave, Part]:
        weave, part = piece.file.part(piece.hunks)
        if self.selection.selector.word == PENDING:  # A change may be kept or committed in part.
            from turnd.history.pending import pending_part

            pending = pending_part(self.store, weave, self._head)
            part = pending if piece.hunks is None else part & pending
        return weave, part

    @cached_property
    def _head(self) -> "GitSide":
        from turnd.history.committed import GitSide

        head = GitSide(self.store, self.git())
        head.load(piece.file.path for piece in self.pieces)
        return head
