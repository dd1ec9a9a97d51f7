"""Undoing work whose lines have since been laid out anew. The rest of the formatter's work stays."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from turnd.weave.atoms import Atoms
from turnd.weave.cells import Line
from turnd.weave.dependencies import Dependency, Reason, dependents
from turnd.weave.replay import Weave
from turnd.weave.rewrites import Rewrite, Rewrites, indent_of
from turnd.weave.states import FileState, without


class LayoutUndo(NamedTuple):
    work: Atoms  # With the new layout of its lines.
    result: FileState
    formatters: Sequence[int]  # The changes that laid them out.


def undo_through_layout(weave: Weave, work: Atoms, forgiving: bool) -> LayoutUndo | None:
    """None if nothing is in the way, or anything but layout is."""
    rewrites, formatters = Rewrites(weave), set[int]()
    while True:
        grown, is_blocked = work, False
        for dependency in dependents(weave, work, forgiving):
            pieces = _pieces_of(weave, rewrites, dependency)
            is_layout = bool(pieces) and all(piece.is_layout for piece in pieces)
            if not is_layout or rewrites.indents(dependency.other) is None:
                if dependency.reason is Reason.REMOVED:
                    return None
                is_blocked = True  # Unless it is cleared by taking more of the layout out.
                continue
            formatters.add(dependency.other)
            if dependency.reason is not Reason.AROUND and not _is_neighbour(dependency, pieces):
                grown = grown.union(*map(rewrites.atoms, pieces))
        state = (
            _put_in_place(weave, rewrites, without(weave, grown), sorted(formatters)) if formatters else None
        )
        if state is None:
            return None
        grown |= {weave.atom(line, line.maker) for line in _spacing(weave, state) if line.maker in formatters}
        if grown == work:
            return None if is_blocked else LayoutUndo(work, state, sorted(formatters))
        work = grown


def _spacing(weave: Weave, state: FileState) -> Iterator[Line]:
    """The blank lines that stand just above lines which go with nothing in their place."""
    below = dict(zip(state.lines, [*state.lines[1:], None], strict=False))
    for line, following in pairwise(weave.living):
        is_replaced = (successor := below.get(line)) is not None and not successor.alive
        if line.is_blank and line in below and following not in below and not is_replaced:
            yield line


def _pieces_of(weave: Weave, rewrites: Rewrites, dependency: Dependency) -> list[Rewrite]:
    if dependency.other not in weave.changes or dependency.reason in (Reason.FILE, Reason.AROUND):
        is_around = dependency.reason is Reason.AROUND and dependency.other in weave.changes
        return list(_pieces_around(weave, rewrites, dependency)) if is_around else []
    touched = [line for line in dependency.lines if dependency.other in line.events]
    return [rewrites.of(line, dependency.other) for line in touched]


def _pieces_around(weave: Weave, rewrites: Rewrites, dependency: Dependency) -> Iterator[Rewrite]:
    """The other change's nearest pieces above and below the lines that would come back."""
    pieces = sorted(rewrites.all_of(dependency.other), key=_rank)
    place = dependency.lines[0].rank
    yield from [piece for piece in pieces if _rank(piece) < place][-1:]
    yield from [piece for piece in pieces if _rank(piece) >= place][:1]


def _rank(piece: Rewrite) -> int:
    return (piece.removed or piece.added)[0].rank


def _is_neighbour(dependency: Dependency, pieces: Sequence[Rewrite]) -> bool:
    """Whether a line lies between two that go only because one edit laid out both them and it."""
    own_edit = dependency.edit is not None and dependency.edit.change == dependency.other
    return dependency.reason is Reason.INSIDE and own_edit and any(piece.removed for piece in pieces)


def _put_in_place(
    weave: Weave, rewrites: Rewrites, state: FileState, formatters: Sequence[int]
) -> FileState | None:
    """A line that comes back stands where its neighbours' old layout was, and has their old indentation."""

    def laid_out(line: Line) -> Line:
        while not line.alive and line.maker in formatters:
            piece = rewrites.of(line, line.maker)
            if not (piece.is_layout and piece.added):
                break
            line = piece.added[0]
        return line

    def place(line: Line) -> tuple[int, int]:
        if line.alive:
            return line.rank, len(weave.lines)
        following = (x for x in line.until(None) if x.alive_at(line.maker) and not _is_dropped_blank(x))
        anchor = line if line.maker in formatters and not line.is_blank else next(following, None)
        return laid_out(anchor).rank if anchor else len(weave.lines), line.rank

    texts = dict(zip(state.lines, state.texts, strict=True))
    for line in (line for line in state.lines if not (line.alive or line.is_blank)):
        for indents in (rewrites.indents(change) or {} for change in formatters if change >= line.maker):
            old = indent_of(texts[line])
            if old not in indents and any(a != b for a, b in indents.items()):
                return None
            texts[line] = indents.get(old, old) + texts[line][len(old) :]
    lines = sorted(state.lines, key=place)
    if any(not texts[line].endswith(b"\n") for line in lines[:-1]):
        return None
    return state._replace(lines=lines, texts=[texts[line] for line in lines])


def _is_dropped_blank(line: Line) -> bool:
    return line.is_blank and not line.alive
