"""The review screen under Textual's pilot."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

from textual import events

from tests.support.ledger import History
from turnctl.invocation import Invocation
from turnctl.output import Output
from turnctl.review.app import ReviewApp
from turnctl.selecting import select
from turnd.store.store import Store


def numbered(count, **changed):
    """Lines that read `line 1` and so on. `at7="x"` replaces the seventh."""
    return "".join(f"{changed.get(f'at{n}', f'line {n}')}\n" for n in range(1, count + 1))


@contextmanager
def recording(project, files=None):
    """Writes to the project's history with no daemon. `files` is its baseline, and is committed."""
    if files:
        project.write_all(files)
        project.commit()
    store = Store.open_for_writing(project.store_folder, project.root)
    with store.transaction():
        yield History(files, store)
        tree = store.files.tree()
        project.write_all({path: store.ledger.content(version) for path, version in tree.items()})
    store.close()


class Screen:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    async def settle(self):
        """Returns once all that is in view has been read and drawn."""
        await self.app.loader.poll()
        for _ in range(2):
            await self.pilot.pause(0)
            await self.app.loader.catch_up(urgent_only=False)
        await self.app.loader.marker.catch_up()
        await self.pilot.pause(0)

    async def press(self, *keys):
        """All at once, as a fast typist would."""
        for key in keys:
            character = {"space": " ", "enter": "\r"}.get(key, key if len(key) == 1 else None)
            self.app.post_message(events.Key("space" if key == " " else key, character))
        await self.pilot.pause(0)
        await self.settle()

    async def type(self, text):
        await self.press(*text, "enter")

    async def click(self, words):
        rows = self.text.split("\n")
        y = rows.index(self.row(words))
        await self.pilot.click(offset=(rows[y].index(words), y))
        await self.settle()

    async def until(self, words, without="\0"):
        """For what happens once a box has closed."""
        async with asyncio.timeout(30):
            while not self.row(words) or self.row(without):
                await self.settle()
        await self.settle()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    def row(self, words):
        """The first row of the screen that has `words`."""
        return next((row for row in self.text.split("\n") if words in row), None)

    @property
    def cursor(self):
        """The row under the cursor of the pane that has the keys."""
        pane = self.app.state.pane
        return pane.render_line(pane.cursor_row).text.strip("▌ ")


@asynccontextmanager
async def review(project, selector=None, paths=(), size=(120, 40), env=None):
    environment = project.home.environment | (env or {})
    invocation = Invocation(project.root, environment, Output(environment, "always"), paths)
    scope = selector and select(invocation, selector)
    invocation.project.close()
    app = ReviewApp(invocation, selector, scope)
    async with app.run_test(size=size) as pilot:
        screen = Screen(app, pilot)
        await screen.settle()
        yield screen
