"""The keys that move about, and change what is shown."""

import re
from typing import TYPE_CHECKING

from turnctl.review.content import Grouping, Node
from turnctl.selecting import catch_up_if_possible

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp


class Moving:
    def __init__(self, app: "ReviewApp") -> None:
        self._app = app

    async def step(self, items: int) -> None:
        pane = await self._app.ready_pane()
        pane.go(pane.cursor + items)

    async def turn_pages(self, pages: float) -> None:
        (await self._app.ready_pane()).turn_pages(pages)

    async def to_end(self, last: bool) -> None:
        pane = await self._app.ready_pane()
        pane.go(pane.count if last else 0)

    async def scroll_page(self, rows: int) -> None:
        await self._app.loader.catch_up()
        self._app.viewer.scroll_relative(y=rows, animate=False, immediate=True)

    async def switch_pane(self) -> None:
        app = self._app
        app.activate(app.viewer if app.pane is app.work_tree else app.work_tree)

    async def inward(self, toggle: bool = False) -> None:
        app, tree = self._app, self._app.work_tree
        if app.pane is not tree or (node := tree.node) is None:
            return
        await app.loader.load_files(node.group)
        if node.file is None and (toggle or node.group not in tree.opened):
            tree.set_open(node.group, node.group not in tree.opened)
        else:
            app.activate(app.viewer)

    async def outward(self) -> None:
        app, tree = self._app, self._app.work_tree
        if app.pane is not tree:
            app.activate(tree)
        elif node := tree.node:
            tree.set_open(node.group, False) if node.file is None else tree.select(Node(node.group))

    async def back(self) -> None:
        """Takes away one thing: an explanation, the search, or the pane."""
        app = self._app
        if app.viewer.refusal:
            app.viewer.explain(None)
        elif app.pane.sought:
            self._seek(None)
        else:
            app.activate(app.work_tree)

    async def to_latest(self) -> None:
        app = self._app
        if app.loader.grouping is Grouping.AUTHOR:
            await self.regroup()
        app.activate(app.work_tree)
        if latest := app.work_tree.outline.latest:
            app.work_tree.set_open(latest, True)
            app.work_tree.select(Node(latest))

    async def regroup(self) -> None:
        app = self._app
        app.activate(app.work_tree)
        app.loader.grouping = Grouping.AUTHOR if app.loader.grouping is Grouping.TURN else Grouping.TURN
        if app.loader.grouping is Grouping.AUTHOR and app.invocation.project.has_history:
            await app.acting.perform("Reading", catch_up_if_possible)
        await app.loader.catch_up()

    async def unfold(self) -> None:
        app = self._app
        await app.loader.catch_up()
        page, section = app.viewer.page, app.viewer.section
        if page.node:
            chosen = [section] if section and app.pane is app.viewer else page.sections
            app.pages.unfolded ^= {Node(page.node.group, each.key) for each in chosen}
            app.loader.reload_page()

    async def onward(self, step: int) -> None:
        """To the next match while there is a search, else to the next change."""
        await (self._to_match(step, step) if self._app.pane.sought else self.to_change(step))

    async def to_change(self, step: int) -> None:
        app, viewer = self._app, self._app.viewer
        arriving = app.pane is not viewer and step > 0
        app.activate(viewer)
        await app.loader.catch_up()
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
        app, tree = self._app, self._app.work_tree
        if (node := tree.node) is None:
            return
        groups = list(tree.outline.groups)
        for group in groups[groups.index(node.group) :: step]:
            await app.loader.load_files(group)
            files = list(tree.files.get(group, ()))[::step]
            if group == node.group:
                files = files[files.index(node.file) + 1 :] if node.file in files else files * (step > 0)
            if files:
                await self._open(Node(group, files[0]), hunk)
                return
        app.say(f"That was the {'last' if step > 0 else 'first'} change.")

    async def _open(self, node: Node, hunk: int) -> None:
        app = self._app
        app.activate(app.work_tree if app.shows_report else app.pane)
        app.work_tree.select(node)
        await app.loader.catch_up()
        if hunk and hunk < len(rules := app.viewer.rules) and rules:
            app.viewer.go_to_hunk(rules[hunk])

    async def search(self) -> None:
        where = "prompts and paths" if self._app.pane is self._app.work_tree else "this page"
        self._app.ask_text(f"Search {where}:", self._search)

    async def _search(self, text: str) -> None:
        """Small letters match capitals too."""
        app, tree = self._app, self._app.work_tree
        pattern = re.compile(re.escape(text), re.IGNORECASE * (text == text.lower())) if text else None
        self._seek(pattern)
        if pattern and app.pane is tree:
            turns = await app.reader.ask(lambda: app.reader.project.timeline.turns_with_path(pattern))
            tree.holding = {
                name
                for name, group in tree.outline.groups.items()
                if group.turn and group.turn.number in turns
            }
        await self._to_match(1, 0)

    def _seek(self, pattern: re.Pattern[str] | None) -> None:
        self._app.pane.sought = pattern
        self._app.pane.redraw()

    async def _to_match(self, step: int, skip: int) -> None:
        app, tree = self._app, self._app.work_tree
        pane = await app.ready_pane()
        if (pattern := pane.sought) is None:
            return
        if (found := pane.find(step, pane.cursor + skip)) is None:
            app.say("Nothing matches. Esc ends the search.")
            return
        pane.go(found, None if found in pane.in_view else pane.size.height // 2)
        if pane is tree and (node := tree.node) and node.group in tree.holding - tree.opened:
            await app.loader.load_files(node.group)
            files = [
                key for key, entry in tree.files.get(node.group, {}).items() if pattern.search(entry.path)
            ]
            tree.select(Node(node.group, next(iter(files[::step]), None)))
