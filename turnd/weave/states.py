"""A file as it was, as it would be without some work, or as another version would be with that work.

These functions never refuse. `dependencies` says whether a result is safe to write.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple

from turnd.model import ABSENT, Kind, Version
from turnd.weave.atoms import BASELINE, Atom, Atoms, Facet, changes_in
from turnd.weave.cells import Cell, Edit, Line, Mode, Name
from turnd.weave.passing import is_passing
from turnd.weave.replay import Touched, Weave, balance, is_wanted

_NAME_FACETS = (Facet.OLD_NAME, Facet.NEW_NAME)
_MODE_FACETS = (Facet.OLD_MODE, Facet.NEW_MODE)


class FileState(NamedTuple):
    """A file in a weave's lines."""

    names: Sequence[
        str
    ]  # Empty if the file does not exist. Git may hold both names of a rename: the newer is first.
    mode: int
    lines: Sequence[Line]
    texts: Sequence[bytes]  # One for each line.
    position: int = BASELINE  # For a version in git: it is known to include the work up to this position.

    @property
    def exists(self) -> bool:
        return bool(self.names)

    @property
    def whole(self) -> Version | None:
        """The version to write instead of `content`, if it has no lines. It may be one not captured."""
        version = self.lines[0].whole if self.lines and self.names else None
        return version._replace(mode=self.mode) if version and version.kind is Kind.FILE else version

    @property
    def content(self) -> bytes:
        return b"".join(self.texts) if self.names else b""

    @property
    def coherent(self) -> bool:
        """False if it mixes content that has no lines with other content, which no file can hold."""
        return len(self.lines) < 2 or not any(map(attrgetter("whole"), self.lines))

    def version(self) -> tuple[Version, bytes | None]:
        """As a version, with its content unless the store has that."""
        if not self.names:
            return ABSENT, None
        if self.whole:
            return self.whole, None
        content = self.content
        return Version(Kind.FILE, hashlib.sha256(content).digest(), self.mode, len(content)), content

    def reads_like(self, other: "FileState") -> bool:
        if not (self.names and other.names):
            return self.exists == other.exists
        mine, theirs = ((list(s.names), s.whole or (s.mode, s.content)) for s in (self, other))
        return mine == theirs


def state_at(weave: Weave, position: int | None = None) -> FileState:
    """The file at a position of the ledger, or now."""
    if position is None:
        return _state(weave, weave.living.copy(), lambda cell: cell.alive)
    return _state(weave, weave.at(position), lambda cell: cell.alive_at(position))


def without(weave: Weave, work: Atoms) -> FileState:
    """The file as it is now, had `work` not happened."""
    wanted = {cell: is_wanted(cell, changes) for cell, changes in weave.touched(work).items()}
    deletions = (change for change, n in work if n == Facet.OLD_NAME and not weave.changes[change].partner)
    if not (weave.version.exists or any(deletions)):  # Undoing a rename does not bring a deleted file back.
        wanted |= dict.fromkeys(weave.names.values(), False)
    lines = [line for line in weave.lines if (wanted[line] if line in wanted else len(line.events) & 1)]
    return _state(weave, lines, lambda cell: wanted.get(cell, cell.alive))


def with_work(weave: Weave, base: FileState, work: Atoms) -> FileState:
    """`base` with what `work` did. `in_git.locate` makes a base of the index's or any other content."""
    base, touched = anchored(weave, base, work), weave.touched(work)
    weave.rank_lines()
    texts = dict(zip(base.lines, base.texts, strict=True))
    dropped, added = line_effects(touched, texts, replaced_in(weave, base), base.position)
    lines = _in_order(weave, base.lines, (texts.keys() - dropped) | added)
    names, mode = list(base.names), base.mode
    # Ignore renames from before the file got the name that it has in `base`.
    named = next((weave.names[name].events[0] for name in names if name in weave.names), BASELINE)
    for change, cell in sorted(_facet_events(touched), key=lambda e: (e[0], e[1].alive_at(e[0]))):
        if isinstance(cell, Name) and change >= named:
            names = [cell.path] * cell.alive_at(change)
        elif isinstance(cell, Mode) and cell.alive_at(change):
            mode = cell.bits
    first = min(changes_in(work), default=BASELINE)
    mode = mode or next((each.bits for each in weave.modes.values() if each.alive_at(first)), 0)
    result = [_ended(line, texts.get(line, line.text)) for line in lines]
    if lines and (end := lines[-1].no_newline):
        when = max(touched.get(end) or (touched[lines[-1]] if lines[-1] in added else [-1]))
        bare = end.alive_at(when) if when >= 0 else not texts[lines[-1]].endswith(b"\n")
        result[-1] = end.text if bare else result[-1]
    return FileState(names, mode, lines, _with_line_ends(result))


