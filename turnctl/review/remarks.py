"""Answering the agent: comments on lines, the prompt that they make, and editing by hand."""

import asyncio
import subprocess
from collections.abc import Sequence
from functools import partial

from turnctl.render.code.ink import PLAIN
from turnctl.review.dialogs import TextBox
from turnctl.review.loader import Loader
from turnctl.review.outside import copy, editor_command
from turnctl.review.state import ReviewState, TextQuestion
from turnd.api.comments import CommentPlace
from turnd.api.diffs import current_line
from turnd.errors import TurndError


class Remarks:
    def __init__(self, state: ReviewState, loader: Loader) -> None:
        self._state, self._loader = state, loader
        self._comments = state.reader.project.comments

    async def comment(self) -> None:
        state = self._state
        await self._loader.catch_up()
        if state.shows_report or (place := state.viewer.place()) is None:
            state.say("Put the cursor on a line of a file to comment on it.")
            return
        state.activate(state.viewer)
        text = state.viewer.comments.get(place, "")
        state.ask(TextQuestion(f"Comment on line {place.number}:", partial(self._save, place), text))

    async def _save(self, place: CommentPlace, text: str) -> None:
        await self._state.reader.ask(lambda: self._comments.put(place, text))
        await self._loader.load_comments()

    async def gather(self) -> None:
        state = self._state
        await self._loader.load_comments()
        if not (comments := state.viewer.comments) and not self._state.agent_notes:
            state.say("There are no comments yet. Press c on a line to write one.")
            return
        asked = await state.reader.ask(lambda: [self._comments.prompt(comments)] if comments else [])
        prompt = "\n\n".join([*self._state.agent_notes, *asked])
        state.host.copy_to_clipboard(prompt)
        program = await asyncio.to_thread(copy, prompt, state.invocation.environment)
        # A terminal does not say whether it honoured the request.
        how = f"copied with {program}" if program else "sent to the terminal's clipboard"
        rows = [[(line.expandtabs(4), PLAIN)] for line in prompt.split("\n")]
        box = TextBox(
            state.look,
            f"For the agent, {how}",
            "d done: clear them · esc keep them",
            rows,
        )
        await state.host.open_box(box, partial(self._clear, list(comments)))

    async def _clear(self, places: Sequence[CommentPlace], agreed: bool | None) -> None:
        if agreed:
            self._state.agent_notes = []
            await self._state.reader.ask(lambda: self._comments.remove(places))
            await self._loader.load_comments()

    async def edit(self) -> None:
        state, viewer = self._state, self._state.viewer
        await self._loader.catch_up()
        section = viewer.section or next(iter(viewer.page.sections), None)
        if section is None or state.shows_report:
            state.say("Put the cursor on a file to edit it.")
            return
        index, spans = viewer.item.line, section.listing.spans if section.listing else []
        if index is None and spans:
            index = spans[viewer.item.hunk or 0].start
        lines = section.listing.sheet.lines if section.listing else ()
        path, number, _ = await state.reader.ask(lambda: current_line(section.file, lines, index))
        file = state.invocation.project.root / path
        if not file.exists():
            raise TurndError(f"{path} is no longer in the work tree")
        command = editor_command(state.invocation.environment, file, number)
        with state.host.stepping_aside():
            subprocess.run(command, cwd=state.invocation.project.root, env=state.invocation.environment)
