"""A file's pending work as an editor shows it: in the file as it is now, cut at every unchanged line.

Neighbouring work of two turns is two hunks, unless one rewrote the other's lines. Keeping or undoing such a
hunk must take both, since the file no longer shows the first.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from turnd.model import Change
from turnd.views.pending import is_agents
from turnd.weave.atoms import Atom, Atoms, by_change
from turnd.weave.cells import Line
from turnd.weave.replay import Touched, Weave, is_wanted

_Writer = tuple[int | None, str | None]


class PlacedHunk(NamedTuple):
    """Lines count from 0. With neither `added` nor `removed`, it is a binary, a rename or the like."""

    changes: Sequence[Change]  # Oldest first.
    atoms: Atoms  # The atoms of its lines, if it has any.
    added: Sequence[int] = ()
    removed: Sequence[tuple[int, Sequence[bytes]]] = ()  # Each run, with the line that now follows it.

    @property
    def by_agents(self) -> Sequence[Change]:
        """The hunk's changes without later reformatting: only agents' changes, if there are any."""
        return list(filter(is_agents, self.changes)) or self.changes

    @property
    def line(self) -> int:
        return min([*self.added[:1], *(place for place, _ in self.removed[:1])], default=0)


def placed_hunks(weave: Weave, work: Atoms) -> list[PlacedHunk]:
    touched = weave.touched(work)
    hunks = [
        hunk
        for stretch in _stretches(weave, touched)
        for lines in _by_writer(weave, touched, stretch)
        if (hunk := _hunk(weave, touched, lines))
    ]
    shown = {change.id for hunk in hunks for change in hunk.changes}
    if rest := frozenset(atom for atom in work if atom.change not in shown and isinstance(atom.n, str)):
        hunks.append(PlacedHunk([weave.changes[change] for change in sorted(by_change(rest))], rest))
    return sorted(hunks, key=lambda hunk: hunk.line)


def work_of_hunks(work: Atoms, chosen: Sequence[PlacedHunk], others: Sequence[PlacedHunk]) -> Atoms:
    """The work in the chosen hunks.

    The rest of a change, such as creating the file, goes with its last hunk.
    """
    ours, theirs = ({change.id for hunk in side for change in hunk.changes} for side in (chosen, others))
    if not others:
        return work
    whole = ours - theirs
    return frozenset(atom for atom in work if atom.change in whole).union(*(hunk.atoms for hunk in chosen))


def _stretches(weave: Weave, touched: Touched) -> Iterator[list[tuple[int, Line]]]:
    """Each run of the work's lines between two unchanged lines.

    A line comes with its index in the file, or the index where it used to be.
    """
    stretch: list[tuple[int, Line]] = []
    index = 0
    for line in weave.lines:
        alive = line.alive
        if line in touched:
            stretch.append((index, line))
        if alive and stretch and (line not in touched or is_wanted(line, touched[line])):
            yield stretch
            stretch = []
        index += alive
    if stretch:
        yield stretch


def _by_writer(
    weave: Weave, touched: Touched, stretch: list[tuple[int, Line]]
) -> Iterator[list[tuple[int, Line]]]:
    def writers(line: Line) -> set[_Writer]:
        return {(credit.turn, credit.author) for credit in (weave.changes[n].credit for n in touched[line])}

    groups: list[set[_Writer]] = []
    each = [writers(line) for _, line in stretch]
    for own in each:
        joined = own.union(*(group for group in groups if group & own))
        groups = [joined, *(group for group in groups if not group & own)]
    for group in groups:
        yield [placed for placed, own in zip(stretch, each, strict=True) if own <= group]


def _hunk(weave: Weave, touched: Touched, lines: list[tuple[int, Line]]) -> PlacedHunk | None:
    differing = [(index, line) for index, line in lines if line.alive != is_wanted(line, touched[line])]
    if not differing:
        return None
    atoms: set[Atom] = {weave.atom(line, change) for _, line in lines for change in touched[line]}
    gone = [(index, line.text) for index, line in differing if not (line.alive or line.whole)]
    return PlacedHunk(
        [weave.changes[change] for change in sorted(by_change(atoms))],
        frozenset(atoms),
        [index for index, line in differing if line.alive and not line.whole],
        [(index, [text for _, text in run]) for index, run in groupby(gone, key=lambda pair: pair[0])],
    )
