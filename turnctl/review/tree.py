"""The tree of work: turns or authors, and the files of those that are open."""

import re
from collections.abc import Mapping

from textual.strip import Strip

from turnctl.render.code.cells import padded, spread, tail
from turnctl.render.code.ink import BOLD, PLAIN, Row, marked, text_of
from turnctl.render.stats import status_letter
from turnctl.render.styles import Painter, columns
from turnctl.render.turns import outcome_word, prompt_line
from turnctl.review.content import FileEntry, Group, Grouping, MarksOfFile, Node, Outline, StatusMark, signs
from turnctl.review.look import Look
from turnctl.review.pane import SELECTED, Pane
from turnd.model import Outcome, is_subagent
from turnd.text import printable

_PAINT = Painter(True)
_MARK_CELLS = 3


class TreePane(Pane):
    """Files and marks are filled in as they are read, for the rows in view."""

    def __init__(self, look: Look, marks: Mapping[Node, MarksOfFile]) -> None:
        super().__init__(look)
        self.outline = Outline(Grouping.TURN, {})
        self.files: dict[str, Mapping[int, FileEntry]] = {}
        self.files_elsewhere: dict[str, int] = {}  # By group: those in other worktrees and repositories.
        self._marks = marks
        self.opened: set[str] = set()
        self.holding: set[str] = set()  # The groups that have a path which matches the search.
        self._selected: set[str] = set()
        self.nodes: list[Node] = []
        self._digits = 0

    @property
    def node(self) -> Node | None:
        return self.nodes[self.cursor] if self.nodes else None

    @property
    def selected_groups(self) -> list[str]:
        """Oldest first."""
        return (
            [name for name in self.outline.groups if name in self._selected][::-1] if self._selected else []
        )

    @property
    def has_selection(self) -> bool:
        return bool(self._selected)

    def toggle_selected(self) -> bool:
        node = self.node
        if node is None or node.file is not None or self.outline.grouping is not Grouping.TURN:
            return False
        self._selected ^= {node.group}
        self.redraw()
        return True

    def deselect(self) -> None:
        self._selected = set()
        self.redraw()

    def _signs(self, node: Node) -> Row:
        """A group has the marks of its files, and an ellipsis while those of some are not known."""
        files = self.files.get(node.group, ()) if node.file is None else [node.file]
        known = [each for file in files if (each := self._marks.get(Node(node.group, file)))]
        marks = frozenset().union(*(each.whole for each in known)) - (
            {StatusMark.SUBAGENT} if node.file else set()
        )
        partial = known and (len(known) < len(files) or not all(each.is_complete for each in known))
        return signs(marks, self.look.palette) + [("…", self.look.palette.faint)] * bool(partial)

    def show(self, outline: Outline) -> None:
        self.outline = outline
        self._selected &= outline.groups.keys()
        self._digits = next(
            (len(str(group.turn.number)) for group in outline.groups.values() if group.turn), 0
        )
        self.rebuild()

    def set_files(self, group: str, files: Mapping[int, FileEntry], elsewhere: int) -> None:
        if (files, elsewhere) != (self.files.get(group), self.files_elsewhere.get(group)):
            self.files[group], self.files_elsewhere[group] = files, elsewhere
            self.rebuild() if group in self.opened else self.redraw()

    def set_open(self, group: str, opened: bool) -> None:
        if opened != (group in self.opened):
            self.opened ^= {group}
            self.rebuild()

    def select(self, node: Node) -> None:
        if node.file is not None:
            self.set_open(node.group, True)
        self.go(self._index(node))

    def rebuild(self) -> None:
        """Keeps the cursor on the same node and screen row, unless that would hide new work at the top."""
        node, row, at_top = self.node, self.cursor_row, self.top == 0
        self.nodes = []
        for group in self.outline.groups:
            self.nodes.append(Node(group))
            if group in self.opened:
                self.nodes += [Node(group, file) for file in self.files.get(group, ())]
        cursor = self._index(node) if node else 0
        row = max(row, min(cursor, self.size.height - 1)) if at_top else row
        self.set_items(range(len(self.nodes) + 1), cursor, row)
        self.post_message(self.Moved())

    def _index(self, node: Node) -> int:
        nearest = (wanted for wanted in (node, Node(node.group)) if wanted in self.nodes)
        return next(map(self.nodes.index, nearest), self.cursor)

    def on_resize(self) -> None:
        self.redraw()
        self.go(self.cursor)

    def matches(self, item: int, pattern: re.Pattern[str]) -> bool:
        selector, file = self.nodes[item]
        if file is not None:
            return bool(pattern.search(self.files[selector][file].path))
        if selector in self.holding and selector not in self.opened:
            return True
        author, turn, description, _ = self.outline.groups[selector]
        return bool(pattern.search(f"{selector} {author} {(turn and turn.prompt) or description}"))

    def draw(self, item: int) -> list[Strip]:
        look, node = self.look, self.nodes[item]
        group, marks = self.outline.groups[node.group], self._signs(node)
        row = self._group_row(node, group, marks) if node.file is None else self._file_row(node, group, marks)
        if self.sought:
            row = marked(row, [match.span() for match in self.sought.finditer(text_of(row))], look.found)
        ink = look.palette.accent if self.active else look.palette.faint
        edge = (
            SELECTED
            if node.file is None and node.group in self._selected
            else "▌"
            if item == self.cursor
            else " "
        )
        under = look.ground if item != self.cursor else look.chosen if self.active else look.bar
        return [look.strip([(edge, ink), *row], self.width, under)]

    def _group_row(self, node: Node, group: Group, marks: Row) -> Row:
        palette, files = self.look.palette, self.files.get(node.group)
        empty, elsewhere = files is not None and not files, self.files_elsewhere.get(node.group)
        idle = empty and not elsewhere
        arrow = "  " if empty else "▾ " if node.group in self.opened else "▸ "
        author = (f"{group.author or 'unknown'} ", self.look.author(group.author))
        entries = list((files or {}).values())
        right = [(" ↗", palette.accent)] * bool(elsewhere) + self._amounts(entries, marks)
        if turn := group.turn:
            left = [(f"{turn.number:>{self._digits}} ", palette.faint if idle else BOLD), author]
            left += [("! ", palette.warning)] if turn.warnings else []
            if turn.outcome is not Outcome.COMPLETED:
                left += self.look.row(f"{outcome_word(turn, _PAINT)} ")
            left.append((prompt_line(turn, self.width), palette.faint if idle else PLAIN))
        elif group.change and (candidates := group.change.credit.candidates):
            left = [
                (f"{'?':>{self._digits}} {' or '.join(candidates)} ", palette.warning),
                (group.description, PLAIN),
            ]
        else:
            left = [(author[0], author[1]._replace(bold=True)), (group.description, PLAIN)]
        return spread([(arrow, palette.faint), *left], right, self.width - 1)

    def _file_row(self, node: Node, group: Group, marks: Row) -> Row:
        assert node.file is not None
        entry, palette = self.files[node.group][node.file], self.look.palette
        others = [author for author in entry.authors if author != group.author]
        right = [(f" {'↳' * is_subagent(a)}{a or '?'}", self.look.author(a)) for a in others[:2]]
        right += [("…", palette.faint)] * (len(others) > 2) + self._amounts([entry], marks)
        left = [("    ", PLAIN), *self.look.row(status_letter(entry.status, _PAINT)), (" ", PLAIN)]
        room = self.width - 1 - columns(text_of(left + right))
        folder, slash, name = tail(printable(entry.path), room).rpartition("/")
        return spread([*left, (folder + slash, palette.faint), (name, PLAIN)], right, self.width - 1)

    def _amounts(self, entries: list[FileEntry], marks: Row) -> Row:
        palette = self.look.palette
        added, removed = (sum(entry.counts[side] for entry in entries if entry.counts) for side in (0, 1))
        row = [(f" +{added}", palette.good)] * bool(added) + [(f" -{removed}", palette.bad)] * bool(removed)
        return [*row, (" ", PLAIN), *padded(marks, _MARK_CELLS)]
