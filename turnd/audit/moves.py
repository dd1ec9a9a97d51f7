"""Following lines that were moved, reindented or rewrapped, so that they are not taken for lost.

Only text is known, so this is a judgement. A removed line lives on in an equal line that the same turn wrote:
anywhere in its own file, or in another file if much of its block went with it. A brace or a blank follows
its neighbours.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from turnd.model import Change
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.textdiff.layout import differ_in_layout_only
from turnd.textdiff.lines import is_distinctive
from turnd.weave.cells import Edit, Line
from turnd.weave.replay import Weave

_CANDIDATES = 8  # Of the equal lines that a turn wrote, how many are weighed for each removed one.
_SAVES_AROUND = 10  # Outside a turn: how far apart in the ledger a cut and its paste may be.


class Placed(NamedTuple):
    """A line, as one edit wrote it."""

    weave: Weave
    edit: Edit
    offset: int

    @property
    def line(self) -> Line:
        return self.edit.added[self.offset]


class HeldWeaves:
    """Builds each file's whole weave once and holds it, so that `Line` objects can be compared across
    calls."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._weaves = store.cached(Weaves)
        self.lineage = self._weaves.lineage
        self._held: dict[int, Weave] = {}

    def through(self, change: Change) -> Weave:
        if (file := self.lineage.file_of(change)) not in self._held:
            self._held[file] = self._weaves.of_file(file)
        return self._held[file]


class Moves:
    def __init__(
        self, weaves: HeldWeaves, most_files: int | None = None, most_bytes: float = math.inf
    ) -> None:
        """The limits bound how much of a turn's other work is searched for moved lines."""
        self._weaves = weaves
        self._most_files = most_files
        self._most_bytes = most_bytes
        self._heirs: dict[int, dict[Line, Placed]] = {}
        self._written: dict[tuple[int | None, int], dict[bytes, deque[Placed]]] = {}

    def heir(self, weave: Weave, line: Line, remover: Change) -> Placed | None:
        """The line in which `line` lives on after `remover` took it out."""
        if remover.id not in self._heirs:
            self._heirs[remover.id] = self._heirs_of(weave, remover)
        return self._heirs[remover.id].get(line)

    def _heirs_of(self, weave: Weave, remover: Change) -> dict[Line, Placed]:
        heirs: dict[Line, Placed] = {}
        edits = [edit for edit in weave.edits[remover.id] if edit.removed and not edit.removed[0].whole]
        for edit in edits:
            heirs |= _laid_out_anew(weave, edit)
        taken = {placed.line for placed in heirs.values()}
        nearby = _by_text(placed for edit in weave.edits[remover.id] for placed in _placed(weave, edit))
        for edit in edits:
            _match(weave, edit, nearby, heirs, taken)
        for edit in edits:
            if any(line not in heirs and is_distinctive(line.text) for line in edit.removed):
                _match(weave, edit, self._written_with(remover), heirs, taken)
            _carry_filler(edit, heirs)
        return heirs

    def _written_with(self, remover: Change) -> dict[bytes, deque[Placed]]:
        store, credit = self._weaves.store, remover.credit
        key = (credit.turn, 0 if credit.turn else remover.id)
        if key not in self._written:
            if credit.turn:
                changes = store.ledger.of_turn(credit.turn)
            else:
                around = [credit.author, remover.id - _SAVES_AROUND, remover.id + _SAVES_AROUND]
                changes = store.ledger.select("author IS ? AND id BETWEEN ? AND ?", around)
            adding = [self._weaves.lineage.joined(change) for change in changes if change.added][
                : self._most_files
            ]
            sizes = accumulate(change.after.size for change in adding)
            self._written[key] = _by_text(
                placed
                for change, size in zip(adding, sizes, strict=True)
                if size <= self._most_bytes
                for weave in [self._weaves.through(change)]
                for edit in weave.edits[change.id]
                for placed in _placed(weave, edit)
            )
        return self._written[key]


def _placed(weave: Weave, edit: Edit) -> Iterator[Placed]:
    return (Placed(weave, edit, offset) for offset in range(len(edit.added)))


def _by_text(lines: Iterator[Placed]) -> dict[bytes, deque[Placed]]:
    found: dict[bytes, deque[Placed]] = defaultdict(deque)
    for placed in lines:
        found[placed.line.text.strip()].append(placed)
    return dict(found)


def _laid_out_anew(weave: Weave, edit: Edit) -> dict[Line, Placed]:
    """The heirs of all of an edit's lines, if it changed only their layout."""
    sides = [[line.text for line in side] for side in (edit.removed, edit.added)]
    if not edit.added or not differ_in_layout_only(weave.path, *sides):
        return {}
    old, new = ([b"".join(text.split()) for text in side] for side in sides)
    heirs, offset, old_end, new_end = {}, 0, 0, len(new[0])
    for line, text in zip(edit.removed, old, strict=True):
        while new_end <= old_end and offset + 1 < len(new):
            offset += 1
            new_end += len(new[offset])
        heirs[line] = Placed(weave, edit, offset)
        old_end += len(text)
    return heirs


def _match(
    weave: Weave, edit: Edit, written: dict[bytes, deque[Placed]], heirs: dict[Line, Placed], taken: set[Line]
) -> None:
    wanted = [line for line in edit.removed if line not in heirs and is_distinctive(line.text)]
    offers = {line: written.get(line.text.strip(), deque()) for line in wanted}
    shared = Counter(
        block for line in wanted for block in {id(p.edit) for p in islice(offers[line], _CANDIDATES)}
    )
    for line in wanted:
        for placed in islice(offers[line], _CANDIDATES):
            with_its_block = 2 * shared[id(placed.edit)] >= min(len(wanted), len(placed.edit.added))
            if placed.line in taken or not _may_succeed(line, edit.change, placed):
                continue
            if placed.weave is weave or with_its_block:
                heirs[line] = placed
                taken.add(placed.line)
                offers[line].remove(placed)
                break


def _may_succeed(line: Line, remover: int, placed: Placed) -> bool:
    """A copy is written after its original, and is still there when the original goes."""
    written = line.events[line.events.index(remover) - 1]
    return placed.edit.change > written and (placed.edit.change >= remover or placed.line.alive_at(remover))


def _carry_filler(edit: Edit, heirs: dict[Line, Placed]) -> None:
    for lines, step in ((edit.removed, 1), (edit.removed[::-1], -1)):
        beside = None
        for line in lines:
            if line not in heirs and beside and 0 <= beside.offset + step < len(beside.edit.added):
                following = beside._replace(offset=beside.offset + step)
                if following.line.text.strip() == line.text.strip():
                    heirs[line] = following
            beside = heirs.get(line)
