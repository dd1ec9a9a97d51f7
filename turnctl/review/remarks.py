"""Answering the agent: comments on lines, the prompt that they make, and editing by hand."""

import asyncio
import subprocess
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from turnctl.render.code.ink import PLAIN
from turnctl.review.dialogs import TextBox
from turnctl.review.outside import copy, editor_command
from turnd.api.comments import Place
from turnd.api.diffs import current_line
from turnd.errors import TurndError

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp


class Remarks:
    def __init__(self, app: "ReviewApp") -> None:
        self._app = app
        self._comments = app.reader.project.comments
        self.notes: list[str] = []  # Of undos, for agents that have no hooks to hear of them.

    async def load(self) -> None:
        viewer = self._app.viewer
        if (comments := await self._app.reader.ask(self._comments.load)) != viewer.comments:
            viewer.comments = comments
            viewer.lay_out()

    async def comment(self) -> None:
        app = self._app
        await app.loader.catch_up()
        if app.shows_report or (place := app.viewer.place()) is None:
            app.say("Put the cursor on a line of a file to comment on it.")
            return
        app.activate(app.viewer)
        text = app.viewer.comments.get(place, "")
        app.ask_text(f"Comment on line {place.number}:", partial(self._save, place), text)

    async def _save(self, place: Place, text: str) -> None:
        await self._app.reader.ask(lambda: self._comments.put(place, text))
        await self.load()

    async def gather(self) -> None:
        app = self._app
        await self.load()
        if not (comments := app.viewer.comments) and not self.notes:
            app.say("There are no comments yet. Press c on a line to write one.")
            return
        asked = await app.reader.ask(lambda: [self._comments.prompt(comments)] if comments else [])
        prompt = "\n\n".join([*self.notes, *asked])
        app.copy_to_clipboard(prompt)
        program = await asyncio.to_thread(copy, prompt, app.invocation.environment)
        # A terminal does not say whether it honoured the request.
        how = f"copied with {program}" if program else "sent to the terminal's clipboard"
        rows = [[(line.expandtabs(4), PLAIN)] for line in prompt.split("\n")]
        box = TextBox(
            app.look,
            f"For the agent, {how}",
            "d done: clear them · esc keep them",
            rows,
        )
        await app.push_screen(box, partial(self._clear, list(comments)))

    async def _clear(self, places: Sequence[Place], agreed: bool | None) -> None:
        if agreed:
            self.notes = []
            await self._app.attempt(self._app.reader.ask(lambda: self._comments.remove(places)))
            await self._app.attempt(self.load())

    async def edit(self) -> None:
        app, viewer = self._app, self._app.viewer
        await app.loader.catch_up()
        section = viewer.section or next(iter(viewer.page.sections), None)
        if section is None or app.shows_report:
            app.say("Put the cursor on a file to edit it.")
            return
        index, spans = viewer.item.line, section.listing.spans if section.listing else []
        if index is None and spans:
            index = spans[viewer.item.hunk or 0].start
        lines = section.listing.sheet.lines if section.listing else ()
        path, number, _ = await app.reader.ask(lambda: current_line(section.file, lines, index))
        file = app.invocation.project.root / path
        if not file.exists():
            raise TurndError(f"{path} is no longer in the work tree")
        command = editor_command(app.invocation.environment, file, number)
        with app.stepping_aside():
            subprocess.run(command, cwd=app.invocation.project.root, env=app.invocation.environment)
