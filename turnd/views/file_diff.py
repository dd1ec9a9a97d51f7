"""One file's share of a selection, as a diff. Nothing is read until it is asked for.

Recorded work is shown as it was made: the file starts as it was just before that work first touched it.
Others' later edits are left out, except those that the work built on, which are marked. Pending and
uncommitted work is shown as it stands: from the file without that work, to the file as it is now.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from turnd.errors import TurndError
from turnd.model import TURNCTL, Change, Version
from turnd.store.lineage import Lineage, path_before
from turnd.store.store import Store
from turnd.text import printable
from turnd.textdiff.lines import split_lines
from turnd.views.hunks import CONTEXT, DiffLine, Gap, Hunk, Sign, cut_hunks, gaps_between, lines_between

if TYPE_CHECKING:  # A list of files and counts, as in the log, needs no weave.
    from turnd.store.weaves import Weaves
    from turnd.weave.atoms import Atom, Atoms, Marks
    from turnd.weave.cells import Line
    from turnd.weave.replay import Touched, Weave
    from turnd.weave.states import FileState

# For some indexes into a file's hunks, the indexes into each one's `changed` lines, or None for all of them.
Picks = Mapping[int, Collection[int] | None]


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
    """Someone else's edit, made between the selection's changes, that those changes need to make sense."""

    change: Change
    removed: Sequence[bytes]
    added: Sequence[bytes]


class FileDiff:
    def __init__(self, store: Store, changes: Sequence[Change], marks: Marks | None = None) -> None:
        """`changes` are the selected ones, with each rename as one change.

        `marks` narrow them to what is pending or uncommitted.
        """
        self.store = store
        self.changes = changes
        self._marks = None if marks is None else {change.id: marks[change.id] for change in changes}

    @cached_property
    def before(self) -> Version:
        return self.changes[0].before if self.is_unbroken else self._sides.before.version()[0]

    @cached_property
    def after(self) -> Version:
        """Where others' edits are left out, this version was never on disk: read it with `new_content`."""
        return self.changes[-1].after if self.is_unbroken else self._sides.after.version()[0]

    @property
    def old_path(self) -> str:
        return self._paths[0]

    @property
    def path(self) -> str:
        """The file's path just after the selection. Its path today is the `path` of its weave."""
        return self._paths[1]

    @property
    def status(self) -> Status:
        return status_of(self.before.exists, self.after.exists, self.path != self.old_path)

    @property
    def is_empty(self) -> bool:
        """Whether the changes cancel out."""
        same = self.before == self.after and self.path == self.old_path
        return same and not self.built_on and (self.after.known or not self._is_one_change)

    @property
    def captured(self) -> bool:
        """Whether the store has both sides. If not, `before.reason` or `after.reason` says why."""
        return self.before.known and self.after.known

    @cached_property
    def counts(self) -> tuple[int, int] | None:
        """Lines added and removed; None where lines mean nothing."""
        if self._is_one_change:
            only = self.changes[0]
            return None if only.added is None else (only.added, only.removed or 0)
        if self.lines is None:
            return None
        signs = [line.sign for line in self.lines]
        return signs.count(Sign.ADDED), signs.count(Sign.REMOVED)

    @property
    def built_on(self) -> Sequence[BuiltOn]:
        return () if self.is_unbroken else self._sides.built_on

    def old_content(self) -> bytes:
        if self.is_unbroken or self._sides.before.whole:
            return self.store.ledger.content(self.before)
        return self._sides.before.content

    def new_content(self) -> bytes:
        if self.is_unbroken or self._sides.after.whole:
            return self.store.ledger.content(self.after)
        return self._sides.after.content

    @cached_property
    def lines(self) -> list[DiffLine] | None:
        """The whole file with the changes in place; None where lines mean nothing."""
        if self._is_one_change and self.changes[0].added is None:
            return None
        if self._is_one_change and not self.before.exists:  # A turn may add thousands of files.
            texts, change = split_lines(self.new_content()), self.changes[0]
            return [DiffLine(Sign.ADDED, text, None, n, change) for n, text in enumerate(texts, 1)]
        sides = self._compared(self._weaves.around(self.changes[0])) if self._is_one_change else self._sides
        if sides.before.whole or sides.after.whole:
            return None
        only = self.changes[0], False
        maker = (lambda line: only) if self._is_one_change else sides.maker
        return lines_between(sides.before, sides.after, sides.gaps, maker)

    def new_lines(self) -> tuple[Weave, Sequence[Line]]:
        """The file's whole weave, and its lines in the new version."""
        return self._sides.weave, self._sides.after.lines

    @cached_property
    def hunks(self) -> list[Hunk]:
        return self.hunks_with(CONTEXT)

    def drop_lines(self) -> None:
        """Frees the memory of `lines`, which is computed again if it is asked for."""
        for name in ("lines", "hunks", "_sides"):
            vars(self).pop(name, None)

    def hunks_with(self, context: int) -> list[Hunk]:
        """Hunks with a chosen number of context lines.

        They are for display only: `--hunk` numbers `hunks`.
        """
        return cut_hunks(self.lines or [], context)

    @cached_property
    def hunk_ids(self) -> list[str]:
        """An id for each hunk, or a single id for a file that has none.

        An id stays the same when its lines move.
        """
        import hashlib

        shown = [self._sides.shown_atoms(hunk.changed) for hunk in self.hunks] or [self.work()[1]]
        names = (" ".join(sorted(f"{change}:{n}" for change, n in atoms)) for atoms in shown)
        return [f"h{hashlib.sha256(name.encode()).hexdigest()[:15]}" for name in names]

    def atoms_of_hunk(self, hunk: int) -> Atoms:
        """The work behind a hunk's lines alone: no rename or change of mode, even if it is the only hunk."""
        return self._sides.atoms_behind(self.hunks[hunk].changed)

    def line_atoms(self, hunk: int) -> list[Atoms]:
        """The work that each of a hunk's `changed` lines shows."""
        return [self._sides.shown_atoms([line]) for line in self.hunks[hunk].changed]

    def work(self, picks: Picks | None = None) -> tuple[Weave, Atoms]:
        """The file's whole weave, and the selection's work in it, or that of some hunks or lines.

        A rename or a change of mode goes only with all of the lines.
        """
        if picks is not None and self.hunks:
            chosen = [
                line
                for index, some in picks.items()
                for n, line in enumerate(self.hunks[index].changed)
                if some is None or n in some
            ]
            if len(chosen) < self._changed_lines:
                return self._sides.weave, self._sides.atoms_behind(chosen)
        weave = self._weaves.through(self.changes[0])
        return weave, self.atoms_in(weave)

    @cached_property
    def is_unbroken(self) -> bool:
        """Whether the diff simply leads from one recorded version to another, with nothing left out."""
        if self._marks is not None:
            return all(some is None for some in self._marks.values()) and self.is_latest
        first, last = self.changes[0], self.changes[-1]
        return first is last or self.store.cached(Lineage).count_onward(first, last.id) == len(self.changes)

    @cached_property
    def is_latest(self) -> bool:
        """Whether the file has had no changes but the selected ones, since the first of them."""
        return self.store.cached(Lineage).count_onward(self.changes[0]) == len(self.changes)

    @property
    def is_partly_undone(self) -> bool:
        if all(c.credit.author != TURNCTL for c in self.store.cached(Lineage).onward(self.changes[0])):
            return False
        weave, atoms = self.work()
        return not (atoms.isdisjoint(weave.undone) or atoms <= weave.undone)

    @cached_property
    def _changed_lines(self) -> int:
        return sum(len(hunk.changed) for hunk in self.hunks)

    @property
    def _is_one_change(self) -> bool:
        return len(self.changes) == 1 and self.is_unbroken

    @cached_property
    def _paths(self) -> tuple[str, str]:
        old, new = path_before(self.changes[0]), self.changes[-1].path
        if not self.is_unbroken:
            old, new = (*self._sides.before.names, old)[0], (*self._sides.after.names, new)[0]
        # Show a deleted file under its first name, and an added file under its last.
        return old if self.before.exists else new, new if self.after.exists or not self.before.exists else old

    @property
    def _weaves(self) -> Weaves:
        from turnd.store.weaves import Weaves

        return self.store.cached(Weaves)

    def atoms_in(self, weave: Weave) -> Atoms:
        return weave.expand(self._marks or dict.fromkeys(change.id for change in self.changes))

    @cached_property
    def _sides(self) -> _Sides:
        return self._compared(self._weaves.through(self.changes[0]))

    def _compared(self, weave: Weave) -> _Sides:
        from turnd.weave.states import as_found_by, built_on, state_at, with_work, without

        first, last = self.changes[0].id, self.changes[-1].id
        before, after = state_at(weave, first - 1), state_at(weave, last)
        if self._is_one_change:
            return _Sides(self, weave, before, after, find_retyped=False)
        if self.is_unbroken:
            return _Sides(self, weave, before, after)
        own = self.atoms_in(weave)
        if self._marks is not None:
            now, lacking = state_at(weave), without(weave, own)
            if not lacking.exists and any(line.alive for line in lacking.lines):
                # The work created the file, but others' lines keep it in existence.
                lacking = lacking._replace(names=now.names)
            return _Sides(self, weave, lacking if lacking.coherent or not lacking.exists else before, now)
        others, before = built_on(weave, own), as_found_by(weave, before, own)
        alone = with_work(weave, before, own | others)
        if not (alone.coherent and alone.exists == after.exists):
            alone, others = after, weave.atoms_of(n for n in weave.changes if first < n < last) - own
        return _Sides(self, weave, before, alone, others)


