"""A file's weave: every line, name and mode that it has had, with the changes that added and removed each.

The lines alive at any position are, in the weave's order, exactly the file at that position. Replaying makes
no judgement and looks at no author. Whatever had to be judged is in the links, which `link` makes.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from turnd.model import Change, LineEdit, Version
from turnd.weave.atoms import BASELINE, Atom, Atoms, Facet, Marks, by_change
from turnd.weave.cells import Cell, Edit, Line, Mode, Name, NoNewline, edits_between
from turnd.weave.order import LineOrder, NamedRun, Splice, ids_of

# Some work by cell: for each, the changes of that work that added or removed it.
Touched = Mapping[Cell, set[int]]


class Link(NamedTuple):
    """What was decided about one change's identity. With its defaults, every added line is new."""

    change: int
    splices: Sequence[Splice] | None = None  # Where they differ from the ledger's line edits.
    returning: Sequence[NamedRun] = ()  # The added lines that are not new.
    reverses: Sequence[int] = ()  # The changes that it takes back as the second half of a round trip.
    taken_out: Marks | None = None  # Set if turnd wrote it.
    as_lines: bool = False  # It has no line edits, and yet its new version is text.


class Step(NamedTuple):
    """A change with its texts. A rename is one step."""

    change: Change
    edits: Sequence[LineEdit] | None  # None if it replaces the content whole.
    read: Callable[[], Sequence[bytes]]  # The lines of its new version. It is seldom called.

    @property
    def splices(self) -> list[Splice]:
        return [Splice(start, removed, len(added)) for start, removed, added in self.edits or ()]

    @property
    def keeps_content(self) -> bool:
        before, after = self.change.before, self.change.after
        return (before.kind, before.digest) == (after.kind, after.digest) and after.known


