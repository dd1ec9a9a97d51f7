"""A selection's diff: what its changes did to each file, and nothing that others did meanwhile.

Each file starts as it was just before the selection first touched it. Others' later edits are left out,
except those that the selection built on, which are marked. Nothing is read until it is asked for.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from turnd.errors import BadUsage
from turnd.history.hunks import CONTEXT, DiffLine, Hunk, Sign, cut_hunks, lines_between
from turnd.history.lineage import by_file, onward, path_before, weave_from, weave_through
from turnd.history.parts import FileState, Part, narrowed, part_of, state_at, with_part
from turnd.history.reversal import events_of, minus
from turnd.history.selection import Selection
from turnd.history.strands import Edit, Line
from turnd.history.weave import Weave
from turnd.model import ABSENT, Change, Kind, Version
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.text import counted


class Status(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RENAMED = "renamed"


def status_of(existed: bool, exists: bool, moved: bool) -> Status:
    if existed != exists:
        return Status.ADDED if exists else Status.DELETED
    return Status.RENAMED if moved else Status.MODIFIED


class BuiltOn(NamedTuple):
    """Another's edit, made between the selection's changes, without which they make no sense."""

    change: Change
    removed: Sequence[bytes]
    added: Sequence[bytes]


class _Outcome(NamedTuple):
    before: FileState
    after: FileState
    makers: dict[Line, Change]  # Who added or removed each line that differs.
    built_on: list[BuiltOn]


class FileDiff:
    """One file's share of a selection. `changes` are the selected ones, each rename joined into one."""

    def __init__(self, store: Store, changes: Sequence[Change], selection: Selection | None = None) -> None:
        self.store = store
        self.changes = changes
        self.old_path = path_before(changes[0])
        self.before = changes[0].before
        self._committed = selection.committed if selection else None
        self._settled = selection.settled if selection else {}

    @cached_property
    def path(self) -> str:
        """Where the selection left it. `part` gives a weave, whose `path` is where it is now."""
        return self.changes[-1].path if self._unbroken else self._outcome.after.path

    @cached_property
    def after(self) -> Version:
        """Where others' edits are left out, this version was never on disk: read it with `new_content`."""
        if self._unbroken:
            return self.changes[-1].after
        state = self._outcome.after
        if not state.exists:
            return ABSENT
        return state.whole or Version(Kind.FILE, digest_of(state.content), state.mode, len(state.content))

    @property
    def status(self) -> Status:
        return status_of(self.before.exists, self.after.exists, self.path != self.old_path)

    @property
    def is_empty(self) -> bool:
        """Whether the changes cancel out."""
        same = self.before == self.after and (self.path == self.old_path or not self.after.exists)
        return same and not self.built_on and (self.after.known or len(self.changes) > 1)

    @property
    def captured(self) -> bool:
        """Whether the store has both sides. If not, `before.reason` or `after.reason` says why."""
        return self.before.known and self.after.known

    @cached_property
    def counts(self) -> tuple[int, int] | None:
        """Lines added and removed; None where lines mean nothing."""
        first = self.changes[0]
        if len(self.changes) == 1 and not self._is_partial:
            return None if first.added is None else (first.added, first.removed or 0)
        if self.lines is None:
            return None
        signs = [line.sign for line in self.lines]
        return signs.count(Sign.ADDED), signs.count(Sign.REMOVED)

    @property
    def built_on(self) -> Sequence[BuiltOn]:
        return () if self._unbroken else self._outcome.built_on

    def old_content(self) -> bytes:
        return self.store.ledger.content(self.before)

    def new_content(self) -> bytes:
        if self._unbroken or self._outcome.after.whole:
            return self.store.ledger.content(self.after)
        return self._outcome.after.content

    @cached_property
    def lines(self) -> list[DiffLine] | None:
        """The whole file with the changes in place; None where lines mean nothing."""
        if len(self.changes) == 1 and self.changes[0].added is None:
            return None
        before, after, makers, _ = self._outcome
        if before.whole or after.whole:
            return None
        return lines_between(before, after, makers, self.changes)

    @cached_property
    def hunks(self) -> list[Hunk]:
        return self.hunks_with(CONTEXT)

    def hunks_with(self, context: int) -> list[Hunk]:
        """Hunks with other than the usual context, for display: `--hunk` counts `hunks`."""
        return cut_hunks(self.lines or [], context)

    def part(self, hunks: Collection[int] | None = None) -> tuple[Weave, Part]:
        """The file's whole weave, and the selection's part of it, or that of some indexes into `hunks`.

        A rename or a change of mode goes only with all of the hunks.
        """
        ids = {change.id for change in self.changes}
        some = hunks is not None and len(set(hunks)) < len(self.hunks)
        weave = weave_through(self.store, self.changes[0], as_recorded=ids if some else ())
        part = part_of(weave, ids)
        if self._committed is not None:
            from turnd.history.uncommitted import uncommitted_part

            part &= uncommitted_part(weave, self._committed.state(weave))
        if some:
            spans = [self.hunks[index].old_span for index in hunks or ()]
            part = narrowed(weave, part, self.changes[0].id - 1, spans)
        return weave, part

    @cached_property
    def _stretch(self) -> Sequence[Change]:
        """The file's changes from the first selected one to the last."""
        if len(self.changes) == 1:
            return self.changes
        return onward(self.store, self.changes[0], self.changes[-1].id)

    @cached_property
    def _is_partial(self) -> bool:
        return any(change.id in self._settled for change in self.changes)

    @property
    def _unbroken(self) -> bool:
        return len(self._stretch) == len(self.changes) and not self._is_partial

    @cached_property
    def _outcome(self) -> _Outcome:
        ids = {change.id for change in self.changes}
        weave = weave_from(self.store, self._stretch, as_recorded=ids)
        before, after = state_at(weave, self.changes[0].id - 1), state_at(weave)
        edits = [edit for edits in weave.edits.values() for edit in edits]
        if not self._unbroken:
            left_out = [
                edit
                for change in ids
                for index, edit in enumerate(weave.edits[change])
                if index in self._settled.get(change, ())
            ]
            own = minus(part_of(weave, ids), _part_of_edits(left_out))
            needed = _needed_edits(weave, own)
            alone = with_part(weave, before, own | _part_of_edits(needed))
            if alone.coherent and alone.exists == after.exists:
                after, edits = alone, needed
        makers = {
            line: weave.changes[edit.change]
            for edit in reversed(edits)
            for line in (*edit.removed, *edit.added)
        }
        built_on = [
            BuiltOn(weave.changes[change], [line.text for line in removed], [line.text for line in added])
            for change, removed, added in edits
            if change not in ids and not weave.changes[change].crosses_file_set
        ]
        return _Outcome(before, after, makers, built_on)


