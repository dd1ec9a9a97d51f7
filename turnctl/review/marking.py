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
from turnd.errors import TurndError
from turnd.history.diff import FileDiff
from turnd.history.lineage import onward
from turnd.history.pending import Standing, Standings
from turnd.history.undone import findings
from turnd.model import is_subagent
from turnd.store import marks as stored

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
        self._invocation = invocation
        self._pages = Pages(invocation, self.reader)
        self._known: dict[Node, tuple[object, FileMarks]] = {}

    def marks(self, nodes: Sequence[Node]) -> dict[Node, FileMarks]:
        if self.reader.has_changed():
            self._pages.go_stale()
        store, fresh = self.reader.store, {}
        for node in nodes:
            with suppress(TurndError):  # The group has gone meanwhile.
                if file := self._pages.work(node.group).files.get(node.file or 0):
                    # An agent at work changes the history all the time, but few of the files.
                    latest = onward(store, file.changes[-1])[-1]
                    kept = stored.Marks(store).kept([change.id for change in file.changes])
                    grounds = (file.changes, latest, kept, self.reader.git_stamp)
                    if node not in self._known or self._known[node][0] != grounds:
                        fresh[node] = (file, grounds, latest.id > file.changes[-1].id)
        if fresh:
            standings = Standings(store, self._invocation.git, (file.path for file, _, _ in fresh.values()))
            for node, (file, grounds, changed_since) in fresh.items():
                self._known[node] = grounds, _marks_of(file, standings, changed_since)
        return {node: self._known[node][1] for node in nodes if node in self._known}


def _marks_of(file: FileDiff, standings: Standings, changed_since: bool) -> FileMarks:
    ids = tuple(change.id for change in file.changes)
    fates = findings(file.store, file.changes) if changed_since else []
    lost = {(f.change.id, text) for f in fates if f.by.id not in ids for text in f.lost}
    hunks: list[Marks] = []
    for index, standing in enumerate(standings.of_hunks(file)):
        made = (
            [(line.change, line.text) for line in file.hunks[index].lines if line.change]
            if file.hunks
            else []
        )
        marks = {_MARKS[standing]}
        if any(is_subagent(change.credit.author) for change, _ in made):
            marks.add(Mark.SUBAGENT)
        if any((change.id, text) in lost for change, text in made):
            marks.add(Mark.OVERWRITTEN)
        hunks.append(frozenset(marks))
    return FileMarks(ids, frozenset().union(*hunks), hunks)