class Weave:
    def __init__(
        self, path: str, start: Version, texts: Sequence[bytes] | None, ids: Iterable[NamedRun] = ()
    ) -> None:
        """Begins at the version `start`, whose `texts` are None if it has no lines."""
        self.first_path, self.start = path, start
        self.path, self.version = path, start
        self.changes: dict[int, Change] = {}
        self.edits: dict[int, list[Edit]] = {}
        self.links: dict[int, Sequence[Link]] = {}  # With their splices spelled out.
        self.names = {path: Name(path, BASELINE)} if start.exists else {}
        self.modes = {start.mode: Mode(start.mode, BASELINE)} if start.mode else {}
        self.undone: set[Atom] = set()  # What turnd has taken out, and nothing has brought back.
        self._facets: dict[int, dict[int | str, Cell]] = {}
        # For each of turnd's changes: the atoms that it undid or redid.
        self._toggled: dict[int, dict[Atom, bool]] = {}
        self._squashed: dict[int, int] = {}  # For each forgotten change, the one that it is now part of.
        self._displaced: dict[tuple[Cell, int], int] = {}  # The makers that `_settle_maker` has replaced.
        self._cells: dict[int, dict[int | str, Cell]] = {}
        self._numbers: dict[int, dict[Cell, int | str]] = {}
        self._lines: list[Line] | None = None
        lines = [
            Line(text, BASELINE, n) for n, text in enumerate([b""] * start.exists if texts is None else texts)
        ]
        for line in lines:
            line.events.append(BASELINE)
        for index, name in ids_of(ids).items():
            if index < len(lines):
                lines[index].owner, lines[index].n = name
        if lines:
            _set_text(lines[-1], lines[-1].text, start if texts is None else None)
        self._order = LineOrder(lines)

    @property
    def living(self) -> list[Line]:
        return self._order.living

    @property
    def lines(self) -> list[Line]:
        """All of them, living or not."""
        return self.rank_lines()

    def rank_lines(self) -> list[Line]:
        """Gives each line its `rank`. That is put off until it is needed, since a replay changes them all."""
        if self._lines is None:
            # A line that came and went within forgotten changes has no events, and was in no version.
            self._lines = [line for line in self._order.all_lines() if line.events]
            for rank, line in enumerate(self._lines):
                line.rank = rank
        return self._lines

    def at(self, position: int) -> list[Line]:
        # `alive_at`, inlined.
        return [line for line in self.lines if bisect_right(line.events, position) % 2]

    def known_maker(self, cell: Cell, event: int) -> Change | None:
        """The change behind one of a cell's events, if it is known to have added or removed that cell."""
        change = self.changes.get(event)
        return change if change and is_answerable(change, cell) else None

    def cells(self, change: int) -> Mapping[int | str, Cell]:
        """What a change added or removed, by the `n` of its atom."""
        if change not in self._cells and change in self.edits:
            cells = self._cells[change] = dict(self._facets.get(change, {}))
            for _, removed, added, old_start, new_start in self.edits[change]:
                cells.update(zip(range(~old_start, ~old_start - len(removed), -1), removed, strict=True))
                cells.update(enumerate(added, new_start))
        return self._cells.get(change, {})

    def facets(self, change: int) -> Mapping[int | str, Cell]:
        """As `cells`, without the lines."""
        return self._facets.get(change, {})

    def atom(self, cell: Cell, change: int) -> Atom:
        if change not in self._numbers:
            self._numbers[change] = {cell: n for n, cell in self.cells(change).items()}
        return Atom(change, self._numbers[change][cell])

    def is_undone(self, line: Line) -> bool:
        """Whether turnd took out the writing of a line, even of one that was gone by then."""
        birth = line.events[0]
        return birth in self.changes and self.atom(line, birth) in self.undone and not self.is_turnds(birth)

    def is_turnds(self, change: int) -> bool:
        return change in self.links and self.links[change][-1].taken_out is not None

    def edit_of(self, line: Line, change: int) -> Edit:
        """The edit in which a change added or removed a line."""
        n, edits = int(self.atom(line, change).n), self.edits[change]
        if n >= 0:
            return edits[bisect_right(edits, n, key=lambda edit: edit.new_start) - 1]
        return edits[bisect_right(edits, ~n, key=lambda edit: edit.old_start) - 1]

    def atoms_of(self, changes: Iterable[int]) -> Atoms:
        """All that these changes did to the file. Ids of other files' changes are passed over."""
        return self.expand(dict.fromkeys(changes))

    def atoms_in(self, edit: Edit) -> Atoms:
        removed = range(~edit.old_start, ~edit.old_start - len(edit.removed), -1)
        added = range(edit.new_start, edit.new_start + len(edit.added))
        return frozenset(Atom(edit.change, n) for n in (*removed, *added))

    def expand(self, marks: Marks) -> Atoms:
        return frozenset(
            Atom(change, n)
            for change, some in marks.items()
            for n in self.cells(change)
            if some is None or n in some
        )

    def compact(self, atoms: Atoms) -> Marks:
        return {
            change: None if some >= self.cells(change).keys() else frozenset(some)
            for change, some in by_change(atoms).items()
        }

    def touched(self, atoms: Iterable[Atom]) -> Touched:
        touched: dict[Cell, set[int]] = {}
        for change, some in by_change(atoms).items():
            cells = self.cells(change)
            # One hunk of a huge change must not cost a pass over all of it.
            for n in sorted(some, key=str) if len(some) * 16 < len(cells) else cells:
                if n in some and n in cells:
                    touched.setdefault(cells[n], set()).add(change)
        return touched

    def replaces_whole(self, step: Step) -> bool:
        """Whether a step replaces every line, because its old or new version has no lines."""
        lineless = step.edits is None or bool(self.living and self.living[0].whole)
        return lineless and not step.keeps_content

    def advance(self, step: Step, links: Sequence[Link]) -> None:
        """Replays one change. It has several links if it is what remains of several forgotten ones."""
        if len(links) == 1 and self._only_edits_lines(step, links[0]):
            self._edit_lines(step)
        else:
            self._advance_fully(step, links)

    def _advance_fully(self, step: Step, links: Sequence[Link]) -> None:
        change, link = step.change, links[-1]
        was_last = self.living[-1] if self.living else None
        plain = len(links) == 1 and link.splices is None
        if len(links) == 1:
            links = [self._spelled_out(step, link)]
            edits = self._order.apply(change.id, links[0].splices or (), link.returning, links[0].as_lines)
        else:
            before = self.living.copy()
            for each in links:
                self._order.apply(each.change, each.splices or (), each.returning, each.as_lines)
            edits = edits_between(change.id, before, self.living)
        self.changes[change.id], self.edits[change.id], self.links[change.id] = change, edits, links
        self.path, self.version, self._lines = change.path, change.after, None
        taken: Touched = {}
        for each in links:
            marks = each.taken_out and self._renumbered(each.taken_out, edits)
            taken = self._take_out(each.change, marks) if marks else {}
        self._squashed.update((each.change, change.id) for each in links if len(links) > 1)
        flips = _Flips(change.id, link.reverses, taken)
        for edit in edits:
            reversed_here = self._reversed_in(edit)
            for line in edit.lines:
                flips.flip(line, reversed_here)
        ends_bare = self._read_texts(step, edits, links[-1].as_lines, None if plain else was_last)
        facets = self._name_and_mode(change, taken, link.reverses)
        ends = self._line_ends(was_last, ends_bare, taken if link.taken_out is not None else None)
        facets.update((f"line end {number}", cell) for number, cell in enumerate(ends))
        for cell in facets.values():
            flips.flip(cell)
        if facets:
            self._facets[change.id] = facets
        # What turnd's own changes redo is recorded with them.
        for cell in flips.returned if self.undone and link.taken_out is None else ():
            if cell.maker in self.changes:
                self.undone.discard(self.atom(cell, cell.maker))
        for each in links:
            for cell in self.touched(self._toggled.get(each.change, ())):
                self._settle_maker(cell)

    def _reversed_in(self, edit: Edit) -> set[int]:
        """The changes that had replaced the lines which an edit brings back. What those brought back in turn
        goes again as it first went. turnd's changes count only where undone lines return, and a pop never."""
        back = (line for line in edit.added if line.events)
        found = {x.events[-1] for x in back if not self.is_turnds(x.events[-1]) or self.is_undone(x)}
        return {number for number in found if not self._closes_a_trip(number)}

    def _closes_a_trip(self, number: int) -> bool:
        earlier = (self.changes.get(other) for other in self.links[number][-1].reverses)
        return any(change and change.before == self.changes[number].after for change in earlier)

    def _only_edits_lines(self, step: Step, link: Link) -> bool:
        """Most changes do: nothing comes back, and the name, the mode and the last line stay."""
        change, edits, living = step.change, step.edits, self._order.living
        if not edits or link != (change.id, None, (), (), None, False) or change.partner:
            return False
        stays = change.before.mode == change.after.mode and change.after.mode in self.modes
        return stays and edits[-1].start + edits[-1].removed < len(living) and not living[0].whole

    def _edit_lines(self, step: Step) -> None:
        """The same as `_advance_fully` for such a change, with less work."""
        change, splices = step.change, step.splices
        edits = self._order.apply(change.id, splices, (), True)
        for edit, (_, _, texts) in zip(edits, step.edits or (), strict=True):
            for line in edit.removed:
                line.events.append(change.id)
            for line, text in zip(edit.added, texts, strict=True):
                line.text, line.events = text, [change.id]
        self.changes[change.id], self.edits[change.id] = change, edits
        self.links[change.id] = [Link(change.id, splices, as_lines=True)]
        self.version, self._lines = change.after, None

    def _settle_maker(self, cell: Cell) -> None:
        """Where two changes did the same to a cell, it is the work of the latest that is not undone."""
        events = cell.events
        makers = [
            self._displaced.get((cell, events[index]), cell.maker_after(index))
            for index in range(len(events) - 1, -1, -2)
            if index == len(events) - 1 or not self._overrules(events[index + 1], cell)
        ]
        standing = (m for m in makers if m not in self.changes or self.atom(cell, m) not in self.undone)
        if len(makers) > 1 and (maker := max(standing, default=makers[0])) != cell.maker:
            self._displaced[cell, events[-1]] = makers[0]
            cell.credit_to(maker)

    def _overrules(self, change: int, cell: Cell) -> bool:
        """Whether a change is work that stands, so that what it took back no longer counts."""
        return not (self.is_turnds(change) or self.atom(cell, change) in self.undone)

    def _spelled_out(self, step: Step, link: Link) -> Link:
        if not self.replaces_whole(step):
            splices = step.splices if link.splices is None else link.splices
            return link._replace(splices=splices, as_lines=not (self.living and self.living[0].whole))
        as_lines = link.as_lines or step.edits is not None
        count = len(step.read()) if as_lines else int(step.change.after.exists)
        splices = [Splice(0, len(self.living), count)] if self.living or count else []
        return link._replace(splices=splices, as_lines=as_lines)

    def _renumbered(self, marks: Marks, edits: Sequence[Edit]) -> Marks:
        """An undo's marks, given that forgotten changes have become one. It took out as much of that one as
        concerns the lines of its own `edits` and of its other marks."""
        wholes = {self._squashed[number] for number in marks if number in self._squashed}
        if not wholes:
            return marks
        rest = {number: some for number, some in marks.items() if number not in self._squashed}
        near = {*self.touched(self.expand(rest)), *(line for edit in edits for line in edit.lines)}
        return rest | {
            whole: frozenset(n for n, cell in self.cells(whole).items() if cell in near) for whole in wholes
        }

    def _take_out(self, change: int, marks: Marks) -> Touched:
        """Marks work as undone. Taking out one of turnd's own changes puts back what that took out."""
        atoms = self.expand(marks)
        state: dict[Atom, bool] = {}
        for earlier in sorted(marks, reverse=True):
            some = marks[earlier]
            left = {cell for n, cell in self.cells(earlier).items() if some is not None and n not in some}
            for atom, undone in self._toggled.get(earlier, {}).items():
                if self.cells(atom.change).get(atom.n) not in left:
                    state[atom] = not undone
        state |= dict.fromkeys(atoms, True)
        self._toggled[change] = {atom: now for atom, now in state.items() if now != (atom in self.undone)}
        for atom, undone in self._toggled[change].items():
            (self.undone.add if undone else self.undone.discard)(atom)
        return self.touched(atoms)

    def _read_texts(
        self, step: Step, edits: Sequence[Edit], as_lines: bool, was_last: Line | None
    ) -> bool | None:
        """Returns whether the last line lacks its line end, if the step says."""
        known: dict[int, bytes] = {}
        shift = 0
        for start, removed, added in step.edits or ():
            known.update(enumerate(added, start + shift))
            shift += len(added) - removed
        places = [place for edit in edits for place in enumerate(edit.added, edit.new_start)]
        # The last line may stay the same line, and gain or lose its line end.
        if was_last and as_lines and self.living:
            places.append((len(self.living) - 1, self.living[-1]))
            if was_last.alive and not was_last.text.endswith(b"\n"):
                places.append((self.living.index(was_last), was_last))
        if as_lines and not all(index in known for index, _ in places):
            known = dict(enumerate(step.read()))
        for index, line in places:
            _set_text(line, known[index] if as_lines else b"", None if as_lines else step.change.after)
        last = known.get(len(self.living) - 1)
        return None if last is None else not last.endswith(b"\n")

    def _name_and_mode(
        self, change: Change, taken: Touched, reverses: Sequence[int]
    ) -> dict[int | str, Cell]:
        facets: dict[int | str, Cell] = {}
        before, after = change.before, change.after
        if before.exists != after.exists or change.partner:
            if before.exists and (old := self.names.get(change.partner or change.path)) and old.alive:
                facets[Facet.OLD_NAME] = old
            if after.exists:
                facets[Facet.NEW_NAME] = self.names.setdefault(change.path, Name(change.path))
        # A file keeps its mode while it is deleted, or is a symlink.
        if after.mode and not self.modes:
            self.modes[after.mode] = Mode(after.mode, BASELINE)
        elif after.mode and not (after.mode in self.modes and self.modes[after.mode].alive):
            facets[Facet.OLD_MODE] = next(mode for mode in self.modes.values() if mode.alive)
            facets[Facet.NEW_MODE] = self.modes.setdefault(after.mode, Mode(after.mode))
        elif not after.mode:
            modes = [x for x in self.modes.values() if x in taken and is_wanted(x, taken[x]) != x.alive]
            modes += [x for x in self.modes.values() if x.events[-1] in reverses]
            if sorted(mode.alive for mode in modes) == [False, True]:
                facets.update((Facet.OLD_MODE if mode.alive else Facet.NEW_MODE, mode) for mode in modes)
        return facets

    def _line_ends(self, was_last: Line | None, ends_bare: bool | None, taken: Touched | None) -> list[Cell]:
        """The `NoNewline`s to flip. An undo takes a line end out even while other lines still need it."""
        last = self.living[-1] if self.living else None
        wanted: dict[Cell, bool] = {}
        if taken is not None:
            ends = [cell for cell in taken if isinstance(cell, NoNewline)]
            wanted = {cell: is_wanted(cell, taken[cell]) for cell in sorted(ends, key=lambda c: c.events)}
        elif was_last and was_last.no_newline and was_last.alive and was_last is not last:
            wanted[was_last.no_newline] = False
        if last and (end := last.no_newline):
            wanted[end] = end.alive if ends_bare is None and last is was_last else bool(ends_bare)
        return [cell for cell, alive in wanted.items() if alive != cell.alive]


