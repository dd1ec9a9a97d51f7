"""Recorded work, as chosen by a SEL and narrowed down, and its diff."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Self

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend, in_snapshot
from turnd.api.elsewhere import (
    Abroad,
    NotRecorded,
    conversation_of,
    emptied,
    latest_turn_anywhere,
    not_recorded,
    parts_abroad,
)
from turnd.api.shapes import Shape, change_shape, detailed_file_shape, place_shape, turn_shape
from turnd.api.story import TurnProgresses
from turnd.errors import TurndError
from turnd.model import Change, Turn, is_subagent
from turnd.text import headline
from turnd.views.compound import for_writing, resolve_any
from turnd.views.diff import HunkChoice, SelectionDiff
from turnd.views.file_diff import FileDiff
from turnd.views.log import changes_meanwhile, overlapping_turns
from turnd.views.selection import (
    LATEST,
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
        backend.require_present()
        backend.await_audit()  # The audit finds what a turn has just erased, and that counts as pending.
    if text == LATEST:
        text = str(latest_turn_anywhere(backend, paths))
    return Work(backend, resolve_any(backend.store, text, paths, lambda: backend.git, backend.environment))


def work_of(backend: Backend, changes: Sequence[Change], description: str) -> Work:
    """Makes a `Work` of any changes, given oldest first."""
    return Work(backend, Selection(Selector(), description, changes, turns_of(backend.store, changes)))


@dataclass(frozen=True, eq=False)
class Work:
    """A set of recorded changes. It is fixed when it is selected, and later changes do not join it."""

    _backend: Backend = field(repr=False)
    _selection: Selection
    hunk_choice: HunkChoice | None = None  # None means all hunks.
    _abroad: Abroad | None = field(default=None, repr=False)  # Set on work that `elsewhere` returns.
    _numbered_after: int = 0
    # Applied to the work's parts in other places too.
    _narrowing: Callable[[Work], Work] | None = field(default=None, repr=False)
    _is_local: bool = False  # If true, other worktrees and repositories are left out.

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
        """Changes of unknown author that are not in this work, but may belong to it."""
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
        return replace(
            self,
            _selection=only_uncommitted(backend.store, backend.git, self._selection),
            _narrowing=Work.uncommitted,
        )

    @in_snapshot
    def for_writing(self) -> Self:
        """The work as `turnctl undo`, `keep`, `stage` and `commit` read its SEL. For them, a bare author such
        as `s2` means only that author's uncommitted work."""
        backend = self._backend
        return replace(
            self,
            _selection=for_writing(backend.store, backend.git, self._selection),
            _narrowing=self._narrowing or Work.for_writing,
        )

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
        return replace(self, _selection=selection, hunk_choice=None, _is_local=True, _numbered_after=0)

    @property
    def folder(self) -> str:
        """For work from `elsewhere`, the root of its worktree or repository, relative to ours."""
        return self._abroad.folder if self._abroad else ""

    def spell(self, path: str) -> str:
        """One of the work's paths, with `folder` put before it."""
        return self._abroad.spell(path) if self._abroad else path

    @property
    def selector_there(self) -> str:
        """For work from `elsewhere`, a SEL that names its turns there, such as `side/3`."""
        return self._abroad.selector(self.turns) if self._abroad else ""

    @in_snapshot
    def renamed_authors(self) -> dict[str, str]:
        """For work from `elsewhere`, our name for each author that has another name there."""
        place, home = self._abroad, self._backend.origin
        authors = sorted({change.credit.author or "" for change in self.changes})
        ours = {author: place.author_at_home(home, author) for author in authors} if place and home else {}
        return {author: name for author, name in ours.items() if name and name != author}

    def elsewhere(self) -> list[Work]:
        """What the same turns did in other worktrees and repositories.

        Those hunks are numbered after ours.
        """
        return self.by_place()[1]

    @in_snapshot
    def by_place(self) -> tuple[Work, list[Work]]:
        """Splits the work into its part here and its parts `elsewhere`. Each keeps its own chosen hunks."""
        parts = [] if self._is_local else list(parts_abroad(self._backend, self._selection))
        if not parts:
            return self, []
        own = last = SelectionDiff(self._backend.store, self._selection).highest_number
        others, choice = [], self.hunk_choice
        for place, selection in parts:
            with place.backend.snapshot():
                part = Work(place.backend, selection, None, place, last, _is_local=True)
                last += SelectionDiff(place.backend.store, selection).highest_number
                part = self._narrowing(part) if self._narrowing and place.backend.is_present else part
            first = part._numbered_after
            share: HunkChoice = {
                n - first: x for n, x in (choice or {}).items() if isinstance(n, int) and first < n <= last
            }
            if part.changes and (choice is None or share):
                others.append(replace(part, hunk_choice=share or None))
        ours = choice and {n: x for n, x in choice.items() if not (isinstance(n, int) and own < n <= last)}
        selection = emptied(self._selection) if ours == {} else self._selection
        return replace(self, _selection=selection, hunk_choice=ours or None, _is_local=True), others

    @in_snapshot
    def not_recorded(self) -> list[NotRecorded]:
        """What changed in its turns and is in no history, with the reason for each path."""
        return [] if self._is_local or self.hunk_choice else not_recorded(self._backend, self._selection)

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
        """Which of this work was reverted or overwritten, and which other work it reverted or overwrote."""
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
        after = self.work._numbered_after
        return (([after + number for number in numbers], file) for numbers, file in self._diff.numbered())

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
        shape = self.to_lazy_json(with_hunks)
        return shape | {"files": list(shape["files"])}

    @in_snapshot
    def to_lazy_json(self, with_hunks: bool = True) -> Shape:
        """As `to_json`, but `files` is an iterator, since many files' shapes take a lot of memory at once."""
        work, store, authors = self.work, self._backend.store, AuthorDirectory(self._backend)
        subagents = (change.credit.author for change in work.changes if is_subagent(change.credit.author))
        progress = TurnProgresses(self._backend, work.turns)
        turns = [
            turn_shape(turn, authors)
            | place_shape(self._backend, turn)
            | progress.of(turn.number).to_json()
            | conversation_of(self._backend, turn.number).to_json()
            for turn in work.turns
        ]
        shape: Shape = {
            "selection": work.description,
            "turns": turns,
            "files": chain(
                self._file_shapes(with_hunks),
                *(other.diff()._shapes_at(self._backend, with_hunks) for other in work.elsewhere()),
            ),
            "not_recorded": [entry._asdict() for entry in work.not_recorded()],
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

    def _file_shapes(self, with_hunks: bool) -> Iterator[Shape]:
        if with_hunks:
            return (detailed_file_shape(file, numbers) for numbers, file in self.numbered())
        return (detailed_file_shape(file, None) for file in self.files)

    @in_snapshot
    def _shapes_at(self, home: Backend, with_hunks: bool) -> list[Shape]:
        assert self.work._abroad
        return [self.work._abroad.translated(home, shape) for shape in self._file_shapes(with_hunks)]
