"""Codex's hooks. They run in a server that several runs of Codex share, so they get the first run's
environment."""

import json
import os
from contextlib import suppress

from turnd.agents.events import (
    HookEvent,
    PromptSubmitted,
    SessionEnded,
    SessionStarted,
    SubagentSeen,
    ToolCall,
    ToolKind,
)
from turnd.agents.hooks import tools
from turnd.agents.hooks.adapter import Adapter, remember
from turnd.agents.hooks.fields import Fields
from turnd.agents.hooks.growing_file import GrowingFile, first_record
from turnd.agents.hooks.patch import patch_edits, shell_patch_edits
from turnd.model import Outcome

_NAMESPACE = "collaboration"  # Joined to the names of the tools that manage subagents.
_SHELLS = frozenset({"Bash", "exec_command", "local_shell", "shell", "shell_command"})
_HARMLESS = frozenset({
    "close_agent", "grep_files", "list_dir", "list_mcp_resource_templates", "list_mcp_resources",
    "read_file", "read_mcp_resource", "request_permissions", "request_user_input", "resume_agent",
    "send_input", "spawn_agent", "tool_search", "update_plan", "view_image", "wait_agent", "web_search",
})  # fmt: skip


class CodexAdapter(Adapter):
    trusts_token = False

    def __init__(self) -> None:
        super().__init__()
        self._turn_id = ""
        self._index = GrowingFile()
        self._spawned: dict[str, str] = {}  # The tasks of spawn calls whose subagent has not yet started.
        self._tasks: dict[str, str] = {}

    def read(self, payload: object) -> list[HookEvent]:
        fields = Fields(payload)
        events = self._translate(fields)
        if fields.text("hook_event_name") == "SessionEnd":
            return self._thread_name(fields) + events
        return events + self._thread_name(fields)

    def _translate(self, fields: Fields) -> list[HookEvent]:
        event, subagent = fields.text("hook_event_name"), fields.text("agent_id")
        match event:
            case "PreToolUse":
                return self._before_tool(fields)
            case "PermissionRequest":
                return self._dialog_about(_call(fields), subagent or None)
            case "PostToolUse":
                return self._after_tool(fields)
            case "SubagentStart":
                return self._subagent_started(subagent, self._task_of(fields), fields.text("agent_type"))
            case "SubagentStop" | "Stop" | "Interrupt" if subagent:
                return self._subagent_ended(subagent)
        return [] if subagent else self._translate_own(event, fields)

    def _translate_own(self, event: str, fields: Fields) -> list[HookEvent]:
        match event:
            case "SessionStart" if fields.text("source") != "compact":
                return [SessionStarted()]
            case "UserPromptSubmit":
                running, self._turn_id = self._turn_id, fields.text("turn_id")
                if running and running == self._turn_id:
                    return [PromptSubmitted(fields.text("prompt"), steers=True)]
                return self._begin(fields.text("prompt"), Outcome.ERROR)
            case "Stop":
                return self._stop(Outcome.COMPLETED)
            case "Interrupt":
                return self._stop(self._cut_short())
            case "SessionEnd":
                self.stopped()
                return [SessionEnded()]
        return []

    def _before_tool(self, fields: Fields) -> list[HookEvent]:
        call, subagent = _call(fields), fields.text("agent_id")
        if not subagent:
            self._turn_id = fields.text("turn_id")
        if _spawns(call):
            remember(self._spawned, call.key, _task_given(fields["tool_input"]))
        return self._tool_started(call, subagent or None, fields.text("agent_type"))

    def _after_tool(self, fields: Fields) -> list[HookEvent]:
        call = _call(fields)
        events = self._tool_ended(call, fields.text("agent_id") or None)
        if _spawns(call) and (key := _response(fields).text("agent_id")):
            task = _task_given(fields["tool_input"])
            self._spawned.pop(call.key, None)
            remember(self._tasks, key, task)
            events.insert(0, SubagentSeen(key, task or None, starting=False))
        return events

    def _task_of(self, fields: Fields) -> str:
        """A subagent's transcript opens with its task. Failing that, they start in the order spawned."""
        key = fields.text("agent_id")
        if key not in self._tasks:
            place = first_record(fields.text("transcript_path"))["payload"].text("agent_path")
            task = _spaced(place.rpartition("/")[2]) or next(iter(self._spawned.values()), "")
            self._spawned.pop(next((call for call, t in self._spawned.items() if t == task), ""), None)
            remember(self._tasks, key, task)
        return self._tasks[key]

    def _thread_name(self, fields: Fields) -> list[HookEvent]:
        home, found, _ = fields.text("transcript_path").rpartition("/sessions/")
        if not (found and (thread := fields.text("session_id"))):
            return []
        records = self._index.new_records(os.path.join(home, "session_index.jsonl"), [thread])
        return self._named(records[-1].text("thread_name")) if records else []


def _spawns(call: ToolCall) -> bool:
    return call.name.removeprefix(_NAMESPACE) == "spawn_agent"


def _spaced(task_name: str) -> str:
    return task_name.replace("_", " ")


def _task_given(arguments: Fields) -> str:
    return _spaced(arguments.text("task_name")) or tools.first_line(arguments.text("message"))


def _response(fields: Fields) -> Fields:
    with suppress(ValueError, RecursionError):
        return Fields(json.loads(fields.text("tool_response")))
    return fields["tool_response"]


def _call(fields: Fields) -> ToolCall:
    name, arguments, cwd = fields.text("tool_name"), fields["tool_input"], fields.text("cwd")
    key = fields.text("tool_use_id") or name
    command = arguments.maybe("command")
    if fields.flag("tool_target_is_remote"):
        return tools.other_call(key, name, harmless=True)
    if name == "apply_patch":
        return tools.edit_call(key, name, patch_edits(command or "", cwd))
    if name in _SHELLS:
        edits = shell_patch_edits(command or "", tools.absolute(arguments.text("workdir"), cwd) or cwd)
        return (
            tools.edit_call(key, name, edits) if edits else ToolCall(key, name, ToolKind.SHELL, (), command)
        )
    return tools.other_call(key, name, name in _HARMLESS or name.startswith(_NAMESPACE))