def line_effects(
    touched: Touched, held: Collection[Line], replaced: Mapping[Line, int], position: int
) -> tuple[set[Line], set[Line]]:
    """The lines that some work drops from a base, and those that it adds. See `replaced_in`.

    Where the work takes back its own step, that counts only if the base has got as far as that step.
    """
    dropped, added = set(), set()
    for line, changes in touched.items():
        if isinstance(line, Line):
            net, birth = balance(line, changes), line.events[0]
            if net == 0 and line.alive_at(max(changes)):
                net = birth <= position or replaced.get(line) in changes
            elif net == 0:
                net = -(birth in changes or min(changes) <= position)
            if line in held and net < 0:
                dropped.add(line)
            elif line not in held and net > 0 and replaced.get(line, BASELINE) < max(changes):
                added.add(line)
    return dropped, added


def anchored(weave: Weave, base: FileState, work: Atoms) -> FileState:
    """If the file read like `base` before `work`, `base` with the lines of the last such version.

    Lines with equal text may still be different lines.
    """
    first = min(changes_in(work), default=BASELINE)
    anchor = max((change for change in starting_from(weave, base) if change <= first), default=None)
    if not anchor:
        return base
    then = weave.at(anchor - 1)
    differing, own = set(then).symmetric_difference(base.lines), changes_in(work)
    # Work as it stands leaves out the lines that it only typed again, and is placed among those.
    retyped = any(line.events and line.events[0] in own for line in differing)
    return base if retyped and differing.isdisjoint(weave.touched(work)) else base._replace(lines=then)


def starting_from(weave: Weave, base: FileState) -> list[int]:
    """The changes that began with the same content as `base` has, oldest first."""
    size = _size(base)
    alike = [change for change in weave.changes.values() if change.before.size == size]
    digest = base.version()[0].digest if alike else None
    found = [change.id for change in alike if digest and change.before.digest == digest]
    if len(found) > 1:
        pops = {later.id for change, later in pairwise(weave.changes.values()) if is_passing(change, later)}
        found = [number for number in found if number not in pops] or found
    # A version may have lines in one place and none in another, if it was too large at the time.
    return found if found and len(weave.at(found[0] - 1)) == len(base.lines) else []


def replaced_in(weave: Weave, base: FileState) -> dict[Line, int]:
    """Maps each line that `base` lacks to the change that replaced it, if `base` has the replacement."""
    held = set(base.lines)
    replaced: dict[Line, int] = {}
    for change in reversed(weave.edits):
        for edit in weave.edits[change]:
            goes_back = any(line.owner != change and line in held for line in edit.added)
            if (edit.removed and not goes_back) and any(
                line.owner == change and (line in held or line in replaced) for line in edit.added
            ):
                for line in edit.removed:
                    if line not in held:
                        replaced.setdefault(line, change)
    return replaced


def edits_of(weave: Weave, touched: Touched) -> Iterator[tuple[Edit, list[Line], list[Line]]]:
    """Each edit that some work has a share in, oldest first, with that share's removed and added lines."""
    for change in sorted(set().union(*touched.values())):
        for edit in weave.edits[change]:
            removed, added = (
                [line for line in side if change in touched.get(line, ())]
                for side in (edit.removed, edit.added)
            )
            if removed or added:
                yield edit, removed, added


