"""The pane that shows a page: a whole file with its changes in place, a group's hunks, or text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import Any, NamedTuple

from textual.strip import Strip

from turnctl.render.code.cells import spread, wrapped
from turnctl.render.code.ink import PLAIN, Ink, Row, marked, text_of
from turnctl.render.code.layout import Layout
from turnctl.render.code.listing import hunk_rule
from turnctl.render.code.sheet import Pair
from turnctl.review.content import (
    ActionTarget,
    HunkMarks,
    Marks,
    MarksOfFile,
    Node,
    Page,
    PageFile,
    SelectedLines,
    StatusMark,
    changed_lines,
    named_marks,
)
from turnctl.review.look import Look
from turnctl.review.pane import SELECTED, Pane
from turnd.api.comments import CommentPlace
from turnd.api.diffs import Sign
from turnd.text import printable
from turnd.textdiff.lines import matching_pairs


class ItemKind(Enum):
    TEXT = auto()
    HEADING = auto()
    RULE = auto()
    LINE = auto()
    COMMENT = auto()
    CONFLICT = auto()


class Item(NamedTuple):
    kind: ItemKind
    section: int | None = None
    hunk: int | None = None
    pair: Pair = (None, None)
    rows: Sequence[Row] = ()  # Of text, comments and conflicts. The rest is drawn when it is seen.

    @property
    def line(self) -> int | None:
        return self.pair[0] if self.pair[1] is None else self.pair[1]


class Refusal(NamedTuple):
    """Why an action wrote nothing, to be shown where it was asked for."""

    target: ActionTarget
    painted: Sequence[str]


class Viewer(Pane):
    def __init__(self, look: Look, marks: Mapping[Node, MarksOfFile]) -> None:
        super().__init__(look)
        self._marks = marks
        self.page = Page()
        self.side_by_side = False
        self.comments: Mapping[CommentPlace, str] = {}
        self.refusal: Refusal | None = None
        self.selection: SelectedLines | None = None
        self.items: list[Item] = []
        self.rules: list[int] = []  # The items at which hunks start.
        self._layouts: dict[int, Layout] = {}
        self._places: dict[tuple[int, int], CommentPlace] = {}  # By section and line.
        self._laid_out_for = 0

    @property
    def item(self) -> Item:
        return self.items[self.cursor] if self.items else Item(ItemKind.TEXT)

    @property
    def section(self) -> PageFile | None:
        return None if self.item.section is None else self.page.sections[self.item.section]

    @property
    def has_selection(self) -> bool:
        return self.selection is not None

    def toggle_selected(self) -> bool:
        item = self.item
        return item.kind is ItemKind.LINE and self._is_change(item) and self._toggle({*item.pair} - {None})

    def select_hunk(self) -> bool:
        section, hunk = self.section, self.item.hunk
        if hunk is None or not (section and section.listing):
            return False
        return self._toggle(set(changed_lines(section.listing, hunk)))

    def _toggle(self, lines: set[Any]) -> bool:
        """Lines are selected in one file at a time."""
        section, before = self.section, self.selection
        if not (section and section.listing and section.listing.divisible):
            return False
        held = before.indexes if before and before.section.key == section.key else frozenset()
        indexes = held - lines if lines <= held else held | lines
        self.selection = SelectedLines(section, indexes) if indexes else None
        self.redraw()
        return True

    def deselect(self) -> None:
        self.selection = None
        self.redraw()

    def rule_of(self, file: int | None, hunk: int) -> int | None:
        """The item at which a hunk starts, if it is on this page."""
        section = next((n for n, each in enumerate(self.page.sections) if each.key == file), None)
        return next((rule for rule in self.rules if self.items[rule][1:3] == (section, hunk)), None)

    def marks_of(self, section: PageFile, hunk: int | None = None) -> Marks:
        known = self._known(section)
        if known and (hunk is None or not (section.listing and section.listing.divisible)):
            return known.whole
        return found.marks if (found := self._hunk_marks(section, hunk)) else frozenset()

    def _known(self, section: PageFile) -> MarksOfFile | None:
        return self._marks.get(Node(self.page.node.group, section.key)) if self.page.node else None

    def _hunk_marks(self, section: PageFile, hunk: int | None) -> HunkMarks | None:
        known = self._known(section)
        is_current = known is not None and known.changes[-1] == section.file.changes[-1].id
        return known.hunks.get(hunk) if known and is_current and hunk is not None else None

    def place(self) -> CommentPlace | None:
        """Where a comment on the cursor's line is, or would go."""
        item, section, node = self.item, self.section, self.page.node
        if item.section is None or item.line is None or not (section and section.listing and node):
            return None
        known = (self._places.get((item.section, line)) for line in item.pair if line is not None)
        fresh = CommentPlace.of(node.group, section.file.path, section.listing.sheet.lines[item.line])
        return next(filter(None, known), fresh)

    def show(self, page: Page) -> None:
        """A new version of the page that is open keeps the reader's place."""
        before, self.page = self.page, page
        if self.selection and not (page.node == before.node and self._still_drawn(self.selection.section)):
            self.selection = None
        if page.node == before.node:
            self.redraw() if page.shape == before.shape else self.lay_out(before)
            return
        self.refusal = None
        self._lay_out_items()
        self.set_items(self._measure(), 0, 0)
        if page.is_whole_file and (rules := self.rules):
            self.go_to_hunk(rules[0])

    def _still_drawn(self, section: PageFile) -> bool:
        """Whether its lines are still the same, so that an index into them means the same line."""
        listings = (each.listing for each in self.page.sections if each.key == section.key)
        return any(
            new and section.listing and new.sheet.lines == section.listing.sheet.lines for new in listings
        )

    def lay_out(self, before: Page | None = None) -> None:
        """After a change of width, view, comments or page."""
        before = before or self.page
        item, row = self.item, self.cursor_row
        earlier = None if item.section is None else before.sections[item.section]
        self._lay_out_items()
        cursor = self._same_as(item, earlier) if earlier else None
        self.set_items(self._measure(), self.cursor if cursor is None else cursor, row)

    def go_to_hunk(self, rule: int) -> None:
        """Puts the cursor on its first change, and scrolls unless the whole hunk is in view."""
        stop, own = rule, self.items[rule][1:3]
        while stop < self.count and self.items[stop][1:3] == own:
            stop += 1
        first = next((index for index in range(rule, stop) if self._is_change(self.items[index])), rule)
        above, rows = self._tops[first] - self._tops[rule], self._tops[stop] - self._tops[rule]
        row = self._tops[rule] - self.top
        if not 0 <= row <= self.size.height - rows:
            row = max(0, (self.size.height - rows) // 3)
        self.go(first, min(row + above, max(0, self.size.height - 1)))

    def explain(self, refusal: Refusal | None) -> None:
        self.refusal = refusal
        self.lay_out()
        for index, item in enumerate(self.items if refusal else ()):
            if item.kind is ItemKind.CONFLICT:
                self.go(index)

    def on_resize(self) -> None:
        if self.size.width and self.width != self._laid_out_for:
            self.lay_out()
        if self.size.height and self.cursor not in self.in_view:
            self.go(self.cursor)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """The cursor stays in view, so that no key acts on a hunk that cannot be seen."""
        super().watch_scroll_y(old_value, new_value)
        if (seen := self.in_view) and self.cursor not in seen:
            self.cursor = max(seen[0], min(self.cursor, seen[-1]))

    def matches(self, item: int, pattern: re.Pattern[str]) -> bool:
        kind, section, _, pair, rows = self.items[item]
        if kind is ItemKind.LINE and section is not None:
            sheet = self._layouts[section].sheet
            return any(pattern.search(sheet.text(line)) for line in pair if line is not None)
        if kind is ItemKind.HEADING and section is not None:
            return bool(pattern.search(self.page.sections[section].file.path))
        return any(pattern.search(text_of(row)) for row in rows)

    def emphasis(self, item: int) -> tuple[bool, bool]:
        here = self.items[item]
        return item == self.cursor, here.hunk is not None and here[1:3] == self.item[1:3]

    def draw(self, item: int) -> list[Strip]:
        look, (is_cursor, in_hunk) = self.look, self.emphasis(item)
        edge = "▌" if is_cursor else "▏" if in_hunk else " "
        lit = is_cursor and self.active
        rows = self._rows(self.items[item], lit)
        under = look.bar if lit or self.items[item].kind is ItemKind.HEADING else look.ground
        margin = (edge if self.active else " ", look.palette.accent)
        if self._is_selected(self.items[item]):
            margin = (SELECTED, look.palette.accent)
        elif mark := self._line_mark(self.items[item]):
            margin = (mark.value[0], mark.ink(look.palette))
        return [look.strip([margin, *row], self.width, under) for row in rows]

    def _rows(self, item: Item, lit: bool) -> Sequence[Row]:
        look, width = self.look, self.width - 1
        if item.section is None or item.rows:
            found = self.sought.finditer if self.sought else lambda text: ()
            return [
                marked(row, [match.span() for match in found(text_of(row))], look.found) for row in item.rows
            ]
        section = self.page.sections[item.section]
        if item.kind is ItemKind.HEADING:
            marks = [*named_marks(self.marks_of(section), look.palette), (" ", PLAIN)]
            return [spread(look.row(section.painted_heading + " "), marks, width)]
        assert section.listing
        own = self.marks_of(section, item.hunk) if item.hunk is not None else frozenset()
        if item.kind is ItemKind.RULE:
            assert item.hunk is not None
            sheet, spans = section.listing[:2]
            label, place = f"{item.hunk + 1}/{len(spans)}", sheet.enclosing(spans[item.hunk])
            return [hunk_rule(label, place, named_marks(own, look.palette), width, look.palette)]
        layout = self._layouts[item.section]
        rows = layout.rows(item.pair, self.sought and (self.sought, look.found))
        line_mark = self._line_mark(item)
        if (line_mark is StatusMark.UNDONE if line_mark else StatusMark.UNDONE in own) and self._is_change(
            item
        ):
            faded = {look.found.back: look.found}
            return [[(text, faded.get(ink.back, look.palette.faint)) for text, ink in row] for row in rows]
        return (
            [marked(row, [(0, layout.gutter_cells - 1)], look.chosen._replace(bold=True)) for row in rows]
            if lit
            else rows
        )

    def _is_selected(self, item: Item) -> bool:
        if self.selection is None or item.section is None or item.kind is not ItemKind.LINE:
            return False
        return (
            self.page.sections[item.section].key == self.selection.section.key
            and item.line in self.selection.indexes
        )

    def _line_mark(self, item: Item) -> StatusMark | None:
        """A line has a mark of its own only where those of its hunk differ."""
        if item.kind is not ItemKind.LINE or item.section is None or item.hunk is None:
            return None
        section = self.page.sections[item.section]
        known = self._hunk_marks(section, item.hunk)
        if not (
            known and known.lines and section.listing and item.line is not None and self._is_change(item)
        ):
            return None
        lines = section.listing.sheet.lines[section.listing.spans[item.hunk].start : item.line]
        index = len(lines) - [line.sign for line in lines].count(Sign.KEPT)
        return known.lines[index] if index < len(known.lines) else None

    def _is_change(self, item: Item) -> bool:
        if item.section is None or item.line is None:
            return False
        return self._layouts[item.section].sheet.lines[item.line].sign is not Sign.KEPT

    def _measure(self) -> list[int]:
        layouts = self._layouts
        heights = (
            layouts[section or 0].height(pair) if kind is ItemKind.LINE else len(rows) or 1
            for kind, section, _, pair, rows in self.items
        )
        return [0, *accumulate(heights)]

    def _lay_out_items(self) -> None:
        page = self.page
        self._laid_out_for = self.width
        self._layouts, self._places = {}, {}
        self.items = [*self._conflict(None, None), *self._text(page.painted_intro)]
        for index, section in enumerate(page.sections):
            if not page.is_whole_file:
                self.items += [*self._text([""]), Item(ItemKind.HEADING, index)]
            self.items += self._conflict(index, None)
            self.items += self._listing_items(index, section)
            self.items += self._text(section.painted_notes, index)
        self.items += self._text(page.painted_outro)
        self.rules = [index for index, item in enumerate(self.items) if item.kind is ItemKind.RULE]

    def _text(self, painted: Sequence[str], section: int | None = None) -> list[Item]:
        rows = (wrapped(self.look.row(line), self.width - 2, 1) for line in painted)
        return [Item(ItemKind.TEXT, section, rows=wrapping) for wrapping in rows]

    def _listing_items(self, index: int, section: PageFile) -> Iterator[Item]:
        if section.listing is None or self.page.node is None:
            return
        sheet, spans = section.listing[:2]
        self._layouts[index] = Layout(sheet, self.look.palette, self.width - 1, self.side_by_side)
        for place in self.comments:
            if place[:2] == (self.page.node.group, section.file.path):
                line = place.among(sheet.lines)
                self._places |= {} if line is None else {(index, line): place}
        done = 0
        for hunk, span in enumerate(spans):
            if self.page.is_whole_file:
                yield from self._lines(index, None, range(done, span.start))
            yield Item(ItemKind.RULE, index, hunk)
            yield from self._conflict(index, hunk)
            yield from self._lines(index, hunk, span)
            done = span.stop
        if self.page.is_whole_file:
            yield from self._lines(index, None, range(done, len(sheet.lines)))

    def _lines(self, section: int, hunk: int | None, span: range) -> Iterator[Item]:
        layout = self._layouts[section]
        for pair in layout.pairs(span):
            yield Item(ItemKind.LINE, section, hunk, pair)
            for line in dict.fromkeys(pair) if self._places else ():
                if line is not None and (place := self._places.get((section, line))):
                    ink = self.look.palette.warning
                    text = [(printable(self.comments[place]), ink)]
                    yield Item(
                        ItemKind.COMMENT,
                        section,
                        hunk,
                        (None, line),
                        self._boxed([text], layout.gutter_cells - 2, ink),
                    )

    def _conflict(self, section: int | None, hunk: int | None) -> list[Item]:
        if self.refusal is None:
            return []
        target = self.refusal.target
        keys = [each.key for each in self.page.sections]
        at = min(target.lines) if target.lines else target.hunk
        own = (keys.index(target.node.file), at) if target.node.file in keys else (None, None)
        if own != (section, hunk):
            return []
        rows = self._boxed(list(map(self.look.row, self.refusal.painted)), 1, self.look.palette.bad)
        return [Item(ItemKind.CONFLICT, section, hunk, rows=rows)]

    def _boxed(self, lines: Sequence[Row], indent: int, ink: Ink) -> list[Row]:
        room = self.width - indent - 3
        return [[(" " * indent + "┃", ink), *row] for line in lines for row in wrapped(line, room, 1)]

    def _same_as(self, item: Item, earlier: PageFile) -> int | None:
        """The item that has taken the place of `item`, which was in the section `earlier`."""
        sections = [index for index, section in enumerate(self.page.sections) if section.key == earlier.key]
        if not sections:
            return None
        line, listing = item.line, self.page.sections[sections[0]].listing
        if line is not None and earlier.listing and listing and listing.sheet is not earlier.listing.sheet:
            old, new = (
                [(each.sign, each.text) for each in side.sheet.lines] for side in (earlier.listing, listing)
            )
            was, now = min(
                matching_pairs(old, new), key=lambda pair: abs(pair[0] - (item.line or 0)), default=(0, 0)
            )
            line = max(0, min(now + line - was, len(new) - 1))
        own = [(index, each) for index, each in enumerate(self.items) if each.section == sections[0]]
        if line is not None:
            return next((index for index, each in own if line in each.pair), None)
        kinds = (item.kind, ItemKind.RULE, ItemKind.HEADING) if item.kind is not ItemKind.TEXT else ()
        return next(
            (i for kind in kinds for i, each in own if (each.kind, each.hunk) == (kind, item.hunk)), None
        )
