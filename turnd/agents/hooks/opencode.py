"""OpenCode's hooks (`{hook, input, output}`) and events (`{type, properties}`), as our plugin passes them on.

The plugin adds `root`, the top-level session, and `cwd`. Any other session is a subagent.
"""

import re
from typing import Any

from turnd.agents.events import (
    DialogAnswered,
    HookEvent,
    PromptSubmitted,
    SessionEnded,
    SessionStarted,
    ToolCall,
    ToolKind,
)
from turnd.agents.hooks import tools
from turnd.agents.hooks.adapter import Adapter, Origin, origin_of, remember
from turnd.agents.hooks.fields import Fields
from turnd.agents.hooks.patch import patch_edits
from turnd.model import Outcome

_HARMLESS = frozenset({
    "batch", "codesearch", "glob", "grep", "invalid", "list", "lsp", "plan_enter", "plan_exit", "question",
    "read", "skill", "task", "task_status", "todoread", "todowrite", "webfetch", "websearch",
})  # fmt: skip
_PLACEHOLDER_TITLE = re.compile(r"New session - \d{4}-")
_SUBAGENT_TITLE = re.compile(r"(.*) \(@(\S+) subagent\)")


class OpenCodeAdapter(Adapter):
    def __init__(self) -> None:
        super().__init__()
        self._root = ""  # One run can switch between top-level sessions; this one had the last prompt.
        self._outcome = Outcome.COMPLETED
        self._requests: dict[str, str] = {}  # The call that each open dialog is about.

    @staticmethod
    def origin(payload: object) -> Origin | None:
        fields = Fields(payload)
        return origin_of(fields.text("root"), fields.text("cwd"))

    def read(self, payload: object) -> list[HookEvent]:
        fields = Fields(payload)
        subagent, details = _subagent(fields), fields["properties"]
        match fields.text("hook") or fields.text("type"):
            case "chat.message":
                return self._message(fields, subagent)
            case "tool.execute.before":
                if not subagent:
                    self._outcome = Outcome.COMPLETED  # It goes on, whatever went wrong before.
                return self._tool_started(_call(fields, fields["output"]["args"]), subagent)
            case "tool.execute.after" | "tool.execute.failed" as hook:
                failed = hook == "tool.execute.failed"
                return self._tool_ended(_call(fields, fields["input"]["args"]), subagent, failed)
            case "permission.asked":
                return self._permission_asked(details)
            case "permission.replied":
                return self._permission_replied(details, subagent)
            case event if subagent:
                return self._subagent_event(event, details, subagent)
            case event:
                return self._session_event(event, details, fields.text("root"))

    def takes_note(self, payload: object) -> bool:
        fields = Fields(payload)
        return fields.text("hook") == "chat.message" and not _subagent(fields) and _typed(fields) is not None

    def reply(self, payload: object, note: str | None) -> dict[str, Any]:
        return {"note": note} if note and self.takes_note(payload) else {}

    def _message(self, fields: Fields, subagent: str | None) -> list[HookEvent]:
        if subagent:  # A subagent that had finished may be given more to do.
            known = subagent in self._subagents
            return [] if known else self._subagent_started(subagent, "", fields["input"].text("agent"))
        running, self._root = self._root, fields.text("root")
        self._outcome = Outcome.COMPLETED
        prompt = _typed(fields)
        if prompt is None:
            return self._resume()
        if self._working and running in ("", self._root):
            return [PromptSubmitted(prompt, steers=True)]
        return self._begin(prompt, Outcome.INTERRUPTED)

    def _permission_asked(self, request: Fields) -> list[HookEvent]:
        key, details = request["tool"].text("callID"), request["metadata"]
        remember(self._requests, request.text("id"), key)
        parts = [request.text("permission"), details.text("command") or details.text("filepath")]
        return self._dialog(key or None, ": ".join(filter(None, parts)))

    def _permission_replied(self, answer: Fields, subagent: str | None) -> list[HookEvent]:
        approved = answer.text("reply") in ("once", "always")
        if not approved and not subagent:
            self._outcome = Outcome.DENIED
        return [DialogAnswered(self._requests.pop(answer.text("requestID"), "") or None, approved)]

    def _subagent_event(self, event: str, details: Fields, subagent: str) -> list[HookEvent]:
        if event == "session.created":
            title = details["info"].text("title")
            named = _SUBAGENT_TITLE.fullmatch(title)
            task, kind = named.groups() if named else (title, details["info"].text("agent"))
            return self._subagent_started(subagent, task, kind)
        return self._subagent_ended(subagent) if event == "session.idle" else []

    def _session_event(self, event: str, details: Fields, root: str) -> list[HookEvent]:
        current = self._root in ("", root)
        match event:
            case "session.created" | "session.updated":
                title = details["info"].text("title")
                named = [] if _PLACEHOLDER_TITLE.match(title) or not current else self._named(title)
                return [SessionStarted(), *named] if event == "session.created" else named
            case "session.error" if current:
                aborted = details["error"].text("name") == "MessageAbortedError"
                self._outcome = Outcome.INTERRUPTED if aborted else Outcome.ERROR
            case "session.compacted" if current:  # It has recovered from a context that overflowed.
                self._outcome = Outcome.COMPLETED
            case "session.idle" if current and self._working is not False:  # It may fire twice.
                return self._stop(self._outcome)
            case "session.deleted" if current:
                return [SessionEnded()]
        return []


def _subagent(fields: Fields) -> str | None:
    details = fields["properties"]
    session = fields["input"].text("sessionID") or details.text("sessionID") or details["info"].text("id")
    return session if session and session != fields.text("root") else None


def _typed(fields: Fields) -> str | None:
    """The user's words in a message, or None if OpenCode wrote all of it."""
    parts = [part for part in fields["output"].each("parts") if not part.flag("synthetic")]
    texts = [part.text("text") or part.text("prompt") for part in parts]
    return "\n".join(filter(None, texts)) if parts else None


def _call(fields: Fields, arguments: Fields) -> ToolCall:
    name, cwd = fields["input"].text("tool"), fields.text("cwd")
    key = fields["input"].text("callID") or name
    path = tools.absolute(arguments.text("filePath"), cwd)
    match name:
        case "edit" | "multiedit":
            steps = arguments.each("edits") if name == "multiedit" else [arguments]
            wanted = [tools.replacement(step, "oldString", "newString", "replaceAll") for step in steps]
            return tools.edit_call(key, name, tools.replacing(path, wanted))
        case "write":
            return tools.edit_call(key, name, tools.writing(path, arguments.maybe("content")))
        case "patch" | "apply_patch":
            return tools.edit_call(key, name, patch_edits(arguments.text("patchText"), cwd))
        case "bash" | "shell":
            return ToolCall(
                key, name, ToolKind.SHELL, (), arguments.maybe("command"), arguments.flag("background")
            )
    return tools.other_call(key, name, name in _HARMLESS)
