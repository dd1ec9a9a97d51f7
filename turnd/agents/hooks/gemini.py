"""Gemini CLI's hooks, which carry no id of a call or of a subagent.

A call's start and end are matched by its arguments. While exactly one subagent is at work, calls are credited
to it. With more, they cannot be told apart and are credited to the session.
"""

import os
from dataclasses import replace

from turnd.agents.events import HookEvent, PromptDisowned, SessionEnded, SessionStarted, ToolCall, ToolKind
from turnd.agents.hooks import tools
from turnd.agents.hooks.adapter import Adapter, closest
from turnd.agents.hooks.fields import Fields
from turnd.model import Outcome

_DELEGATING = frozenset({"delegate_to_agent", "invoke_agent"})
_HARMLESS = _DELEGATING | {
    "activate_skill", "ask_user", "complete_task", "enter_plan_mode", "exit_plan_mode", "get_internal_docs",
    "glob", "google_web_search", "grep_search", "list_directory", "list_mcp_resources", "read_file",
    "read_many_files", "read_mcp_resource", "search_file_content", "update_topic", "web_fetch", "write_todos",
}  # fmt: skip
_NO_RESPONSE = "[no response text]"


class GeminiAdapter(Adapter):
    prompt_event = "BeforeAgent"

    def __init__(self) -> None:
        super().__init__()
        self._nothing_done = False  # A prompt was seen, and no tool since.
        self._ended = False
        self._submitted = self._answered = ""  # The prompts of the last BeforeAgent and AfterAgent.

    def read(self, payload: object) -> list[HookEvent]:
        fields = Fields(payload)
        match fields.text("hook_event_name"):
            case "SessionStart":
                self._ended = False
                return [SessionStarted()]
            case "BeforeAgent":
                self._nothing_done, self._submitted = True, fields.text("prompt")
                return self._end_subagents() + self._begin(fields.text("prompt"), self._cut_short())
            case "BeforeTool":
                self._nothing_done = False
                return self._before_tool(_call(fields), fields["tool_input"])
            case "Notification" if fields.text("notification_type") == "ToolPermission":
                return self._permission(fields)
            case "AfterTool":
                return self._after_tool(_call(fields), fields["tool_response"])
            case "AfterAgent":
                return self._after_agent(fields)
            case "SessionEnd" if not self._ended:  # It fires three times.
                self._ended = True
                self.stopped()
                return [SessionEnded()]
        return []

    def stopped(self) -> None:
        self._calls.clear()  # No subagent outlasts its turn.
        super().stopped()

    def _after_agent(self, fields: Fields) -> list[HookEvent]:
        """When a hook sends the agent back to work, its reason arrives as a prompt.

        The end event still names the user's prompt.
        """
        earlier, self._answered = self._answered, fields.text("prompt")
        sent_back = earlier and earlier == self._answered and self._submitted not in earlier
        events: list[HookEvent] = [PromptDisowned()] if sent_back else []
        refused = self._nothing_done and fields.text("prompt_response") == _NO_RESPONSE
        return events + self._end_subagents() + self._stop(Outcome.ERROR if refused else Outcome.COMPLETED)

    def _end_subagents(self) -> list[HookEvent]:
        return [event for key in list(self._subagents) for event in self._subagent_ended(key)]

    def _before_tool(self, call: ToolCall, arguments: Fields) -> list[HookEvent]:
        if call.name not in _DELEGATING:
            at_work = [key for key in self._subagents if key in self._calls]
            return self._tool_started(call, at_work[0] if len(at_work) == 1 else None)
        task = tools.first_line(arguments.text("prompt"))
        return self._tool_started(call, None) + self._subagent_started(
            call.key, task, arguments.text("agent_name")
        )

    def _after_tool(self, call: ToolCall, response: Fields) -> list[HookEvent]:
        key, failed = closest(call, list(self._calls.values())), bool(response.raw.get("error"))
        shown = response["returnDisplay"]
        call = tools.having_found(call, None if shown.flag("isNewFile") else shown.maybe("originalContent"))
        if key is None:
            return self._tool_ended(call, None, failed)
        ended = self._subagent_ended(key) if key in self._subagents else []
        return ended + self._tool_ended(replace(call, key=key), self._calls[key].subagent, failed)

    def _permission(self, fields: Fields) -> list[HookEvent]:
        details = fields["details"]
        path, command = details.text("filePath"), details.text("command")
        unasked = [call for call, _, _ in self._calls.values() if call.key not in self._asked]
        if path:
            meant = [call for call in unasked if any(edit.path == path for edit in call.edits)]
        else:
            shells = [call for call in unasked if call.kind is ToolKind.SHELL]
            meant = [call for call in shells if (call.command or "")[:200] == command[:200]]
        text = f"{details.text('title')}: {command}" if command else details.text("title")
        return self._dialog(meant[0].key if meant else None, text or fields.text("message"))


def _call(fields: Fields) -> ToolCall:
    name, arguments = fields.text("tool_name"), fields["tool_input"]
    key = os.urandom(8).hex()  # Also a subagent's key, so it must not recur after a restart.
    path = tools.absolute(arguments.text("file_path"), fields.text("cwd"))
    if name == "replace":
        wanted = tools.replacement(arguments, "old_string", "new_string", "allow_multiple")
        return tools.edit_call(key, name, tools.replacing(path, [wanted]))
    if name == "write_file":
        return tools.edit_call(key, name, tools.writing(path, arguments.maybe("content")))
    if name == "run_shell_command":
        return ToolCall(
            key, name, ToolKind.SHELL, (), arguments.maybe("command"), arguments.flag("is_background")
        )
    if name in _DELEGATING:  # The instructions tell two such calls apart.
        return ToolCall(key, name, ToolKind.HARMLESS, command=arguments.maybe("prompt"))
    return tools.other_call(key, name, name in _HARMLESS or name.startswith("tracker_"))
