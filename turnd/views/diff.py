"""A selection's diff: what its changes did to each file, with one numbering of its hunks.

Hunks are numbered from 1 across the files. A file with none (a binary, a bare rename) takes one number too.
A filter, such as a path or `--uncommitted`, hides hunks and never renumbers them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from turnd.errors import BadUsage, Conflict
from turnd.model import Change
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.text import counted
from turnd.views.file_diff import FileDiff, Picks
from turnd.views.selection import Selection

if TYPE_CHECKING:
    from turnd.weave.atoms import Atom, Marks

# Hunks by number or by id, each with some indexes into its `changed` lines, or None for all of them.
HunkChoice = Mapping[int | str, Collection[int] | None]

_FILES_HELD = 200


class SelectionDiff:
    """The files that a selection changed, by path. Files whose changes cancel out are left out."""

    def __init__(self, store: Store, selection: Selection) -> None:
        self.selection = selection
        self.touched = _touched_files(store, selection.changes, selection.marks)  # Even where they cancel.
        self.files = _with_a_difference(self.touched)
        self._store = store
        self._numbers: list[Sequence[int]] = []

    def numbers(self, index: int) -> Sequence[int]:
        """The number of each hunk of `files[index]`. This reads every file before it."""
        while len(self._numbers) <= index:
            file = self.files[len(self._numbers)]
            own = range(max(1, len(file.hunks)))
            known = self._unfiltered.numbers_for(file, self.selection) if self._unfiltered else {}
            self._numbers.append([known.get(hunk) or next(self._unused) for hunk in own])
        return self._numbers[index]

    def numbered(self) -> Iterator[tuple[Sequence[int], FileDiff]]:
        """Each file, with the numbers of its hunks."""
        for index, file in enumerate(self.files):
            yield self.numbers(index), file
            if index >= _FILES_HELD:
                file.drop_lines()

    def choose(self, choice: HunkChoice) -> list[tuple[FileDiff, Picks]]:
        """The files that hold these hunks, each with the picks to pass to `FileDiff.work`."""
        chosen: list[tuple[FileDiff, Picks]] = []
        missing = dict(choice)
        by_number, by_id = (any(isinstance(name, kind) for name in choice) for kind in (int, str))
        for index, file in enumerate(self.files):
            names: list[tuple[int, int | str]] = [
                *enumerate(self.numbers(index) if by_number else ()),
                *enumerate(file.hunk_ids if by_id else ()),
            ]
            if picks := {hunk: choice[name] for hunk, name in names if name in choice}:
                _check_lines(file, picks)
                chosen.append((file, picks))
            missing = {name: lines for name, lines in missing.items() if all(name != n for _, n in names)}
            if not missing:
                return chosen
        raise self._no_such_hunk(next(iter(missing)))

    def numbers_for(self, filtered: FileDiff, selection: Selection) -> dict[int, int]:
        """For each hunk of a filtered file, the number of the first of our hunks that it is part of."""
        index = self._indexes.get(filtered.changes[0].id)
        if index is None:
            return {}
        file, numbers = self.files[index], self.numbers(index)
        alike = file.changes == filtered.changes and (selection.marks is None) == (
            self.selection.marks is None
        )
        if alike or not (file.hunks and filtered.hunks):
            return dict(enumerate(numbers))
        ours: dict[Atom, int] = {}
        for hunk in reversed(range(len(file.hunks))):
            ours |= dict.fromkeys(file.atoms_of_hunk(hunk), numbers[hunk])
        theirs = (filtered.atoms_of_hunk(hunk) for hunk in range(len(filtered.hunks)))
        found = (min((ours[atom] for atom in atoms if atom in ours), default=0) for atoms in theirs)
        return dict(enumerate(found))

    @cached_property
    def highest_number(self) -> int:
        inherited = self._unfiltered.highest_number if self._unfiltered else 0
        return max([inherited, *(max(numbers) for numbers, _ in self.numbered())])

    @cached_property
    def _unfiltered(self) -> "SelectionDiff | None":
        wider = self.selection.unfiltered
        return SelectionDiff(self._store, wider()) if wider else None

    @cached_property
    def _unused(self) -> Iterator[int]:
        """Fresh numbers for hunks that only the filtered diff has, as where a line was committed and then
        removed."""
        return count(self._unfiltered.highest_number + 1 if self._unfiltered else 1)

    @cached_property
    def _indexes(self) -> dict[int, int]:
        return {change.id: index for index, file in enumerate(self.files) for change in file.changes}

    def _no_such_hunk(self, name: int | str) -> Exception:
        what, hint = self.selection.description, "`turnctl show` numbers the hunks of a selection."
        if isinstance(name, str):
            return Conflict(
                "That hunk has changed since it was shown, so nothing was done", "Look at it again."
            )
        shown = sorted({number for numbers, _ in self.numbered() for number in numbers})
        if 1 <= name <= self.highest_number:
            others = f"which has hunk{'s' * (len(shown) > 1)} {', '.join(map(str, shown[:20]))}"
            return BadUsage(
                f"Hunk {name} is not part of {what}, {others if shown else 'which is empty'}", hint
            )
        return BadUsage(f"There is no hunk {name}; {what} has {counted(len(shown), 'hunk')}", hint)


def _check_lines(file: FileDiff, picks: Picks) -> None:
    for index, lines in picks.items():
        total = len(file.hunks[index].changed) if file.hunks else 0
        if wrong := [n for n in lines or () if not 0 <= n < total]:
            raise BadUsage(
                f"That hunk has {counted(total, 'changed line')}, and none at the index {wrong[0]}"
            )


def file_diffs(store: Store, changes: Sequence[Change], marks: "Marks | None" = None) -> list[FileDiff]:
    """The diff of any changes, such as `store.ledger.of_turn(7)`."""
    return _with_a_difference(_touched_files(store, changes, marks))


def _touched_files(store: Store, changes: Sequence[Change], marks: "Marks | None") -> list[FileDiff]:
    groups = store.cached(Lineage).by_file(change for change in changes if not change.crosses_file_set)
    return [FileDiff(store, group, marks) for group in groups]


def _with_a_difference(files: Sequence[FileDiff]) -> list[FileDiff]:
    return sorted((file for file in files if not file.is_empty), key=lambda file: file.path)
