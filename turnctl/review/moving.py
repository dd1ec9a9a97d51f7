"""The keys that move about, and change what is shown."""

import re
from collections.abc import Sequence
from functools import partial

from turnctl.review.content import Grouping, Node
from turnctl.review.loader import Loader
from turnctl.review.pane import Pane
from turnctl.review.state import KeyQuestion, ReviewState, TextQuestion
from turnd.api.selectors import PENDING
from turnd.errors import TurndError
from turnd.text import headline, listed, printable

_DIGITS = 9
_FILES_AHEAD = 5  # How many to judge one by one, before asking where any pending work is.


class Moving:
    def __init__(self, state: ReviewState, loader: Loader) -> None:
        self._state, self._loader = state, loader

    async def _ready_pane(self) -> Pane:
        """The pane that has the keys, once it shows what it should."""
        if self._state.pane is not self._state.tree or not self._state.tree.nodes:
            await self._loader.catch_up()
        return self._state.pane

    async def select(self, whole_hunk: bool = False) -> None:
        state = self._state
        pane = await self._ready_pane()
        if pane is state.viewer and whole_hunk:
            done = state.viewer.select_hunk()
        elif done := not state.shows_report and pane.toggle_selected():
            pane.go(pane.cursor + (pane is state.viewer))
        if not done:
            state.say("Put the cursor on a changed line, or on a turn in the tree, to select it.")

    async def open_tab(self, report: bool) -> None:
        state = self._state
        state.activate(state.report if report else state.viewer if state.zoomed else state.tree)

    async def switch_worktree(self) -> None:
        state = self._state
        places = await state.reader.ask(lambda: state.reader.project.worktrees.recorded)
        if not (labels := [place.label for place in places if not place.is_current]):
            state.say("No other worktree has a history.")
        elif len(labels) > _DIGITS:
            state.ask(TextQuestion("Go to the worktree:", self._go_to_worktree), listed(labels, len(labels)))
        else:
            answers = {str(n): partial(self._go_to_worktree, label) for n, label in enumerate(labels, 1)}
            hints = [(key, headline(label, 30)) for key, label in zip(answers, labels, strict=True)]
            choices = "   ".join(map(" ".join, hints))
            state.ask(KeyQuestion(answers, [*hints, ("esc", "cancel")]), f"Go to which worktree?   {choices}")

    async def _go_to_worktree(self, label: str) -> None:
        reader = self._state.reader
        self._state.host.leave(await reader.ask(lambda: reader.project.worktrees.named(label.strip()).label))

    async def toggle_zoom(self) -> None:
        self._state.zoomed = not self._state.zoomed
        self._state.activate(self._state.viewer)

    async def toggle_sides(self) -> None:
        viewer = self._state.viewer
        viewer.side_by_side = not viewer.side_by_side
        viewer.lay_out()

    async def toggle_theme(self) -> None:
        state = self._state
        state.look = state.tree.look = state.viewer.look = state.report.look = state.look.flipped()
        state.viewer.lay_out()
        state.report.lay_out()
        state.tree.redraw()

    async def step(self, items: int) -> None:
        pane = await self._ready_pane()
        pane.go(pane.cursor + items)

    async def turn_pages(self, pages: float) -> None:
        (await self._ready_pane()).turn_pages(pages)

    async def to_end(self, last: bool) -> None:
        pane = await self._ready_pane()
        pane.go(pane.count if last else 0)

    async def scroll_page(self, rows: int) -> None:
        await self._loader.catch_up()
        self._state.viewer.scroll_relative(y=rows, animate=False, immediate=True)

    async def switch_pane(self) -> None:
        state = self._state
        state.activate(state.viewer if state.pane is state.tree else state.tree)

    async def inward(self, toggle: bool = False) -> None:
        state, tree = self._state, self._state.tree
        if state.pane is not tree or (node := tree.node) is None:
            return
        await self._loader.load_files(node.group)
        if node.file is None and (toggle or node.group not in tree.opened):
            tree.set_open(node.group, node.group not in tree.opened)
        else:
            state.activate(state.viewer)

    async def outward(self) -> None:
        state, tree = self._state, self._state.tree
        if state.pane is not tree:
            state.activate(tree)
        elif node := tree.node:
            tree.set_open(node.group, False) if node.file is None else tree.select(Node(node.group))

    async def back(self) -> None:
        """Steps back by one level: closes an explanation, a selection or the search, or leaves the pane."""
        state = self._state
        if state.viewer.refusal:
            state.viewer.explain(None)
        elif state.pane.has_selection:
            state.pane.deselect()
        elif state.pane.sought:
            self._seek(None)
        else:
            state.activate(state.tree)

    async def to_latest(self) -> None:
        state = self._state
        if state.grouping is Grouping.AUTHOR:
            await self.regroup()
        state.activate(state.tree)
        if latest := state.tree.outline.latest:
            state.tree.set_open(latest, True)
            state.tree.select(Node(latest))

    async def regroup(self) -> None:
        state = self._state
        state.activate(state.tree)
        state.grouping = Grouping.AUTHOR if state.grouping is Grouping.TURN else Grouping.TURN
        if state.grouping is Grouping.AUTHOR and state.invocation.project.has_history:
            try:
                await self._loader.perform("Reading", lambda project: project.sync())
            except TurndError as error:
                state.say(f"Note: showing the files as last recorded. {printable(error.message)}")
        await self._loader.catch_up()

    async def unfold(self) -> None:
        state = self._state
        await self._loader.catch_up()
        page, section = state.viewer.page, state.viewer.section
        if page.node:
            chosen = [section] if section and state.pane is state.viewer else page.sections
            state.pages.unfolded ^= {Node(page.node.group, each.key) for each in chosen}
            self._loader.reload_page()

    async def onward(self, step: int) -> None:
        """To the next match while there is a search, else to the next change."""
        await (self._to_match(step, step) if self._state.pane.sought else self.to_change(step))

    async def to_change(self, step: int) -> None:
        state, viewer = self._state, self._state.viewer
        arriving = state.pane is not viewer and step > 0
        state.activate(viewer)
        await self._loader.catch_up()
        if arriving and not viewer.page.is_whole_file:
            await self.to_file(step)
            return
        own = viewer.item[1:3]
        if arriving and viewer.item.hunk is not None:
            return
        for rule in viewer.rules[::step]:
            if (rule - viewer.cursor) * step > 0 and viewer.items[rule][1:3] != own:
                viewer.go_to_hunk(rule)
                return
        await self.to_file(step, -1 if step < 0 else 0)

    async def to_file(self, step: int, hunk: int = 0) -> None:
        """Through the tree from top to bottom, opening groups on the way."""
        state, tree = self._state, self._state.tree
        if (node := tree.node) is None:
            return
        groups = list(tree.outline.groups)
        for group in groups[groups.index(node.group) :: step]:
            await self._loader.load_files(group)
            files = list(tree.files.get(group, ()))[::step]
            if group == node.group:
                files = files[files.index(node.file) + 1 :] if node.file in files else files * (step > 0)
            if files:
                await self._open(Node(group, files[0]), hunk)
                return
        state.say(f"That was the {'last' if step > 0 else 'first'} change.")

    async def to_pending(self) -> bool:
        """To the next pending hunk down the tree, and then from its top. False if there is none."""
        state, viewer, node = self._state, self._state.viewer, self._state.tree.node
        if node is None:
            return False
        here = Node(node.group, viewer.section.key if viewer.section else node.file)
        files = [Node(node.group, file) for file in state.tree.files.get(node.group, ())]
        at = files.index(here) if here in files else 0
        ahead = files[at : at + _FILES_AHEAD]
        if await self._to_first_pending(ahead[:1], viewer.item.hunk or 0) or await self._to_first_pending(
            ahead[1:]
        ):
            return True
        paths, groups = state.invocation.paths, list(state.tree.outline.groups)
        pending = await state.reader.ask(lambda: state.reader.project.select(PENDING, paths).changes)
        start, turns, ids = (
            groups.index(node.group),
            {c.credit.turn for c in pending},
            {c.id for c in pending},
        )
        for step, name in enumerate([*groups[start:], *groups[: start + 1]]):
            if (group := state.tree.outline.groups.get(name)) and (
                not group.turn or group.turn.number in turns
            ):
                await self._loader.load_files(name)
                entries = list(state.tree.files.get(name, {}).items())[0 if step else at + 1 :]
                if await self._to_first_pending([Node(name, key) for key, e in entries if ids & e.changes]):
                    return True
        return False

    async def _to_first_pending(self, files: Sequence[Node], after: int = -1) -> bool:
        viewer = self._state.viewer
        for file in files:
            if (hunk := await self._loader.marker.first_pending(file, after + 1)) is not None:
                on_page = viewer.page.node and viewer.page.node.group == file.group
                if not on_page or (rule := viewer.rule_of(file.file, hunk)) is None:
                    await self._open(file, hunk)
                else:
                    viewer.go_to_hunk(rule)
                return True
        return False

    async def _open(self, node: Node, hunk: int) -> None:
        state = self._state
        state.activate(state.tree if state.shows_report else state.pane)
        state.tree.select(node)
        await self._loader.catch_up()
        if hunk < len(rules := state.viewer.rules) and rules:
            state.viewer.go_to_hunk(rules[hunk])

    async def search(self) -> None:
        where = "prompts and paths" if self._state.pane is self._state.tree else "this page"
        self._state.ask(TextQuestion(f"Search {where}:", self._search))

    async def _search(self, text: str) -> None:
        """A lower-case search matches capitals too."""
        state, tree = self._state, self._state.tree
        pattern = re.compile(re.escape(text), re.IGNORECASE * (text == text.lower())) if text else None
        self._seek(pattern)
        if pattern and state.pane is tree:
            turns = await state.reader.ask(lambda: state.reader.project.timeline.turns_with_path(pattern))
            tree.holding = {
                name
                for name, group in tree.outline.groups.items()
                if group.turn and group.turn.number in turns
            }
        await self._to_match(1, 0)

    def _seek(self, pattern: re.Pattern[str] | None) -> None:
        self._state.pane.sought = pattern
        self._state.pane.redraw()

    async def _to_match(self, step: int, skip: int) -> None:
        state, tree = self._state, self._state.tree
        pane = await self._ready_pane()
        if (pattern := pane.sought) is None:
            return
        if (found := pane.find(step, pane.cursor + skip)) is None:
            state.say("Nothing matches. Esc ends the search.")
            return
        pane.go(found, None if found in pane.in_view else pane.size.height // 2)
        if pane is tree and (node := tree.node) and node.group in tree.holding - tree.opened:
            await self._loader.load_files(node.group)
            files = [
                key for key, entry in tree.files.get(node.group, {}).items() if pattern.search(entry.path)
            ]
            tree.select(Node(node.group, next(iter(files[::step]), None)))