class _Sides:
    """The two states of a diff, and the way from its lines back to the work behind them."""

    def __init__(
        self,
        file: FileDiff,
        weave: Weave,
        before: FileState,
        after: FileState,
        others: Atoms = frozenset(),
        find_retyped: bool = True,
    ) -> None:
        self.weave = weave
        # A file that is deleted has no lines, though the work may not have removed them all.
        self.before, self.after = (s if s.exists else s._replace(lines=[], texts=[]) for s in (before, after))
        self._file = file
        self._others = others
        self._find_retyped = find_retyped

    @cached_property
    def gaps(self) -> list[Gap]:
        return list(gaps_between(self.before, self.after, self._find_retyped))

    @cached_property
    def built_on(self) -> list[BuiltOn]:
        weave = self.weave
        return [
            BuiltOn(weave.changes[change], [x.text for x in edit.removed], [x.text for x in edit.added])
            for change in sorted({atom.change for atom in self._others})
            for edit in weave.edits[change]
            if not (weave.changes[change].crosses_file_set or self._others.isdisjoint(weave.atoms_in(edit)))
        ]

    def maker(self, line: Line) -> tuple[Change, bool]:
        for touched in (self._own, self._foreign):
            if changes := touched.get(line) or (line.no_newline and touched.get(line.no_newline)):
                return self.weave.changes[min(changes)], touched is self._foreign
        return self._file.changes[-1], False

    def shown_atoms(self, lines: Sequence[DiffLine]) -> Atoms:
        return frozenset(atom for line in lines for atom in self._atoms_on(self._line_of(line)))

    def atoms_behind(self, chosen: Sequence[DiffLine]) -> Atoms:
        """The work behind the chosen lines.

        Choosing all of a gap also takes the lines that the work wrote there and removed again.
        """
        old, new = (
            {line.old - 1 for line in chosen if line.old},
            {line.new - 1 for line in chosen if line.new},
        )
        lines = [self._line_of(line) for line in chosen]
        for gap in self._gaps_with(old, new):
            shown = len(gap.old) + len(gap.new) - 2 * len(gap.retyped)
            if len(old.intersection(gap.old)) + len(new.intersection(gap.new)) == shown:
                lines += self._all_in(gap)
            elif gap.tied:
                raise TurndError(
                    f"These lines of {printable(self._file.path)} were rewritten as one, and cannot be split",
                    "Choose the whole hunk.",
                )
        return frozenset(atom for line in lines for atom in self._atoms_on(line))

    def _gaps_with(self, old: set[int], new: set[int]) -> Iterator[Gap]:
        indexes = {self._gap_of[0][n] for n in old} | {self._gap_of[1][n] for n in new}
        return (self.gaps[index] for index in indexes)

    @cached_property
    def _gap_of(self) -> list[dict[int, int]]:
        sides = [gap.old for gap in self.gaps], [gap.new for gap in self.gaps]
        return [{n: index for index, lines in enumerate(side) for n in lines} for side in sides]

    def _all_in(self, gap: Gap) -> list[Line]:
        lines, sides = self.weave.lines, self.before.lines
        start = sides[gap.old.start - 1].rank + 1 if gap.old.start else 0
        return lines[start : sides[gap.old.stop].rank if gap.old.stop < len(sides) else None]

    def _line_of(self, line: DiffLine) -> Line:
        return self.before.lines[line.old - 1] if line.old else self.after.lines[(line.new or 0) - 1]

    def _atoms_on(self, line: Line) -> Iterator[Atom]:
        for cell in filter(None, (line, line.no_newline)):
            yield from (self.weave.atom(cell, change) for change in self._own.get(cell, ()))

    @cached_property
    def _own(self) -> Touched:
        return self.weave.touched(self._file.atoms_in(self.weave))

    @cached_property
    def _foreign(self) -> Touched:
        return self.weave.touched(self._others)
