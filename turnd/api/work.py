"""Recorded work, as chosen by a SEL and narrowed down, and its diff."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend, in_snapshot
from turnd.api.shapes import Shape, change_shape, detailed_file_shape, turn_shape
from turnd.api.story import TurnProgresses
from turnd.errors import TurndError
from turnd.model import Change, Turn, is_subagent
from turnd.text import headline
from turnd.views.compound import for_writing, resolve_any
from turnd.views.diff import HunkChoice, SelectionDiff
from turnd.views.file_diff import FileDiff
from turnd.views.log import changes_meanwhile, overlapping_turns
from turnd.views.selection import (
    PENDING,
    Selection,
    Selector,
    only_uncommitted,
    turns_of,
)
from turnd.views.work import ChosenWork, described

if TYPE_CHECKING:
    from turnd.api.reports import AuditReport, Losses
    from turnd.audit.summary import Summary

_GENERATED = "linguist-generated"


def select(backend: Backend, text: str, paths: Sequence[str]) -> Work:
    if PENDING in text.split(","):
        backend.await_audit()  # What a turn has just erased is pending.
    return Work(backend, resolve_any(backend.store, text, paths, lambda: backend.git, backend.environment))


def work_of(backend: Backend, changes: Sequence[Change], description: str) -> Work:
    """Any changes, oldest first."""
    return Work(backend, Selection(Selector(), description, changes, turns_of(backend.store, changes)))


@dataclass(frozen=True, eq=False)
class Work:
    """It holds the changes that were recorded when it was selected, and takes in no later ones."""

    _backend: Backend = field(repr=False)
    _selection: Selection
    hunk_choice: HunkChoice | None = None  # None is all of it.

    @property
    def description(self) -> str:
        """As in "hunk 2 of turn 7". It is safe to print."""
        return described(self._selection, self.hunk_choice)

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
        return self._selection.marks is not None

    def hunks(self, *names: int | str) -> Self:
        """Only these hunks: by their numbers in `diff()`, or by their files' `hunk_ids`."""
        return replace(self, hunk_choice=dict.fromkeys(names))

    def lines(self, chosen: HunkChoice) -> Self:
        """Only some lines: for each hunk, indexes into its `changed` lines, or None for all of them."""
        return replace(self, hunk_choice=dict(chosen))

    @in_snapshot
    def uncommitted(self) -> Self:
        """Only what the last commit lacks, shown in the files as they are now. Hunks keep their numbers."""
        backend = self._backend
        return replace(self, _selection=only_uncommitted(backend.store, backend.git, self._selection))

    @in_snapshot
    def for_writing(self) -> Self:
        """As `turnctl undo`, `keep`, `stage` and `commit` take a SEL: an author alone is uncommitted work."""
        backend = self._backend
        return replace(self, _selection=for_writing(backend.store, backend.git, self._selection))

    @in_snapshot
    def in_file(self, file: FileDiff) -> Self:
        """Only one file of an earlier `diff()`, with the changes that it had then. Its hunks count from 1."""
        ids = {change.id for change in file.changes}
        changes = [change for change in self.changes if change.id in ids]
        if len(changes) != len(ids):
            raise TurndError(f"The work in {file.path} is no longer as it was drawn", "Look at it again.")
        selection = self._selection._replace(
            description=f"{self._selection.description} in {headline(file.path)}",
            changes=self._backend.store.ledger.with_both_halves(changes),
            unfiltered=None,
        )
        return replace(self, _selection=selection, hunk_choice=None)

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

    @in_snapshot
    def summary(self, with_diffs: bool = False) -> Summary:
        """What a reviewer needs to know of it. `with_diffs` adds each turn's own diff."""
        from turnd.audit.summary import summarise

        return summarise(self._backend.store, self._backend.git, self._selection, with_diffs)

    def _core(self) -> ChosenWork:
        return ChosenWork(self._backend.store, lambda: self._backend.git, self._selection, self.hunk_choice)


@dataclass(frozen=True, eq=False)
class Diff:
    """What some work did to each file. A file's lines are read when they are first asked for."""

    _backend: Backend = field(repr=False)
    work: Work
    _diff: SelectionDiff = field(repr=False)

    @property
    def files(self) -> Sequence[FileDiff]:
        return self._diff.files

    def numbered(self) -> Iterator[tuple[Sequence[int], FileDiff]]:
        """Each file, with the numbers of its hunks. A file with no hunks takes one number."""
        return self._diff.numbered()

    def patch(self) -> Iterator[bytes]:
        """The pieces of a patch for `git apply`."""
        from turnd.views.patch import patch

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
        progress = TurnProgresses(self._backend, work.turns)
        turns = [
            turn_shape(turn, authors)
            | progress.of(turn.number).to_json()
            | store.conversations.of_turn(turn.number).to_json()
            for turn in work.turns
        ]
        shape: Shape = {
            "selection": work.description,
            "turns": turns,
            "files": [
                detailed_file_shape(file, self._diff.numbers(index) if with_hunks else None)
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
            shape = turns[0] | shape
            shape["meanwhile"] = [change_shape(change) for change in changes_meanwhile(store, turn)]
            shape["overlaps"] = [other.number for other in overlapping_turns(store, turn)]
        return shape
