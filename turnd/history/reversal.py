"""Which work in a weave turnd has taken out, and not put back.

This is read from the lines themselves, so it stays true whatever brings them back: a redo, a restore, git.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from turnd.history.parts import Part
from turnd.history.strands import Edit, Line
from turnd.history.weave import Weave
from turnd.model import TURNCTL, Change

NOTHING = Part(frozenset(), frozenset())


def minus(part: Part, other: Part) -> Part:
    return Part(part.events - other.events, part.changes - other.changes)


def is_empty(part: Part) -> bool:
    return not (part.events or part.changes)


def events_of(edit: Edit) -> Iterator[tuple[Line, int]]:
    return ((line, edit.change) for line in (*edit.removed, *edit.added))


def alters_file(change: Change) -> bool:
    """Whether it did more than edit lines."""
    before, after = change.before, change.after
    return bool(change.partner) or (before.exists, before.mode) != (after.exists, after.mode)


def still_standing(weave: Weave, part: Part, undone: Part) -> Part:
    """`part` without what is undone. A change that only edited lines goes with the first of those."""
    broken = {change for _, change in part.events & undone.events if not alters_file(weave.changes[change])}
    return Part(part.events - undone.events, part.changes - undone.changes - broken)


def undone_part(weave: Weave) -> Part:
    ours = {number for number, change in weave.changes.items() if change.credit.author == TURNCTL}
    if not ours:
        return NOTHING
    events = {event for edit in _undone_edits(weave, ours) for event in events_of(edit)}
    # Of these, a mode or a final line end that someone else has put back leaves nothing to undo either.
    begun = {change for _, change in events}
    for line in {line for lines in weave.flipped.values() for line in lines}:
        flips = weave.without_redone(line.flips)
        while (last := next((i for i, flip in enumerate(flips) if i and flip in ours), None)) is not None:
            events.add((line, flips[last - 1]))
            del flips[last - 1 : last + 1]
        events.update((line, flip) for flip in flips[:-1] if flip in begun)
        # Nor does a line end that must stay because others' lines follow, once the rest of its change is out.
        stays = flips and flips[-1] in begun and line.alive and line is not weave.living[-1]
        if stays and all(events.issuperset(events_of(edit)) for edit in weave.edits[flips[-1]]):
            events.add((line, flips[-1]))
    outlines = [weave.changes[number] for number in weave.without_redone(_outline_changes(weave))]
    changes = {
        c.id for c in outlines if c.id not in ours and _outline_undone(weave, c, outlines, c.id in begun)
    }
    return Part(frozenset(events), frozenset(changes))


def _undone_edits(weave: Weave, ours: set[int]) -> list[Edit]:
    """Of the edits with no living line, those that turnd reversed, and the steps on the way to them."""
    spent = [
        edit
        for number, edits in weave.edits.items()
        for edit in edits
        if number not in ours and not any(line.alive for line in edit.added)
    ]
    lives = {line: weave.without_redone(line.events) for edit in spent for line, _ in events_of(edit)}
    by_line: dict[Line, list[int]] = defaultdict(list)
    waiting = []
    for index, edit in enumerate(spent):
        taken = any(lives[line][-1] in ours for line in edit.added)
        back = any(a == edit.change and b in ours for x in edit.removed for a, b in pairwise(lives[x]))
        waiting += [index] * (taken or back)
        for line, _ in events_of(edit):
            if not line.alive and edit.change in lives[line][-2:] and lives[line][-1] not in ours:
                by_line[line].append(index)
    found = set(waiting)
    while waiting:
        index = waiting.pop()
        for line, _ in events_of(spent[index]):
            linked = by_line.get(line, ())
            fresh = [other for other in linked if other not in found] if index in linked else []
            found.update(fresh)
            waiting += fresh
    return [spent[index] for index in found]


def _outline_changes(weave: Weave) -> list[int]:
    return [number for number, change in weave.changes.items() if alters_file(change)]


def _outline_undone(weave: Weave, change: Change, outlines: Sequence[Change], begun: bool) -> bool:
    """Whether turnd has since put back each thing that `change` altered: existence, name and mode."""
    later = [other for other in outlines if other.id > change.id]
    ours = [other for other in later if other.credit.author == TURNCTL]
    before, after = change.before, change.after
    if before.exists != after.exists:
        back = any(other.before.exists != other.after.exists == before.exists for other in ours)
        return back and (begun or not weave.edits[change.id])
    moved_back = any(other.partner and other.path == change.partner for other in ours)
    if change.partner and (weave.path == change.path or not moved_back):
        return False
    reset = any(other.before.mode != other.after.mode == before.mode for other in (later if begun else ours))
    return before.mode == after.mode or (reset and weave.version.mode != after.mode)