def built_on(weave: Weave, work: Atoms) -> Atoms:
    """The other edits since `work` began, without which it makes no sense.

    They wrote the lines that it removes or writes between, or removed the lines that it brings back.
    """
    own, first = changes_in(work), min(changes_in(work))
    waiting = [edit for edit, _, _ in edits_of(weave, weave.touched(work))]
    needed: dict[int, Edit] = {}
    while waiting:
        edit = waiting.pop()
        causes = [(line, line.maker_before(edit.change)) for line in edit.lines]
        if not edit.removed:
            above, below = (_newer_beside(weave, edit, step, first) for step in (-1, 1))
            causes += [(above[host], host) for host in above.keys() & below.keys()]
        for line, cause in causes:
            if cause > first and cause not in own and id(other := weave.edit_of(line, cause)) not in needed:
                needed[id(other)] = other
                waiting.append(other)
    return frozenset(atom for edit in needed.values() for atom in weave.atoms_in(edit))


def as_found_by(weave: Weave, start: FileState, work: Atoms) -> FileState:
    """`start` with the name and the mode that `work` changed, which others may have set after it began."""
    for change in sorted(changes_in(work), reverse=True) if start.exists else ():
        facets = weave.facets(change)
        if isinstance(mode := facets.get(Facet.OLD_MODE), Mode):
            start = start._replace(mode=mode.bits)
        if isinstance(name := facets.get(Facet.OLD_NAME), Name) and weave.changes[change].partner:
            start = start._replace(names=[name.path])
    return start


def _newer_beside(weave: Weave, edit: Edit, step: int, since: int) -> dict[int, Line]:
    """By their writers, the lines since a position that stood directly above or below an insertion."""
    lines, found = weave.lines, {}
    for rank in range(edit.added[0 if step < 0 else -1].rank + step, len(lines) if step > 0 else -1, step):
        if (line := lines[rank]).alive_at(edit.change):
            if line.events[0] < since:
                break
            found[line.events[0]] = line
    return found


def with_name(weave: Weave, work: Atoms, facet: Facet) -> Atoms:
    """Adds the creation (`NEW_NAME`) or deletion (`OLD_NAME`) that goes with some of a change's lines."""
    changes = (weave.changes[change] for change in changes_in(work))
    return work | {Atom(c.id, facet) for c in changes if not c.partner and facet in weave.facets(c.id)}


def superseded(weave: Weave, work: Atoms) -> Atoms:
    """What `work` did that is no longer in the file, because other work has since removed it."""
    touched = weave.touched(work)
    gone: list[Cell | None] = [
        cell
        for line, changes in touched.items()
        if isinstance(line, Line) and not line.alive and balance(line, changes) > 0
        for cell in (line, line.no_newline)
        if cell in touched
    ]
    if not weave.version.exists and deletion_of(weave) not in changes_in(work):
        gone += [cell for cell in touched if not isinstance(cell, Line)]
    return frozenset(weave.atom(cell, change) for cell in gone if cell for change in touched[cell])


def undone_already(weave: Weave, work: Atoms) -> Atoms:
    """The part of `work` that only took back what has since been undone, and so has nothing left to undo.

    A line whose writing is undone stays out, and one whose removal is undone stays in.
    """

    def is_settled(line: Line, first: int) -> bool:
        if not line.alive:
            return weave.is_undone(line)
        removals = [event for event in line.events[1::2] if event < first]
        is_undone = (weave.atom(line, n) in weave.undone and not weave.is_turnds(n) for n in removals)
        if not (removals and line.alive_at(first) and all(is_undone)):
            return False
        return all(x.alive or weave.is_undone(x) for x in weave.edit_of(line, first).removed)

    return frozenset(
        weave.atom(line, change)
        for line, changes in (weave.touched(work).items() if weave.undone else ())
        if isinstance(line, Line) and is_settled(line, min(changes))
        for change in changes
        if not weave.is_turnds(change)
    )


def overruled(weave: Weave, work: Atoms) -> Atoms:
    """The steps of `work` that are not why the file is as it is: its removal and return of another's line,
    its pop of another's stash, and its taking back of its own step where other work has reinstated that."""
    atoms: list[Atom] = []
    for cell, own in weave.touched(work).items():
        if len(own) > 1 and cell.maker in own:
            lapsed = (n for n, following in pairwise(cell.events) if n in own and following not in own)
            atoms += (
                weave.atom(cell, n) for n in lapsed if n > cell.maker and cell.alive_at(n) != cell.alive
            )
        elif isinstance(cell, Line) and balance(cell, own) == 0:
            atoms += (weave.atom(cell, n) for n in own if cell.maker < min(own))
        elif (last := cell.events[-1]) in own and cell.maker not in own and cell.events[-2] not in own:
            atoms += [weave.atom(cell, last)] * (cell.events[-2] in weave.links[last][-1].reverses)
    return frozenset(atoms)