def _part_of_edits(edits: Sequence[Edit]) -> Part:
    return Part(frozenset(event for edit in edits for event in events_of(edit)), frozenset())


def _needed_edits(weave: Weave, part: Part) -> list[Edit]:
    """The edits of `part`, and the others that they built on, oldest first."""
    wanted = set(part.events)
    needed: list[Edit] = []
    for change in reversed(weave.edits):
        for edit in reversed(weave.edits[change]):
            if not wanted.isdisjoint(events_of(edit)):
                needed.append(edit)
                for line in (*edit.removed, *edit.added):
                    wanted.update((line, event) for event in _footing(line, change))
                    wanted.update((flank, host) for host, flank in line.hosts.items() if line.owner == change)
    return needed[::-1]


def _footing(line: Line, change: int) -> list[int]:
    """The events that put a line in the state in which `change` found it, without round trips."""
    earlier = line.events[: line.events.index(change)]
    return earlier[: 2 - len(earlier) % 2]


class SelectionDiff:
    """The files that a selection changed, by path. Files whose changes cancel out are left out.

    Hunks are numbered from 1 across the files. A file with none (a binary, a bare rename) takes one too.
    """

    def __init__(self, store: Store, selection: Selection) -> None:
        self.selection = selection
        self.files = file_diffs(store, selection.changes, selection)
        self._first_numbers = [1]

    def first_number(self, index: int) -> int:
        """The number of the first hunk of `files[index]`. This reads every file before it."""
        while len(self._first_numbers) <= index:
            hunks = self.files[len(self._first_numbers) - 1].hunks
            self._first_numbers.append(self._first_numbers[-1] + max(1, len(hunks)))
        return self._first_numbers[index]

    def numbered(self) -> Iterator[tuple[int, FileDiff]]:
        """Each file, with the number of its first hunk."""
        return ((self.first_number(index), file) for index, file in enumerate(self.files))

    def choose(self, numbers: Collection[int]) -> list[tuple[FileDiff, list[int]]]:
        """The files that hold these hunks, each with the indexes to give to its `part`."""
        total = self.first_number(len(self.files)) - 1
        if wrong := [number for number in numbers if not 1 <= number <= total]:
            raise BadUsage(
                f"There is no hunk {wrong[0]}; {self.selection.description} has {counted(total, 'hunk')}",
                "`turnctl show` numbers the hunks of a selection.",
            )
        chosen = [
            (file, sorted({n - first for n in numbers if first <= n < first + max(1, len(file.hunks))}))
            for first, file in self.numbered()
        ]
        return [(file, indexes) for file, indexes in chosen if indexes]


def file_diffs(store: Store, changes: Sequence[Change], selection: Selection | None = None) -> list[FileDiff]:
    """The diff of any changes, such as `store.ledger.of_turn(7)`."""
    groups = by_file(store, (change for change in changes if not change.crosses_file_set))
    files = [file for file in (FileDiff(store, group, selection) for group in groups) if not file.is_empty]
    for file in files:
        if file.status is Status.DELETED:
            file.path = file.old_path  # Wherever it was moved to first.
        elif file.status is Status.ADDED:
            file.old_path = file.path
    return sorted(files, key=lambda file: file.path)
