"""Work as it stands now: the work, plus the later changes that fixed or reformatted its lines."""

from collections.abc import Iterator

from turnd.errors import Conflict
from turnd.model import GIT, TURNCTL
from turnd.text import printable
from turnd.views.pending import is_agents
from turnd.weave.atoms import BASELINE, Atom, Atoms, Facet, changes_in
from turnd.weave.cells import Line
from turnd.weave.dependencies import Dependency, Reason, dependencies
from turnd.weave.dependents import dependents
from turnd.weave.replay import Weave, balance
from turnd.weave.rewrites import Rewrite, Rewrites, depths
from turnd.weave.states import FileState, edits_of, with_work


def as_it_stands(weave: Weave, base: FileState, work: Atoms) -> Atoms:
    """`base` is the version that the work is to be added to. Raises `Conflict` if it has no place there.

    A formatter's edit is one block in the weave, so some of the layout of the lines nearby may come along.
    """
    rewrites = Rewrites(weave)
    weave.rank_lines()
    while work and (grown := _with_later_work(weave, rewrites, work)) != work:
        work = grown
    if not work:
        return work
    for whole_file in (False, True):
        laid_out = _with_layout(weave, rewrites, base, work, whole_file)
        if missing_for(weave, base, laid_out) or _is_sound(weave, rewrites, base, laid_out):
            return laid_out
    raise Conflict(
        f"In {printable(weave.path)}, that work is laid out together with other work, so nothing was written",
        "Select that work too, or pick the lines with `git add -p`.",
    )


def missing_for(weave: Weave, base: FileState, work: Atoms) -> list[Dependency]:
    """Like `dependencies`, but without those on neighbouring lines that were merely reformatted."""
    rewrites = Rewrites(weave)
    return [
        dependency
        for dependency in dependencies(weave, base, work)
        if dependency.reason not in (Reason.INSIDE, Reason.AROUND)
        or not all(_was_laid_out(weave, rewrites, line, dependency.other) for line in dependency.lines)
    ]


def _was_laid_out(weave: Weave, rewrites: Rewrites, line: Line, change: int) -> bool:
    return change in line.events and _is_edit(weave, change) and rewrites.of(line, change).is_layout


def _with_later_work(weave: Weave, rewrites: Rewrites, work: Atoms) -> Atoms:
    touched = weave.touched(work).items()
    own = {line for line, changes in touched if isinstance(line, Line) and balance(line, changes) > 0}
    pieces = _later_pieces(weave, rewrites, work, own)
    return work.union(*map(rewrites.atoms, pieces), _later_facets(weave, work, own)) - weave.undone


def _with_layout(weave: Weave, rewrites: Rewrites, base: FileState, work: Atoms, whole_file: bool) -> Atoms:
    while True:
        touched = weave.touched(work)
        held = {*base.lines, *(line for line in touched if isinstance(line, Line))}
        if whole_file:
            present = (x for x in with_work(weave, base, work).lines if x.events and not x.alive)
            pieces = [rewrites.of(x, x.maker) for x in present if _was_laid_out(weave, rewrites, x, x.maker)]
            pieces = [step for piece in pieces for step in _way_from(rewrites, piece, held)]
        else:
            taken = (
                rewrites.of(added[0], e.change) for e, old, added in edits_of(weave, touched) if old and added
            )
            pieces = [other for piece in taken for other in _inseparable(weave, rewrites, piece, held)]
            pieces += _surrounding_layout(weave, rewrites, base, work, held)
        if (grown := work.union(*map(rewrites.atoms, pieces)) - weave.undone) == work:
            return work
        work = grown


def _is_relaid(weave: Weave, rewrites: Rewrites, line: Line) -> bool:
    return _was_laid_out(weave, rewrites, line, line.events[0]) and bool(
        rewrites.of(line, line.events[0]).removed
    )