class _Flips:
    """Gives cells the events of one change."""

    def __init__(self, change: int, reverses: Sequence[int], taken: Touched) -> None:
        self.returned: list[Cell] = []  # The cells that are again as an earlier change had made them.
        self._change = change
        self._reverses = reverses
        self._taken = taken

    def flip(self, cell: Cell, reversed_here: Collection[int] = ()) -> None:
        events, back_to = cell.events, -1
        if own := self._taken.get(cell):
            back_to = events.index(min(own)) - 1
            back_to = back_to if (len(events) - back_to) % 2 == 0 else -1
        elif len(events) > 1 and (
            events[-1] in (*self._reverses, *reversed_here) or (isinstance(cell, Line) and not cell.alive)
        ):
            back_to = len(events) - 2
        cell.flip(self._change, back_to)
        if back_to >= 0:
            self.returned.append(cell)


def is_answerable(change: Change, cell: Cell) -> bool:
    """Whether a change is known to have added or removed a cell.

    A change from or to a version that was not captured only seems to replace every line.
    """
    unsure = isinstance(cell, Line) and not (cell.whole or (change.before.known and change.after.known))
    return not (unsure or change.crosses_file_set)


def balance(cell: Cell, changes: set[int]) -> int:
    """Positive if on the whole these changes added a cell, and negative if they removed it."""
    return sum(-1 if index % 2 else 1 for index, event in enumerate(cell.events) if event in changes)


def is_wanted(cell: Cell, changes: set[int]) -> bool:
    """Whether the file would have a cell, had these changes not added or removed it."""
    if cell.alive:
        return balance(cell, changes) <= 0
    # It stays out if someone else has since removed it too.
    return balance(cell, changes) < 0 and cell.maker in (*changes, cell.maker_before(max(changes) + 1))


def _set_text(line: Line, text: bytes, whole: Version | None) -> None:
    if whole or text.endswith(b"\n"):
        line.text, line.whole = text, whole
    elif line.no_newline is None:
        born_bare = not line.text.endswith(b"\n")
        line.no_newline = NoNewline(text, *[BASELINE] * born_bare)
        line.text = text if born_bare else line.text
