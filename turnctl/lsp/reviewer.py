"""What the server knows: the open buffers, their marks, and when a history has changed."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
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

# A look at a history costs a fraction of a millisecond. It is frequent only while changes are likely.
_BUSY_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.25
_BUSY_SECONDS = 5
_VIEW_PAUSE_SECONDS = 0.3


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
        self._tasks = [asyncio.create_task(job()) for job in (self._poll, self._publish, self._announce)]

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
        self._busy_until = float("inf") if project.timeline.open_turns() else time.monotonic() + _BUSY_SECONDS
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
                    document.marks = FileMarks(project, root, review, lines, old)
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
            await self.look()
            await asyncio.sleep(
                _BUSY_POLL_SECONDS if time.monotonic() < self._busy_until else _IDLE_POLL_SECONDS
            )

    async def _publish(self) -> None:
        while await self._marks_are_old.wait():
            self._marks_are_old.clear()
            redraw = False
            for uri, document in list(self.documents.items()):
                try:
                    marks, old = await self.marks(uri), document.published
                except Exception:  # One file must not stop the marks of the others.
                    log.exception("no marks for %s", uri)
                    continue
                marks = marks if marks and marks.hunks else None
                if marks is not old and self.documents.get(uri) is document:
                    document.published = marks
                    self._send_diagnostics(uri, marks)
                    redraw = redraw or not (marks and old and marks.review is old.review)
            if redraw:
                self._ask_for_redraw()
            for uri in list(self.documents):  # So that a hover need not wait for it.
                if not self._marks_are_old.is_set():
                    with suppress(Exception):
                        await self.with_blame(uri, lambda _, marks: marks.review.origins)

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