def _is_sound(weave: Weave, rewrites: Rewrites, base: FileState, work: Atoms) -> bool:
    """Whether the lines would be in the order, and inside the brackets, that they now have on disk."""
    state, held = with_work(weave, base, work), set(base.lines)
    recent = (line for line in weave.living if line not in held)
    if state.whole or not any(_is_relaid(weave, rewrites, line) for line in recent):
        return True
    places = [heir.rank for line in state.lines if not line.is_blank and (heir := rewrites.heir(line))]
    now = dict(zip(weave.living, depths([line.text for line in weave.living]), strict=True))
    found = zip(state.lines, depths(state.texts), strict=True)
    return places == sorted(places) and all(
        now.get(x, depth) == depth for x, depth in found if not x.is_blank
    )


def _later_pieces(weave: Weave, rewrites: Rewrites, work: Atoms, own: set[Line]) -> Iterator[Rewrite]:
    for line in own:
        if not line.alive and _is_edit(weave, line.maker):
            yield rewrites.of(line, line.maker)
    guests = [d.lines[0] for d in dependents(weave, work) if d.reason is Reason.INSIDE]
    living = weave.living
    beside = [
        line
        for index, line in enumerate(living)
        if line.is_blank and line not in own and not own.isdisjoint(living[max(0, index - 1) : index + 2])
    ]
    since = min(changes_in(work))
    for line in (*guests, *beside):
        if line.maker > since and _is_edit(weave, line.maker):
            piece = rewrites.of(line, line.maker)
            is_fix = line in guests and not is_agents(weave.changes[line.maker])
            if not piece.removed and (piece.is_layout or is_fix):
                yield piece


def _inseparable(weave: Weave, rewrites: Rewrites, piece: Rewrite, held: set[Line]) -> Iterator[Rewrite]:
    """The same change's other rewrites of lines in `held`, without which `piece` would be out of order."""
    if piece.removed and piece.added:
        last = weave.edit_of(piece.added[-1], piece.change)
        below = (line for line in last.removed if line.rank > piece.removed[0].rank)
        for other in (rewrites.of(line, piece.change) for line in below):
            yield from _way_from(rewrites, other, held)
    if piece.is_layout and any(old != new for old, new in (rewrites.indents(piece.change) or {}).items()):
        for other in rewrites.all_of(piece.change):  # Reindenting only part of a block would break it.
            yield from _way_from(rewrites, other, held) if other.is_layout else ()


def _surrounding_layout(
    weave: Weave, rewrites: Rewrites, base: FileState, work: Atoms, held: set[Line]
) -> Iterator[Rewrite]:
    """An earlier formatter's edit, where the work was written in the middle of it."""
    for other, _, lines, _ in dependencies(weave, base, work):
        for line in (line for line in lines if other in line.events and _is_edit(weave, other)):
            pieces = [rewrites.of(each, other) for each in weave.edit_of(line, other).lines]
            ways = [step for piece in pieces for step in _way_from(rewrites, piece, held)]
            yield from ways if all(step.is_layout for step in ways) else ()


def _way_from(rewrites: Rewrites, piece: Rewrite, held: set[Line]) -> list[Rewrite]:
    """`piece`, and the earlier reformattings that lead to it from lines in `held`.

    Empty if the piece replaces any other lines.
    """
    way = [piece] if piece.removed else []
    for line in (line for line in piece.removed if line not in held):
        earlier = rewrites.of(line, line.events[0]) if line.events[0] != BASELINE else None
        steps = _way_from(rewrites, earlier, held) if earlier and earlier.is_layout else []
        if not (steps or line.is_blank):
            return []
        way += [step for step in steps if step not in way]
    return way


def _later_facets(weave: Weave, work: Atoms, own: set[Line]) -> Iterator[Atom]:
    """If the work created the file, the atoms that give it its present name, mode and final line ending."""
    made = [change for change, n in work if n == Facet.NEW_NAME and not weave.changes[change].partner]
    ends = {line.no_newline for line in own}
    for change in weave.changes:
        for n, cell in weave.facets(change).items() if _is_edit(weave, change) else ():
            if cell in ends or (made and change > min(made) and isinstance(n, Facet)):
                yield Atom(change, n)


def _is_edit(weave: Weave, number: int) -> bool:
    change = weave.changes.get(number)
    return change is not None and change.credit.author not in (GIT, TURNCTL) and not change.crosses_file_set
