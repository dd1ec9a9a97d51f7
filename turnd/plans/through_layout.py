"""Undoing work whose lines have since been laid out anew. The rest of the formatter's work stays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.textdiff.layout_merge import merge_through_layout
from turnd.weave.atoms import Atoms, changes_in
from turnd.weave.dependencies import Dependency, Reason
from turnd.weave.dependents import dependents
from turnd.weave.placement import Surroundings
from turnd.weave.replay import Weave
from turnd.weave.rewrites import Rewrite, Rewrites
from turnd.weave.states import FileState, state_at, without


class LayoutUndo(NamedTuple):
    work: Atoms  # With the new layout of its lines.
    result: FileState
    formatters: Sequence[int]  # The changes that laid them out.


def undo_through_layout(weave: Weave, work: Atoms, forgiving: bool) -> LayoutUndo | None:
    """None unless reformatting, and nothing else, is in the way of the undo."""
    rewrites, formatters, selected = Rewrites(weave), set[int](), work
    while True:
        grown, is_blocked = work, False
        for dependency in dependents(weave, work, forgiving):
            pieces = _pieces_of(weave, rewrites, dependency)
            is_layout = bool(pieces) and all(_is_layout(weave, rewrites, piece) for piece in pieces)
            if (
                not is_layout
                or weave.is_turnds(dependency.other)
                or rewrites.indents(dependency.other) is None
            ):
                if dependency.reason is Reason.REMOVED:
                    return None
                is_blocked = True  # Unless it is cleared by taking more of the layout out.
                continue
            formatters.add(dependency.other)
            if dependency.reason is not Reason.AROUND and not _is_neighbour(dependency, pieces):
                grown = grown.union(*map(rewrites.atoms, pieces))
        if grown == work:
            break
        work = grown
    if not formatters or is_blocked or _strands_new_lines(weave, rewrites, work, selected):
        return None
    if _hides_later_lines(weave, rewrites, selected, formatters):
        return None
    if (texts := _merged(weave, selected)) is None:
        return None
    state = without(weave, work)
    if not state.exists and b"".join(texts).strip():
        return None
    return LayoutUndo(work, state._replace(lines=[], texts=texts), sorted(formatters))


def _strands_new_lines(weave: Weave, rewrites: Rewrites, work: Atoms, selected: Atoms) -> bool:
    """Whether a change that laid the lines out also wrote something among them."""
    return any(
        found.reason is Reason.INSIDE and not all(p.is_layout for p in _pieces_of(weave, rewrites, found))
        for found in dependents(weave, work, forgiving=True, own=changes_in(selected))
    )


def _hides_later_lines(weave: Weave, rewrites: Rewrites, selected: Atoms, formatters: set[int]) -> bool:
    """Whether lines were written inside the work before it was laid out, and were laid out with it."""
    pieces = (piece for change in formatters for piece in rewrites.all_of(change) if piece.is_layout)
    own = changes_in(selected)
    return any(
        found.reason is Reason.INSIDE and found.other not in formatters and not found.lines[0].is_blank
        for found in dependents(weave, selected.union(*map(rewrites.atoms, pieces)), forgiving=True)
        if found.edit and found.edit.change in own
    )


def _merged(weave: Weave, work: Atoms) -> list[bytes] | None:
    """Takes each change out of the text, the latest first.

    The weave cannot do it, since a formatter's diff may pair one statement's lone bracket with another's.
    """
    texts: list[bytes] | None = list(state_at(weave).texts)
    touched = weave.touched(work)
    for change in sorted(changes_in(work), reverse=True):
        before, after = (state_at(weave, position) for position in (change - 1, change))
        if texts is None or before.whole or after.whole:
            return None
        going, restored = set(), {}
        for edit in weave.edits[change]:
            added, removed = enumerate(edit.added, edit.new_start), enumerate(edit.removed, edit.old_start)
            going |= {index for index, line in added if change in touched.get(line, ())}
            if back := [before.texts[index] for index, line in removed if change in touched.get(line, ())]:
                restored[edit.new_start] = back
        texts = merge_through_layout(weave.path, after.texts, restored, going, texts)
    return texts


def _is_layout(weave: Weave, rewrites: Rewrites, piece: Rewrite) -> bool:
    """Not where its lines were moved, or indented because they were put in a block or taken out of one."""
    if not (piece.is_layout and piece.removed and piece.added):
        return piece.is_layout
    if [line.text for line in piece.removed] == [line.text for line in piece.added]:
        return False
    around, change = Surroundings(weave, ()), piece.change
    before, after = (
        sum(change in x.events and not rewrites.of(x, change).is_layout for x in around.headings(line, at))
        for line, at in ((piece.removed[0], change - 1), (piece.added[0], change))
    )
    return before == after


def _pieces_of(weave: Weave, rewrites: Rewrites, dependency: Dependency) -> list[Rewrite]:
    if dependency.other not in weave.changes or dependency.reason in (Reason.FILE, Reason.AROUND):
        is_around = dependency.reason is Reason.AROUND and dependency.other in weave.changes
        return list(_pieces_around(weave, rewrites, dependency)) if is_around else []
    touched = [line for line in dependency.lines if dependency.other in line.events]
    return [rewrites.of(line, dependency.other) for line in touched]


def _pieces_around(weave: Weave, rewrites: Rewrites, dependency: Dependency) -> Iterator[Rewrite]:
    """The other change's nearest pieces around the lines that would come back, and at their headings."""
    pieces = sorted(rewrites.all_of(dependency.other), key=_rank)
    place = dependency.lines[0].rank
    yield from [piece for piece in pieces if _rank(piece) < place][-1:]
    yield from [piece for piece in pieces if _rank(piece) >= place][:1]
    if dependency.edit:
        for heading in Surroundings(weave, ()).headings(dependency.lines[0], dependency.edit.change - 1):
            yield from [rewrites.of(heading, dependency.other)] if dependency.other in heading.events else ()


def _rank(piece: Rewrite) -> int:
    return (piece.removed or piece.added)[0].rank


def _is_neighbour(dependency: Dependency, pieces: Sequence[Rewrite]) -> bool:
    """Whether a line lies between two that go only because one edit laid out both them and it."""
    own_edit = dependency.edit is not None and dependency.edit.change == dependency.other
    return dependency.reason is Reason.INSIDE and own_edit and any(piece.removed for piece in pieces)