def reinstated(weave: Weave, work: Atoms) -> Atoms:
    """The removals in `work` of lines that other work has since brought back."""
    return frozenset(
        weave.atom(line, change)
        for line, changes in weave.touched(work).items()
        if isinstance(line, Line) and line.alive and not line.whole and balance(line, changes) < 0
        for change in changes
    )


def overtaken(weave: Weave, work: Atoms) -> Atoms:
    """The renames and changes of mode in `work`, where other work has since given the file another."""
    atoms: set[Atom] = set()
    for cells, facets in ((weave.names, _NAME_FACETS), (weave.modes, _MODE_FACETS)):
        own = {atom for atom in work if atom.n in facets}
        if any(cell.alive and changes_in(own).isdisjoint(cell.events) for cell in cells.values()):
            atoms |= {a for a in own if facets is _MODE_FACETS or weave.changes[a.change].partner}
    return frozenset(atoms)


def deletion_of(weave: Weave) -> int:
    """The change that is responsible for a deleted file's being gone."""
    makers = sorted(name.maker for name in weave.names.values())
    deletions = [
        maker for maker in makers if maker in weave.changes and not weave.changes[maker].after.exists
    ]
    return deletions[-1] if deletions else max(weave.changes, default=BASELINE)


def _facet_events(touched: Touched) -> Iterator[tuple[int, Cell]]:
    return (
        (change, cell) for cell, own in touched.items() if isinstance(cell, Name | Mode) for change in own
    )


def _size(state: FileState) -> int:
    return state.whole.size if state.whole else sum(map(len, state.texts))


def _in_order(weave: Weave, base: Sequence[Line], lines: Collection[Line]) -> list[Line]:
    """Sorts `lines`, among which those of `base` that the weave never held have no rank of their own."""
    places: dict[Line, tuple[int, int]] = {}
    held, above = set(base), None
    for index, line in enumerate(base, 1):
        if line.rank >= 0:
            above = line
        elif index > 1 and base[index - 2] in places:
            places[line] = (places[base[index - 2]][0], index)
        else:
            places[line] = (_rank_of_strangers(weave, above, held), index)
    return sorted(lines, key=lambda line: places.get(line) or (line.rank, 0))


def _rank_of_strangers(weave: Weave, above: Line | None, held: set[Line]) -> int:
    """Git's own lines stand with what had replaced them before the history began, or else below the line
    above them and its replacement."""
    rank, is_glued = (above.rank, above.glued) if above else (-1, False)
    for line in takewhile(
        lambda x: x not in held, map(weave.lines.__getitem__, range(rank + 1, len(weave.lines)))
    ):
        if is_glued:
            rank, is_glued = line.rank, line.glued
        elif line.events[0] == BASELINE:
            return line.rank
    return rank


def _state(weave: Weave, lines: list[Line], has: Callable[[Cell], bool]) -> FileState:
    texts = [line.text for line in lines]
    if lines and (end := lines[-1].no_newline) and has(end):
        texts[-1] = end.text
    names = [name.path for name in reversed(weave.names.values()) if has(name)]
    modes = [mode.bits for mode in weave.modes.values() if has(mode)] or list(weave.modes) or [0]
    return FileState(names, modes[-1], lines, _with_line_ends(texts))


def _ended(line: Line, text: bytes) -> bytes:
    return text if text.endswith(b"\n") or line.rank < 0 else line.text


def _with_line_ends(texts: list[bytes]) -> list[bytes]:
    """Gives a line end, like its neighbour's, to each line that has none and is no longer last."""
    if b"".join(texts[:-1]).count(b"\n") == len(texts) - 1:
        return texts
    for index in [i for i, text in enumerate(texts[:-1]) if not text.endswith(b"\n")]:
        neighbour = texts[index - 1 if index else 1]
        texts[index] += b"\r\n" if neighbour.endswith(b"\r\n") else b"\n"
    return texts
