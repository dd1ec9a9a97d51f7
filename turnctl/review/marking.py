"""Fills in the marks of what is in view.

They need git and each file's whole weave, so they have a thread of their own, and no page waits for them.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from turnctl.invocation import Invocation
from turnctl.review.content import FileMarks, Mark, Marks, Node
from turnctl.review.pages import Pages
from turnctl.review.reader import Reader
from turnd.api.diffs import FileDiff
from turnd.api.reviewing import HunkState, Standing
from turnd.errors import TurndError
from turnd.model import is_subagent

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp

_BATCH_FILES = 100
_PAUSE_SECONDS = 0.03  # Before each batch, so that a frame is drawn first.
_MARKS = {
    Standing.PENDING: Mark.PENDING,
    Standing.KEPT: Mark.KEPT,
    Standing.STAGED: Mark.STAGED,
    Standing.COMMITTED: Mark.COMMITTED,
    Standing.UNDONE: Mark.UNDONE,
    Standing.GONE: Mark.OVERWRITTEN,
}


class Marker:
    def __init__(self, app: "ReviewApp") -> None:
        self._app = app
        self._judge = _Judge(app.invocation)
        self._done: set[Node] = set()  # Since the history last changed.
        self._wanted = asyncio.Event()
        self._turn = asyncio.Lock()

    def wake(self) -> None:
        self._wanted.set()

    def go_stale(self) -> None:
        self._done = set()
        self.wake()

    def close(self) -> None:
        self._judge.reader.close()

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            await asyncio.sleep(_PAUSE_SECONDS)
            self._wanted.clear()
            if await self._step():
                self.wake()

    async def catch_up(self) -> None:
        while await self._step():
            pass

    async def _step(self) -> bool:
        async with self._turn:
            done = self._done
            batches = (
                list(islice((n for n in nodes if n not in done), _BATCH_FILES)) for nodes in self._needs()
            )
            if not (batch := next(filter(None, batches), None)):
                return False
            try:
                self._app.marks.update(await self._judge.reader.ask(lambda: self._judge.marks(batch)))
            except TurndError as error:
                self._app.complain(error)
            done.update(batch)
            self._app.redraw()
            return True

    def _needs(self) -> Iterator[Iterable[Node]]:
        """The page's files, those in view, then the rest of each group, whose marks sum up its files'."""
        tree, page = self._app.work_tree, self._app.viewer.page
        yield [Node(page.node.group, section.key) for section in page.sections if page.node]
        seen = [tree.nodes[index] for index in tree.in_view]
        yield [node for node in seen if node.file is not None]
        groups = sorted({n.group for n in seen if n.group in tree.files}, key=lambda g: len(tree.files[g]))
        yield (Node(group, file) for group in groups for file in tree.files[group])


class _Judge:
    def __init__(self, invocation: Invocation) -> None:
        self.reader = Reader(invocation)
        self._pages = Pages(invocation, self.reader)
        self._known: dict[Node, tuple[object, FileMarks]] = {}

    def marks(self, nodes: Sequence[Node]) -> dict[Node, FileMarks]:
        if self.reader.has_changed():
            self._pages.go_stale()
        review, files = self.reader.project.review, {}
        for node in nodes:
            with suppress(TurndError):  # The group has gone meanwhile.
                if file := self._pages.work(node.group).files.get(node.file or 0):
                    files[node] = file
        # An agent at work changes the history all the time, but few of the files.
        stamps = dict(zip(files, review.stamps(list(files.values())), strict=True)) if files else {}
        if fresh := [n for n in files if n not in self._known or self._known[n][0] != stamps[n]]:
            for node, states in zip(fresh, review.states([files[n] for n in fresh]), strict=True):
                self._known[node] = stamps[node], _marks_of(files[node], states)
        return {node: self._known[node][1] for node in nodes if node in self._known}


def _marks_of(file: FileDiff, states: Sequence[HunkState]) -> FileMarks:
    hunks: list[Marks] = []
    for index, (standing, overwritten) in enumerate(states):
        lines = file.hunks[index].lines if file.hunks else []
        marks = {_MARKS[standing]}
        if any(is_subagent(line.change.credit.author) for line in lines if line.change):
            marks.add(Mark.SUBAGENT)
        if overwritten:
            marks.add(Mark.OVERWRITTEN)
        hunks.append(frozenset(marks))
    return FileMarks(tuple(change.id for change in file.changes), frozenset().union(*hunks), hunks)
