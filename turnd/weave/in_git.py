"""What a version in git holds of a weave, and so which work is not in it.

This is the one guess that is made on every read, because git's index and commits change without the ledger.
Content that the file once had is found exactly. Any other is matched line by line.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from turnd.model import GIT, TURNCTL, Version
from turnd.textdiff.lines import is_distinctive
from turnd.weave.alignment import align
from turnd.weave.atoms import BASELINE, Atom, Atoms, Facet
from turnd.weave.cells import Cell, Line, edits_between
from turnd.weave.passing import is_passing, is_round_trip, is_same_work, only_in_passing
from turnd.weave.replay import Weave
from turnd.weave.states import FileState, replaced_in, state_at


class Difference(NamedTuple):
    """How a file differs from another version of it."""

    makers: dict[Cell, int]  # Each line, name or mode that only one of them has, and the change behind that.
    # The cells that came and went between the two versions, or went and came, each with the first such
    # change.
    steps: dict[Cell, int]

    def atoms(self, weave: Weave, changes: set[int] | None = None) -> Atoms:
        """The work behind the difference.

        With `changes`, only the part that those changes are responsible for.
        """
        atoms = {
            weave.atom(cell, event)
            for cell, since in (self.makers | self.steps).items()
            if changes is None or since in changes or cell in self.steps
            for event in cell.events
            if event >= since and event != BASELINE and (changes is None or event in changes)
        }
        # Git may hold half of a rename, but the file can only move back whole.
        names = (Facet.OLD_NAME, Facet.NEW_NAME)
        moves = [change for change, n in atoms if n in names and weave.changes[change].partner]
        return frozenset(atoms).union(Atom(change, facet) for change in moves for facet in names)


def positions_with(
    weave: Weave, version: Version, path: str | None = None, lasting_only: bool = False
) -> list[int]:
    """When the file had this content, under this name if one is given, oldest first.

    Positions at which the content was only temporary, as during a stash, count only if there are no others.
    """
    wanted = (version.kind, version.digest)
    at_start = (weave.start.kind, weave.start.digest) == wanted and path in (None, weave.first_path)
    found = [
        (change.id, is_passing(change, following))
        for change, following in pairwise([*weave.changes.values(), None])
        if change and (change.after.kind, change.after.digest) == wanted and path in (None, change.path)
    ]
    lasting = [BASELINE] * at_start + [position for position, passing in found if not passing]
    return lasting if lasting or lasting_only else [position for position, _ in found]


def locate(weave: Weave, names: Sequence[str], version: Version, texts: Sequence[bytes] | None) -> FileState:
    """`version` in the weave's lines. `texts` are its lines as on disk, or None if it has none.

    A line that the weave never held is a new `Line`, with no rank.
    """
    if not version.exists:
        return FileState((), 0, [], [])
    positions = positions_with(weave, version)
    if positions and (texts is None or not any(only_in_passing(weave, x) for x in weave.at(positions[-1]))):
        lines, texts = state_at(weave, positions[-1])[2:4]
    elif texts is None:
        lines, texts = [Line(b"")], [b""]
        lines[0].whole = version
    else:
        candidates = [line for line in weave.lines if not (line.whole or only_in_passing(weave, line))]
        found = align(weave, candidates, texts)
        lines = [found.get(index) or Line(text) for index, text in enumerate(texts)]
    retyped = {
        old: new
        for edit in edits_between(BASELINE, lines, weave.living)
        for old, new in written_again(edit.removed, edit.added).items()
    }
    if lines and (copy := retyped.get(lines[-1])) and not copy.whole:
        was_bare = bool(copy.no_newline and copy.no_newline.alive_at(copy.events[0]))
        if was_bare == texts[-1].endswith(b"\n"):  # No edit would answer for the other line end.
            del retyped[lines[-1]]
    copies = [retyped.get(line, line) for line in lines]
    weave.rank_lines()
    if retyped and all(a.rank < b.rank for a, b in pairwise(line for line in copies if line.rank >= 0)):
        lines = copies
    # A stash returns the file to the last commit's version, but that is not when the commit was made.
    lasting = positions_with(weave, version, lasting_only=True) if positions else []
    return FileState(names, version.mode, lines, texts, lasting[0] if lasting else BASELINE)


def written_again(gone: Sequence[Line], there: Sequence[Line]) -> dict[Line, Line]:
    """Pairs the lines that left a place with copies that stand there now, in whole runs only."""

    def reading(lines: Sequence[Line]) -> list[object]:
        return [line.whole.digest or line if line.whole else line.text.rstrip(b"\r\n") for line in lines]

    if not (gone and there):
        return {}
    copies, exact = reading(there), [line.text for line in there]
    if reading(gone) == copies and all(map(Line.can_read, gone, exact)):
        return dict(zip(gone, there, strict=True))
    pairs: dict[Line, Line] = {}
    start = 0
    for _, group in groupby(gone, key=lambda line: line.maker):
        run = list(group)
        texts = reading(run)
        if any(is_distinctive(line.text) for line in run):
            starts = (i for i in range(start, len(copies)) if copies[i] == texts[0])
            at = next((i for i in starts if copies[i : i + len(run)] == texts), None)
            if at is not None and all(map(Line.can_read, run, exact[at:])):
                pairs.update(zip(run, there[at:], strict=False))
                start = at + len(run)
    return pairs


def difference(weave: Weave, base: FileState) -> Difference:
    if not (base.exists or weave.version.exists):
        return Difference({}, {})
    held: set[Cell] = set(base.lines)
    held.update(weave.names[name] for name in base.names if name in weave.names)
    if weave.modes:
        held.add(weave.modes.get(base.mode) or next(iter(weave.modes.values())))
    cells: list[Cell] = [*weave.lines, *weave.names.values(), *weave.modes.values()]
    makers = {cell: _maker(weave, cell, base) for cell in cells if cell.alive != (cell in held)}
    makers |= {end: end.maker for end in _changed_line_ends(weave, base)}
    # `locate` may have put a retyped line in the place of one that is older than the history.
    copies = {line.text for line in base.lines if line.events and line.events[0] != BASELINE}
    originals = {x for x in weave.lines if x.text in copies and x.events[0] == BASELINE and not x.alive}
    replaced = (x for x, change in replaced_in(weave, base).items() if x.events[-1] <= change)
    steps = _steps_between(weave, makers, held.union(originals, replaced), base.position)
    # The end of a line that is gone shows nowhere, and matters only to an undo that brings the line back.
    for line, text in zip(base.lines, base.texts, strict=True):
        if (end := line.no_newline) and not line.alive and end.alive != (text == end.text):
            steps[end] = end.maker
    return Difference(makers, steps)


def _changed_line_ends(weave: Weave, base: FileState) -> Iterator[Cell]:
    """Only the last line of either side shows whether it has a line end."""
    texts = dict(zip(base.lines, base.texts, strict=True))
    for line in {*base.lines[-1:], *weave.living[-1:]}:
        end = line.no_newline
        if end and line.alive:
            was_bare = texts[line] == end.text if line in texts else end.alive_at(line.events[0])
            yield from [end] * (was_bare != end.alive)


def _maker(weave: Weave, cell: Cell, base: FileState) -> int:
    """The change that explains why a cell differs from `base`.

    If git has seen a line both written and removed, that is the change that brought the line back.
    """
    maker, events = cell.maker, cell.events
    if only_in_passing(weave, cell):
        return BASELINE
    if maker > base.position or len(events) < 2:
        return maker
    returns = (i for i in range((len(events) - 1) % 2, len(events), 2) if cell.maker_after(i) == maker)
    index = next((i for i in returns if events[i] > base.position), len(events) - 1)
    *since, back = (weave.changes[event] for event in events[: index + 1] if event >= maker and event)
    if back.credit.author == TURNCTL:  # Redone work belongs to its first maker again.
        resumed = any(change.credit.author == TURNCTL and change.id != maker for change in since)
    else:
        is_undone = weave.atom(cell, back.id) in weave.undone
        resumed = bool(since) and (is_undone or is_round_trip(since[-1], back))
    return maker if resumed and (maker or not base.position) else back.id


def _steps_between(
    weave: Weave, makers: dict[Cell, int], settled: set[Cell], position: int
) -> dict[Cell, int]:
    """The cells that came and went in the same edits as `makers`, then in the same edits as those, and so
    on. A line's move counts as one edit, or undoing it would lose a line that git never had."""
    gone: dict[bytes, list[Line]] = {}
    for line in weave.lines:
        if not line.alive and line not in makers and is_distinctive(line.text):
            gone.setdefault(line.text.strip(), []).append(line)
    places: dict[int, dict[Cell, Sequence[Cell]]] = {}
    steps: dict[Cell, int] = {}
    waiting, seen, sought = list(makers.items()), set(), set()
    while waiting:
        cell, change = waiting.pop()
        if change not in weave.changes:
            continue
        if isinstance(cell, Line) and cell.events[0] == change and (cell.text, change) not in sought:
            sought.add((cell.text, change))
            waiting += ((x, x.maker) for x in gone.get(cell.text.strip(), ()) if _has_moved(weave, x, change))
        if change not in places:
            places[change] = {one: together for together in _places(weave, change) for one in together}
        together = places[change].get(cell, ())
        if id(together) in seen:
            continue
        seen.add(id(together))
        for other in together:
            if (
                other not in steps
                and (left := _left_base(weave, other, change, settled, position)) is not None
            ):
                steps[other] = left
                waiting += [(other, left), (other, other.maker)]
    return steps


