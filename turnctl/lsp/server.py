"""Routes each request of the protocol to its handler. docs/editors.md describes the `turnd/` requests."""

import gc
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from turnctl.lsp import features, source_control
from turnctl.lsp.actions import Actions
from turnctl.lsp.folders import real_path
from turnctl.lsp.reviewer import Reviewer
from turnctl.lsp.sidebar import Sidebar, row
from turnctl.lsp.targets import Json, Target
from turnd import __version__
from turnd.api import Project, TurndError
from turnd.api.diffs import Status

_Result = TypeVar("_Result")


def serve(environment: Mapping[str, str]) -> None:
    # Whole texts, since pygls applies an edit at the wrong line in a file that holds a form feed.
    server = LanguageServer("turnd", __version__, types.TextDocumentSyncKind.Full)
    reviewer = Reviewer(server, environment)
    for offer in (_follow_editor, _offer_features, _offer_commands, _offer_file_views, _offer_folder_views):
        offer(server, reviewer)
    gc.freeze()  # The protocol's many classes would lengthen every collection.
    gc.set_threshold(100_000)  # A weave is a great many small objects.
    server.start_io()


def _follow_editor(server: LanguageServer, reviewer: Reviewer) -> None:
    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options = params.initialization_options
        reviewer.dialogs.extension = isinstance(options, dict) and bool(options.get("extension"))
        reviewer.open_folders()

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        reviewer.start()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def folders_changed(_: types.DidChangeWorkspaceFoldersParams) -> None:
        reviewer.open_folders()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        reviewer.open(params.text_document.uri, params.text_document.text)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        reviewer.change(uri, server.workspace.get_text_document(uri).source)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        reviewer.save(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        reviewer.close(params.text_document.uri)


def _offer_features(server: LanguageServer, reviewer: Reviewer) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        uri, line, extension = params.text_document.uri, params.position.line, reviewer.dialogs.extension
        text = await reviewer.with_blame(uri, lambda p, marks: features.hover(p, marks, line, extension))
        return (
            types.Hover(contents=types.MarkupContent(kind=types.MarkupKind.Markdown, value=text))
            if text
            else None
        )

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        marks = await reviewer.marks(params.text_document.uri)
        return list(features.lenses(marks, reviewer.dialogs.extension)) if marks else []

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        marks, codec = await reviewer.marks(params.text_document.uri), server.workspace.position_codec
        return (
            features.inlay_hints(marks, params.range.start.line, params.range.end.line, codec)
            if marks
            else []
        )

    kinds = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        only, start, end = params.context.only, params.range.start, params.range.end
        # On a save, an editor asks for the whole file's actions of some kinds, and runs all that it gets.
        if only and (start != end or types.CodeActionKind.QuickFix not in only):
            return []
        marks = await reviewer.marks(params.text_document.uri)
        last = max(start.line, end.line - (end.character == 0))
        return features.code_actions(marks, start.line, last) if marks else []


def _offer_commands(server: LanguageServer, reviewer: Reviewer) -> None:
    actions = Actions(
        reviewer.writes, reviewer.dialogs, lambda: (d.buffer for d in reviewer.documents.values())
    )

    def offer(name: str) -> None:
        @server.command(f"turnctl.{name}")
        async def perform(target: Any) -> object:  # pygls needs a class here, which an alias is not.
            result = await actions.perform(name, Target.model_validate(target))
            await reviewer.look()
            return result

    for name in actions.by_name:
        offer(name)


def _offer_file_views(server: LanguageServer, reviewer: Reviewer) -> None:
    @server.feature("turnd/marks")
    async def marks(params: Any) -> Json:
        found = await reviewer.marks(params.uri)
        return found.to_json() if found else {"hunks": [], "kept": [], "target": None}

    @server.feature("turnd/blame")
    async def blame(params: Any) -> list[Json]:
        return await reviewer.with_blame(params.uri, lambda _, marks: marks.blame_runs()) or []

    async def hunk_lines(root: Path, file: Path) -> list[int]:
        uri = next((uri for uri, each in reviewer.documents.items() if each.buffer.file == file), "")
        if found := await reviewer.marks(uri):
            return sorted(mark.first for mark in found.hunks)
        review = await reviewer.views.run(root, lambda project: project.editing.file(file))
        return sorted(min(hunk.line, max(0, len(review.lines) - 1)) for hunk in review.hunks)

    @server.feature("turnd/nextHunk")
    async def next_hunk(params: Any) -> Json | None:
        """It goes round, from the last file to the first."""
        files: dict[Path, Path] = {}
        for root in reviewer.folders.opened:
            pending = await reviewer.views.run(root, lambda project: project.editing.pending_files())
            files |= {root / each.path: root for each in pending if each.status is not Status.DELETED}
        here, line = (real_path(params.start.uri), params.start.line) if params.start else (None, 0)
        order = sorted({*files, here or Path()}, reverse=params.backwards)
        at, step = order.index(here or Path()), -1 if params.backwards else 1
        for distance, file in enumerate([*order[at:], *order[: at + 1]]):
            lines = (await hunk_lines(files[file], file))[::step] if file in files else []
            if ahead := [each for each in lines if distance or (each - line) * step > 0]:
                return {"uri": reviewer.folders.uri(file), "line": ahead[0]}
        return None


async def _view(reviewer: Reviewer, where: Path | Target, job: Callable[[Project], _Result]) -> _Result:
    try:
        return await reviewer.views.run(where, job)
    except TurndError as error:
        message = ". ".join(filter(None, [error.message, error.hint]))
        raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed) from None


def _offer_folder_views(server: LanguageServer, reviewer: Reviewer) -> None:
    folders = reviewer.folders

    async def rows(name: str, parent: Target) -> list[Json]:
        try:
            return await _view(reviewer, parent, lambda project: Sidebar(project, folders, parent).rows(name))
        except JsonRpcException as error:
            return [row("error", error.message, parent, icon="error")]

    @server.feature("turnd/folders")
    async def overview(_: Any) -> list[Json]:
        found = []
        for root in folders.opened:
            with suppress(JsonRpcException):  # The sidebar says what is wrong with it.
                found.append(
                    await _view(reviewer, root, lambda project: source_control.overview(project, folders))
                )
        return found

    @server.feature("turnd/tree")
    async def tree(params: Any) -> list[Json]:
        if params.parent:
            return await rows(params.view, Target.model_validate(params.parent))
        if params.view == "fileHistory":
            file = real_path(params.uri or "")
            for root in (root for root in folders.opened if file and file.is_relative_to(root)):
                return await rows(params.view, Target(root=str(root), path=str(file)))
            return []
        found = {root: await rows(params.view, Target(root=str(root))) for root in folders.opened}
        if len(found) == 1:
            return found.popitem()[1]
        return [
            row("root", root.name, Target(root=str(root)), icon="root-folder", children=children)
            for root, children in found.items()
            if children
        ]

    @server.feature("turnd/compare")
    async def compare(params: Any) -> Json:
        target = Target.model_validate(params)
        return await _view(
            reviewer, target, lambda project: source_control.comparison(project, folders, target)
        )

    @server.feature("turnd/content")
    async def content(params: Any) -> str:
        target = Target.model_validate(params)
        return await _view(reviewer, target, lambda project: source_control.content(project, target))
