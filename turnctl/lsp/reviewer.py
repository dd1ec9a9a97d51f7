"""What the server knows: the open buffers, their marks, and when a history has changed."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from turnctl.lsp import features
from turnctl.lsp.buffers import Buffer
from turnctl.lsp.dialogs import Dialogs
from turnctl.lsp.folders import Folders, Lane, real_path
from turnctl.lsp.marks import FileMarks
from turnd.api import Project, TurndError

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

# A look at a history costs up to a millisecond, so it is frequent only for a while after each change.
_BUSY_POLL_SECONDS = 0.025
_IDLE_POLL_SECONDS = 0.25
_BUSY_SECONDS = 10
_WORKTREE_POLL_SECONDS = 2
_VIEW_PAUSE_SECONDS = 0.3


@contextmanager
def _logged() -> Iterator[None]:
    """A failure must not end the loop that it happens in."""
    try:
        yield
    except Exception:
        log.exception("turnd could not update its marks")


@dataclass
class Document:
    buffer: Buffer
    roots: list[Path]
    marks: FileMarks | None = None
    published: FileMarks | None = None


class Reviewer:
    def __init__(self, server: LanguageServer, environment: Mapping[str, str]) -> None:
        self._server = server
        self.dialogs = Dialogs(server)
        self.folders = Folders(environment)
        self.files, self.views, self.writes = Lane(environment), Lane(environment), Lane(environment)
        self.documents: dict[str, Document] = {}
        self._revisions: dict[Path, Hashable] = {}
        self._git_stamps: dict[Path, Hashable] = {}
        self._busy_until = 0.0
        self._marks_are_old = asyncio.Event()
        self._views_are_old = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        jobs = [self._poll, self._publish, self._announce] + [self._poll_worktrees] * self.dialogs.extension
        self._tasks = [asyncio.create_task(job()) for job in jobs]

    def open_folders(self) -> None:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        self.folders.open(uris)
        self._views_are_old.set()

    def open(self, uri: str, text: str) -> None:
        if file := real_path(uri):
            self.documents[uri] = Document(Buffer(uri, file, text), self.folders.around(file.parent))
            self._marks_are_old.set()

    def change(self, uri: str, text: str) -> None:
        if document := self.documents.get(uri):
            document.buffer.change(text)
            self._marks_are_old.set()

    def close(self, uri: str) -> None:
        if (document := self.documents.pop(uri, None)) and document.published:
            self._send_diagnostics(uri, None)

    def save(self, uri: str) -> None:
        """Queued at once, so that an action that follows the save finds it credited."""
        document = self.documents.get(uri)
        if not (document and (typed := document.buffer.save())):
            return
        (content, written), base = typed

        def witness() -> None:
            projects = map(self.writes.project, document.roots)
            for project in [project for project in projects if project.has_history]:
                project.editing.saved(document.buffer.file, content, base, written)

        self.writes.start(witness)

    async def marks(self, uri: str) -> FileMarks | None:
        """None where nothing is recorded, or the history cannot be read."""
        document = self.documents.get(uri)
        return await self.files.call(lambda: self._marks(document)) if document else None

    async def with_blame(self, uri: str, job: Callable[[Project, FileMarks], _Result]) -> _Result | None:
        """Runs a job in the same state of the history as the marks that it is given."""

        def run(document: Document) -> _Result | None:
            if root := self._root_of(document):
                project = self.files.project(root)
                with project.snapshot():
                    marks = self._marks(document)
                    return job(project, marks) if marks else None
            return None

        document = self.documents.get(uri)
        return await self.files.call(lambda: run(document)) if document else None

    async def look(self) -> None:
        """Notices what has changed in the histories."""
        opened = (root for document in self.documents.values() for root in document.roots)
        roots = {*self.folders.opened, *opened}
        if await self.files.call(lambda: self._look(roots)):
            self._marks_are_old.set()
            self._views_are_old.set()

    def _look(self, roots: set[Path]) -> bool:
        revisions = {}
        for root in roots:
            with suppress(TurndError, OSError):
                if (project := self.files.project(root)).has_history:
                    revisions[root] = project.revision()
                    if revisions[root] != self._revisions.get(root):
                        self._note_change(root, project)
        changed, self._revisions = revisions != self._revisions, revisions
        return changed

    def _note_change(self, root: Path, project: Project) -> None:
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        # With no daemon running, nothing else would record a checkout, or what came before this server.
        if self._git_stamps.get(root) != (stamp := project.editing.git_stamp()):
            self._git_stamps[root] = stamp
            self.writes.start(lambda: self.writes.project(root).sync())

    def _marks(self, document: Document) -> FileMarks | None:
        root = self._root_of(document)
        if root is None:
            return None
        project, old, lines = self.files.project(root), document.marks, document.buffer.lines
        try:
            with project.snapshot():
                review = project.editing.file(document.buffer.file)
                if not (old and old.review is review and old.lines is lines):
                    document.marks = FileMarks(project, review, lines, old)
        except TurndError as error:
            log.warning("%s", error.message)
            document.marks = None
        return document.marks

    def _root_of(self, document: Document) -> Path | None:
        for root in document.roots:
            with suppress(TurndError, OSError):
                if self.files.project(root).has_history:
                    return root
        return None

    async def _poll(self) -> None:
        while True:
            with _logged():
                await self.look()
            await asyncio.sleep(
                _BUSY_POLL_SECONDS if time.monotonic() < self._busy_until else _IDLE_POLL_SECONDS
            )

    async def _poll_worktrees(self) -> None:
        """The sidebar lists the turns of the repository's other worktrees too."""

        def revisions(project: Project) -> list[Hashable]:
            others = (one for one in project.worktrees.recorded if one.present and not one.is_current)
            return [(one.root, project.in_place(one).revision()) for one in others]

        known: dict[Path, list[Hashable]] = {}
        while True:
            for root in self.folders.opened:
                with _logged(), suppress(TurndError):
                    old, known[root] = known.get(root, []), await self.views.run(root, revisions)
                    if known[root] != old:
                        self._views_are_old.set()
            await asyncio.sleep(_WORKTREE_POLL_SECONDS)

    async def _publish(self) -> None:
        while await self._marks_are_old.wait():
            self._marks_are_old.clear()
            redraw = False
            for document in list(self.documents.values()):
                with _logged():
                    redraw |= await self._publish_marks(document)
            if redraw:
                self._ask_for_redraw()
            for uri in list(self.documents):  # So that a hover need not wait for its blame.
                if not self._marks_are_old.is_set():
                    with _logged():
                        await self.with_blame(uri, lambda _, marks: marks.review.origins)

    async def _publish_marks(self, document: Document) -> bool:
        """Returns whether the hunks have changed, and not merely moved."""
        uri = document.buffer.uri
        marks, old = await self.marks(uri), document.published
        marks = marks if marks and marks.hunks else None
        if marks is old or self.documents.get(uri) is not document:
            return False
        document.published = marks
        self._send_diagnostics(uri, marks)
        return not (marks and old and marks.review is old.review)

    async def _announce(self) -> None:
        while await self._views_are_old.wait():
            self._views_are_old.clear()
            self._server.protocol.notify("turnd/changed")
            await asyncio.sleep(_VIEW_PAUSE_SECONDS)
            await self.views.call(lambda: None)  # The views must not be asked for faster than they are made.

    def _send_diagnostics(self, uri: str, marks: FileMarks | None) -> None:
        # The extension draws its own marks, and agents read VS Code's diagnostics as problems to fix.
        if not self.dialogs.extension:
            found = features.diagnostics(marks, self._server.workspace.position_codec) if marks else []
            self._server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri=uri, diagnostics=found)
            )

    def _ask_for_redraw(self) -> None:
        able = self._server.client_capabilities.workspace
        if able and able.code_lens and able.code_lens.refresh_support:
            self._server.workspace_code_lens_refresh(None)
        if able and able.inlay_hint and able.inlay_hint.refresh_support:
            self._server.workspace_inlay_hint_refresh(None)