def _has_moved(weave: Weave, line: Line, arrival: int) -> bool:
    """Whether the turn that removed another's line also made the change `arrival`, which wrote it again."""
    writer, remover, mover = (weave.changes.get(n) for n in (line.events[0], line.maker, arrival))
    if not (remover and mover and mover.credit.turn and is_same_work(remover, mover)):
        return False
    return not (writer and is_same_work(writer, mover))


def _left_base(weave: Weave, cell: Cell, change: int, settled: set[Cell], position: int) -> int | None:
    """For a cell that is now as the base has it, the change since which it had differed, if any.

    The cell is in one of `change`'s edits.
    """
    if cell.alive != (cell in settled):
        return None
    if change <= position:  # Git had put the change aside, so that position does not include it.
        position = BASELINE
    if not cell.alive:  # A line that is older than the history may be one that was never committed.
        arrivals = (i for i, n in enumerate(cell.events) if i % 2 == 0 and (n > position or not position))
        return next((_bringer(weave, cell, index, position) for index in arrivals), None)
    removal = cell.maker_before(change)
    return removal if cell.alive_at(change) and removal > position else None


def _bringer(weave: Weave, cell: Cell, index: int, position: int) -> int:
    """The maker of one of a cell's events, unless that is someone typing again what git has seen go."""
    maker, event = cell.maker_after(index), cell.events[index]
    is_new_work = maker <= position < event and weave.changes[event].credit.author not in (GIT, TURNCTL)
    return event if is_new_work else maker


def _places(weave: Weave, change: int) -> Iterator[Sequence[Cell]]:
    """What a change replaced, each with its replacement: lines, names and modes."""
    for edit in weave.edits[change]:
        yield edit.lines
    facets = weave.facets(change)
    for pair in ((Facet.OLD_NAME, Facet.NEW_NAME), (Facet.OLD_MODE, Facet.NEW_MODE)):
        yield [facets[facet] for facet in pair if facet in facets]
