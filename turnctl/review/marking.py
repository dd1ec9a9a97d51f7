"""Fills in the marks (pending, kept and so on) of what is in view.

Marks need git and each file's whole weave, so they have a thread of their own, and no page waits for them.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from turnctl.review.content import HunkMarks, MarksOfFile, Node, StatusMark
from turnctl.review.pages import Pages
from turnctl.review.reader import Reader
from turnctl.review.state import ReviewState
from turnd.api.diffs import FileDiff
from turnd.api.reviewing import FileStates, HunkState, Standing
from turnd.errors import TurndError
from turnd.model import is_subagent

_BATCH_FILES = 100
_WINDOW_HUNKS = 64
_LONG_BYTES = 200_000
_SUMMED_FILES = 30  # A larger group's marks are those of the files that have been in view.
_PAUSE_SECONDS = 0.03  # Before each batch, so that a frame is drawn first.
_MARKS = {
    Standing.PENDING: StatusMark.PENDING,
    Standing.KEPT: StatusMark.KEPT,
    Standing.STAGED: StatusMark.STAGED,
    Standing.COMMITTED: StatusMark.COMMITTED,
    Standing.UNDONE: StatusMark.UNDONE,
    Standing.GONE: StatusMark.OVERWRITTEN,
}


class _Window(NamedTuple):
    """Some of a file's hunks. Most files have only the first window."""

    node: Node
    first: int = 0

    @classmethod
    def around(cls, node: Node, hunk: int) -> "_Window":
        return cls(node, hunk - hunk % _WINDOW_HUNKS)


class Marker:
    def __init__(self, state: ReviewState) -> None:
        self._state = state
        reader = Reader(state.invocation)
        self._source = _MarkReader(reader, Pages(state.invocation, reader))
        self._page_source = _MarkReader(state.reader, state.pages)
        self._done: set[_Window] = set()  # Since the history last changed.
        self._wanted = asyncio.Event()
        self._turn = asyncio.Lock()

    def wake(self) -> None:
        self._wanted.set()

    def go_stale(self) -> None:
        self._done = set()
        self.wake()

    def close(self) -> None:
        self._source.reader.close()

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

    async def first_pending(self, node: Node, start: int = 0) -> int | None:
        """The first pending hunk of a file, from `start` on."""
        hunk = start
        while True:
            if (window := _Window.around(node, hunk)) not in self._done:
                async with self._turn:
                    await self._load([window])
            known = self._state.marks.get(node)
            if known is None or hunk not in known.hunks:
                return None
            if StatusMark.PENDING in known.hunks[hunk].marks:
                return hunk
            hunk += 1

    async def _step(self) -> bool:
        async with self._turn:
            missing = ((node for node in nodes if node not in self._done) for nodes in self._needs())
            batch = next(filter(None, (list(islice(nodes, _BATCH_FILES)) for nodes in missing)), [])
            await self._load(batch)
            return bool(batch)

    async def _load(self, nodes: Sequence[_Window]) -> None:
        if nodes:
            done = self._done  # If the history changes meanwhile, these marks do not count as current.
            long = [window for window in nodes if self._is_long_and_current(window.node)]
            others = [window for window in nodes if window not in long]
            try:
                for source, some in ((self._page_source, long), (self._source, others)):
                    if some:
                        self._state.marks.update(await source.reader.ask(partial(source.marks, some)))
            except TurndError as error:
                self._state.complain(error)
            done.update(nodes)
            self._state.redraw()

    def _is_long_and_current(self, node: Node) -> bool:
        """The pages' thread replays a long file anyway, and replaying it here too would be most of the
        cost."""
        tree = self._state.tree
        entry = tree.files.get(node.group, {}).get(node.file or 0)
        return bool(entry and entry.size > _LONG_BYTES and tree.node and tree.node.group == node.group)

    def _needs(self) -> Iterator[Iterable[_Window]]:
        """What the page shows, the files in view, then the rest of each small group, which sums them up."""
        tree, viewer, page = self._state.tree, self._state.viewer, self._state.viewer.page
        if page.node:
            files = [Node(page.node.group, section.key) for section in page.sections]
            items = (viewer.items[index] for index in viewer.in_view)
            shown = (_Window.around(files[i.section], i.hunk or 0) for i in items if i.section is not None)
            yield dict.fromkeys([*shown, *map(_Window, files)])
        seen = [tree.nodes[index] for index in tree.in_view]
        yield [_Window(node) for node in seen if node.file is not None]
        groups = dict.fromkeys(n.group for n in seen if len(tree.files.get(n.group, ())) <= _SUMMED_FILES)
        yield (_Window(Node(group, file)) for group in groups for file in tree.files.get(group, ()))


class _Known(NamedTuple):
    stamp: object
    marks: MarksOfFile
    states: FileStates | None  # Kept only while some of its hunks have yet to be judged.


class _MarkReader:
    def __init__(self, reader: Reader, pages: Pages) -> None:
        self.reader, self._pages = reader, pages
        self._revision: object = None
        self._known: dict[Node, _Known] = {}

    def marks(self, windows: Sequence[_Window]) -> dict[Node, MarksOfFile]:
        before, self._revision = self._revision, self.reader.project.revision()
        if before not in (None, self._revision):
            self._pages.go_stale()
        files = {}
        for node, _ in windows:
            with suppress(TurndError):  # The group has gone meanwhile.
                if file := self._pages.work(node.group).files.get(node.file or 0):
                    files[node] = file
        if files:
            self._forget_outdated(files)
        for node, first in windows:
            if node in files:
                self._known[node] = _with_window(self._known[node], files[node], first)
        return {node: self._known[node].marks for node in files}

    def _forget_outdated(self, files: dict[Node, FileDiff]) -> None:
        """An agent at work changes the history all the time, but few of the files."""
        review = self.reader.project.review
        stamps = dict(zip(files, review.stamps(list(files.values())), strict=True))
        if stale := [n for n in files if n not in self._known or self._known[n].stamp != stamps[n]]:
            for node, states in zip(stale, review.states([files[n] for n in stale]), strict=True):
                ids = tuple(change.id for change in files[node].changes)
                self._known[node] = _Known(
                    stamps[node], MarksOfFile(ids, len(states), {}, frozenset()), states
                )


def _with_window(known: _Known, file: FileDiff, first: int) -> _Known:
    stamp, marks, states = known
    if states is None or first in marks.hunks:
        return known
    indexes = range(first, min(first + _WINDOW_HUNKS, marks.total))
    fresh = {index: _marks_of(file, index, states[index]) for index in indexes}
    whole = marks.whole.union(*(each.marks for each in fresh.values()))
    marks = marks._replace(hunks={**marks.hunks, **fresh}, whole=whole)
    return _Known(stamp, marks, None if marks.is_complete else states)


def _marks_of(file: FileDiff, hunk: int, state: HunkState) -> HunkMarks:
    marks = {_MARKS[each] for each in (state.standing, *state.lines)}
    lines = file.hunks[hunk].lines if file.hunks else ()
    if any(is_subagent(line.change.credit.author) for line in lines if line.change):
        marks.add(StatusMark.SUBAGENT)
    if state.overwritten:
        marks.add(StatusMark.OVERWRITTEN)
    return HunkMarks(frozenset(marks), [_MARKS[each] for each in state.lines])
