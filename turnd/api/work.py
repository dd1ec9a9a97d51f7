"""Recorded work, as chosen by a SEL and narrowed down, and its diff."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend, in_snapshot
from turnd.api.shapes import Shape, change_shape, detailed_file_shape, turn_shape
from turnd.errors import TurndError
from turnd.history.diff import FileDiff, SelectionDiff
from turnd.history.selection import PENDING, Selection, Selector, parse_selector, resolve, with_both_halves
from turnd.history.timeline import changes_meanwhile, overlapping_turns
from turnd.model import Change, Turn, is_subagent
from turnd.text import headline

if TYPE_CHECKING:
    from turnd.api.reports import AuditReport, Losses
    from turnd.history.work import Work as CoreWork

_GENERATED = "linguist-generated"


def select(backend: Backend, text: str, paths: Sequence[str]) -> Work:
    if parse_selector(text).word == PENDING:
        backend.await_audit()  # What a turn has just erased is pending.
    return Work(backend, resolve(backend.store, text, paths, lambda: backend.git))


def work_of(backend: Backend, changes: Sequence[Change], description: str) -> Work:
    """Any changes, oldest first."""
    return Work(backend, Selection(Selector(), description, changes, turns_of(backend, changes)))


def turns_of(backend: Backend, changes: Sequence[Change]) -> list[Turn]:
    numbers = sorted({change.credit.turn for change in changes if change.credit.turn})
    return [turn for turn in map(backend.store.turns.find, numbers) if turn]


@dataclass(frozen=True, eq=False)
class Work:
    """It holds the changes that were recorded when it was selected, and takes in no later ones."""

    _backend: Backend = field(repr=False)
    _selection: Selection
    hunk_numbers: tuple[int, ...] | None = None  # None is all of it.

    @property
    def description(self) -> str:
        """As in "hunk 2 of turn 7". It is safe to print."""
        if not self.hunk_numbers:
            return self._selection.description
        numbers = ", ".join(map(str, self.hunk_numbers))
        return f"hunk{'s' * (len(self.hunk_numbers) > 1)} {numbers} of {self._selection.description}"

    @property
    def selector(self) -> Selector:
        return self._selection.selector

    @property
    def paths(self) -> Sequence[str]:
        return self._selection.paths

    @property
    def changes(self) -> Sequence[Change]:
        return self._selection.changes

    @property
    def turns(self) -> Sequence[Turn]:
        return self._selection.turns

    @property
    def turn(self) -> Turn | None:
        """The turn, if it names exactly one."""
        return self._selection.turn

    @property
    def ambiguous(self) -> Sequence[Change]:
        """Changes of unknown author that are not in it, but may belong to it."""
        return self._selection.ambiguous

    @property
    def is_uncommitted(self) -> bool:
        return self._selection.committed is not None

    def hunks(self, *numbers: int) -> Self:
        """Only these hunks, as `diff()` numbers them."""
        return replace(self, hunk_numbers=tuple(sorted(set(numbers))))

    @in_snapshot
    def uncommitted(self) -> Self:
        """Only what the last commit lacks."""
        from turnd.history.uncommitted import only_uncommitted

        if self.is_uncommitted:
            return self
        backend, selection = self._backend, self._selection
        changes, committed = only_uncommitted(backend.store, backend.git, list(selection.changes))
        description = "the uncommitted work of " + selection.description.removeprefix("the work of ")
        selection = selection._replace(committed=committed, description=description)
        if self.hunk_numbers is None:  # Else the numbers would come to mean other hunks.
            turns = selection.turns if selection.selector.turns else turns_of(backend, changes)
            selection = selection._replace(changes=changes, turns=turns)
        return replace(self, _selection=selection)

    def for_writing(self) -> Self:
        """As `turnctl undo`, `keep`, `stage` and `commit` take a SEL: an author alone is uncommitted work."""
        return self.uncommitted() if self.selector.author and not self.selector.turns else self

    @in_snapshot
    def in_file(self, file: FileDiff) -> Self:
        """Only one file of an earlier `diff()`, with the changes that it had then. Its hunks count from 1."""
        ids = {change.id for change in file.changes}
        changes = [change for change in self.changes if change.id in ids]
        if len(changes) != len(ids):
            raise TurndError(f"The work in {file.path} is no longer as it was drawn", "Look at it again.")
        selection = self._selection._replace(
            description=f"{self._selection.description} in {headline(file.path)}",
            changes=with_both_halves(self._backend.store, changes),
        )
        return replace(self, _selection=selection, hunk_numbers=None)

    @in_snapshot
    def diff(self) -> Diff:
        return Diff(self._backend, self, SelectionDiff(self._backend.store, self._selection))

    @in_snapshot
    def report(self) -> AuditReport:
        """By which route each change came, what did not survive, and what turnd could not see."""
        from turnd.api.reports import report

        return report(self._backend, self._selection)

    @in_snapshot
    def losses(self) -> Losses:
        """What of it was reverted or overwritten, and what it took from others."""
        from turnd.api.reports import losses

        return losses(self._backend, self._selection)

    def _core(self) -> CoreWork:
        from turnd.history.work import Work

        return Work(self._backend.store, lambda: self._backend.git, self._selection, self.hunk_numbers)


@dataclass(frozen=True, eq=False)
class Diff:
    """What some work did to each file. A file's lines are read when they are first asked for."""

    _backend: Backend = field(repr=False)
    work: Work
    _diff: SelectionDiff = field(repr=False)

    @property
    def files(self) -> Sequence[FileDiff]:
        return self._diff.files

    def numbered(self) -> Iterator[tuple[int, FileDiff]]:
        """Each file, with the number of its first hunk. A file with no hunks takes one number."""
        return self._diff.numbered()

    def patch(self) -> Iterator[bytes]:
        """The pieces of a patch for `git apply`."""
        from turnd.history.patch import patch

        return iter(patch(self._diff.files))

    @in_snapshot
    def declared_generated(self, files: Sequence[FileDiff] | None = None) -> dict[str, bool]:
        """The paths that .gitattributes calls generated, or not generated."""
        store, files = self._backend.store, self.files if files is None else files
        attributes = store.files.version(".gitattributes")
        if not (files and attributes.digest and _GENERATED.encode() in store.ledger.content(attributes)):
            return {}
        paths = b"".join(os.fsencode(file.path) + b"\0" for file in files)
        # Git gives 128 in a plain folder.
        fields = self._backend.git.fields(
            "check-attr", "-z", "--stdin", _GENERATED, stdin=paths, accept=(0, 128)
        )
        return {
            path: value in ("set", "true")
            for path, value in zip(fields[::3], fields[2::3], strict=True)
            if value != "unspecified"
        }

    @in_snapshot
    def to_json(self, with_hunks: bool = True) -> Shape:
        work, store, authors = self.work, self._backend.store, AuthorDirectory(self._backend)
        subagents = (change.credit.author for change in work.changes if is_subagent(change.credit.author))
        shape: Shape = {
            "selection": work.description,
            "turns": [turn_shape(turn, authors) for turn in work.turns],
            "files": [
                detailed_file_shape(file, self._diff.first_number(index) if with_hunks else None)
                for index, file in enumerate(self.files)
            ],
            "subagents": [
                {"author": subagent.author, "task": subagent.task, "type": subagent.type}
                for subagent in map(authors.subagent, dict.fromkeys(subagents))
                if subagent
            ],
            "ambiguous": [change_shape(change) for change in work.ambiguous],
        }
        if turn := work.turn:
            shape = turn_shape(turn, authors) | shape
            shape["meanwhile"] = [change_shape(change) for change in changes_meanwhile(store, turn)]
            shape["overlaps"] = [other.number for other in overlapping_turns(store, turn)]
        return shape
