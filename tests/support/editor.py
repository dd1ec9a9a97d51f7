"""An editor, as `turnctl lsp` sees one: pygls's client, with buffers that it can type in and save."""

import ast
import asyncio
from contextlib import asynccontextmanager

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tests.support.home import BIN


def plain(value):
    """pygls makes named tuples of what it has no types for."""
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    return list(map(plain, value)) if isinstance(value, list) else value


def span(first, last=None):
    return types.Range(types.Position(first, 0), types.Position(first if last is None else last, 0))


class Editor:
    def __init__(self, project):
        self.root = project.root
        self.client = LanguageClient("test", "1")
        self.diagnostics, self.texts = {}, {}
        self.messages, self.questions, self.shown = [], [], []
        self.answers = []  # For the coming questions. With none, the user cancels.
        self._news = asyncio.Event()
        for method, handler in {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda p: self.diagnostics.update(
                {p.uri: p.diagnostics}
            ),
            types.WINDOW_SHOW_MESSAGE: lambda p: self.messages.append(p.message),
            types.WINDOW_SHOW_MESSAGE_REQUEST: self._choose,
            types.WINDOW_SHOW_DOCUMENT: lambda p: self.shown.append(p.uri) or types.ShowDocumentResult(True),
            "turnd/input": lambda p: self.answers.pop(0),
            "turnd/changed": lambda p: None,
        }.items():
            self._handle(method, handler)

    def _handle(self, method, handler):
        @self.client.feature(method)
        def handle(params):
            self._news.set()
            return handler(params)

    def _choose(self, params):
        self.questions.append(params.message)
        wanted = self.answers.pop(0) if self.answers else "Cancel"
        return next(action for action in params.actions if action.title == wanted)

    async def until(self, condition):
        """Looks again whenever the server has said something."""
        async with asyncio.timeout(30):
            while not (value := condition()):
                self._news.clear()
                await self._news.wait()
        return value

    def uri(self, path):
        return (self.root / path).as_uri()

    def _document(self, path):
        return types.TextDocumentIdentifier(self.uri(path))

    def open(self, path, encoding="utf-8-sig"):
        self.texts[path] = (self.root / path).read_bytes().decode(encoding)
        item = types.TextDocumentItem(self.uri(path), "text", 0, self.texts[path])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, path, text):
        self.texts[path] = text
        document = types.VersionedTextDocumentIdentifier(version=1, uri=self.uri(path))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def reload(self, path):
        self.type(path, (self.root / path).read_bytes().decode())
        await self.hover(path, 0)  # The server has now seen it.

    async def save(self, path, late_text=None):
        """Returns once the server has dealt with it. `late_text` is an edit that is told after the write."""
        (self.root / path).write_bytes((late_text or self.texts[path]).encode())
        if late_text:
            self.type(path, late_text)
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self._document(path)))
        await self.command("clearComments")  # Commands wait for saves.

    def hints(self, path):
        """Each hint's first and last line."""
        return [(d.range.start.line, d.range.end.line) for d in self.diagnostics.get(self.uri(path), [])]

    async def expect_hints(self, path, wanted):
        try:
            await self.until(lambda: self.hints(path) == wanted)
        except TimeoutError:
            assert self.hints(path) == wanted

    async def hover(self, path, line):
        params = types.HoverParams(self._document(path), types.Position(line, 0))
        hover = await self.client.text_document_hover_async(params)
        return hover and hover.contents.value

    async def lenses(self, path):
        return await self.client.text_document_code_lens_async(types.CodeLensParams(self._document(path)))

    async def inlay_hints(self, path):
        params = types.InlayHintParams(self._document(path), span(0, 10_000))
        return await self.client.text_document_inlay_hint_async(params)

    async def actions(self, path, line, only=None, last=None):
        params = types.CodeActionParams(
            self._document(path), span(line, last), types.CodeActionContext([], only)
        )
        return await self.client.text_document_code_action_async(params)

    async def action(self, path, line, title):
        action = next(each for each in await self.actions(path, line) if each.title.startswith(title))
        # lsprotocol reads any action that has a command as a command, and makes a string of the real one.
        return types.Command(**ast.literal_eval(action.command))

    async def run(self, command):
        params = types.ExecuteCommandParams(command=command.command, arguments=command.arguments)
        return await self.client.workspace_execute_command_async(params)

    async def act(self, path, line, title):
        await self.run(await self.action(path, line, title))

    async def command(self, name, **target):
        target = {"root": str(self.root), **target}
        return await self.run(types.Command(title=name, command=f"turnctl.{name}", arguments=[target]))

    async def request(self, name, **params):
        return plain(await self.client.protocol.send_request_async(f"turnd/{name}", params))


@asynccontextmanager
async def editor_in(project, *others, encoding="utf-16", extension=False):
    editor = Editor(project)
    await editor.client.start_io(str(BIN / "turnctl"), "lsp", env=project.home.environment, cwd="/")
    folders = [types.WorkspaceFolder(each.root.as_uri(), each.root.name) for each in (project, *others)]
    able = types.ClientCapabilities(general=types.GeneralClientCapabilities(position_encodings=[encoding]))
    options = {"extension": extension}
    try:
        await editor.client.initialize_async(
            types.InitializeParams(able, workspace_folders=folders, initialization_options=options)
        )
        editor.client.initialized(types.InitializedParams())
        yield editor
    finally:
        await editor.client.shutdown_async(None)
        editor.client.exit(None)
        await editor.client.stop()
