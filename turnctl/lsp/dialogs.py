"""Telling and asking the user, with whatever this editor has for it."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from turnd.api import TurndError

_CANCEL = "Cancel"
_DRAFT_POLL_SECONDS = 0.2


class Dialogs:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self.extension = False  # The editor is VS Code, with turnd's extension.
        self._drafts: set[asyncio.Task[None]] = set()

    def tell(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self._server.window_show_message(types.ShowMessageParams(type=kind, message=text))

    def complain(self, error: TurndError) -> None:
        self.tell(". ".join(filter(None, [error.message, error.hint])), types.MessageType.Error)

    async def ask(self, question: str, *choices: str) -> str | None:
        """One of the choices, or None."""
        actions = [types.MessageActionItem(title=title) for title in (*choices, _CANCEL)]
        params = types.ShowMessageRequestParams(
            type=types.MessageType.Warning, message=question, actions=actions
        )
        try:
            answer = await self._server.window_show_message_request_async(params)
        except JsonRpcException:  # Helix has no such dialog.
            self.tell(f"Nothing was written. {' '.join(question.split())}", types.MessageType.Warning)
            return None
        return answer.title if answer and answer.title in choices else None

    async def save(self, uris: Sequence[str]) -> bool:
        return bool(await self._server.protocol.send_request_async("turnd/save", {"uris": uris}))

    async def input(self, prompt: str, value: str = "") -> str | None:
        """Only the extension has an input box."""
        answer = await self._server.protocol.send_request_async(
            "turnd/input", {"prompt": prompt, "value": value}
        )
        return answer if isinstance(answer, str) else None

    def compose(self, name: str, text: str, on_save: Callable[[str], Awaitable[None]]) -> None:
        """Opens a file for the user to write in, and passes on each version that is saved."""
        self._drafts.add(asyncio.create_task(self._follow_draft(name, text, on_save)))

    async def _follow_draft(self, name: str, text: str, on_save: Callable[[str], Awaitable[None]]) -> None:
        with tempfile.TemporaryDirectory(prefix="turnd-") as folder:
            draft = Path(folder, name)
            draft.write_text(text, encoding="utf-8")
            await self._server.window_show_document_async(
                types.ShowDocumentParams(uri=draft.as_uri(), take_focus=True)
            )
            # The editor tells of a save only if it has attached this server to the draft.
            while True:
                await asyncio.sleep(_DRAFT_POLL_SECONDS)
                try:
                    saved = draft.read_text(encoding="utf-8-sig", errors="replace")
                except FileNotFoundError:  # Vim moves a file aside while it saves.
                    continue
                if saved != text:
                    await on_save(text := saved)
