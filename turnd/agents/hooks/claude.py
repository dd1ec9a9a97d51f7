"""Claude Code's hooks.

A prompt typed during a turn is announced at once, under that turn's `prompt_id`. Later it is folded into
the turn, run as the next one under a new id, or taken back, and no hook says which. The transcript does.
"""

import re

from turnd.agents.events import (
    BackgroundEnded,
    HookEvent,
    PromptSubmitted,
    SessionEnded,
    SessionStarted,
    SubagentSeen,
    ToolCall,
    ToolKind,
)
from turnd.agents.hooks import tools
from turnd.agents.hooks.adapter import MOST_REMEMBERED, Adapter, remember
from turnd.agents.hooks.fields import Fields
from turnd.agents.hooks.growing_file import GrowingFile
from turnd.model import Outcome

_WAKE_UP = "<task-notification>"
_CALL_OF_TASK = re.compile(r"<tool-use-id>([^<]+)</tool-use-id>")
_TASK_ENDED = re.compile(r"<status>(completed|failed|killed)</status>")
_PASTE_TAG = re.compile(r'<pasted_content id="\w+">\n?|\n?</pasted_content id="\w+">')
_DELEGATING = frozenset({"Agent", "Task"})
_HARMLESS = _DELEGATING | {
    "AgentOutputTool", "AskUserQuestion", "BashOutput", "CronCreate", "CronDelete", "CronList",
    "EnterPlanMode", "ExitPlanMode", "Glob", "Grep", "KillShell", "LS", "LSP", "ListMcpResourcesTool",
    "NotebookRead", "Read", "ReadMcpResourceTool", "ScheduleWakeup", "SendMessage", "Skill", "SlashCommand",
    "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoRead", "TodoWrite",
    "ToolSearch", "WebFetch", "WebSearch",
}  # fmt: skip
_TITLE_MARKERS = ('"custom-title"', '"ai-title"')
_QUEUE_MARKERS = ('"queued_command"', '"queue-operation"', '"promptId"')


class ClaudeAdapter(Adapter):
    def __init__(self) -> None:
        super().__init__()
        self._transcript = GrowingFile()
        self._prompt_id = ""
        self._held: list[str] = []
        self._chosen_name = False  # The user's name for the session outranks a generated one.
        self._delegations: dict[str, tuple[str, str]] = {}  # The task and type of each open Agent call.
        self._tasks: dict[str, str] = {}

    def read(self, payload: object) -> list[HookEvent]:
        fields = Fields(payload)
        event = fields.text("hook_event_name")
        if event == "SessionStart" and fields.text("source") != "compact":
            self._chosen_name = False
            return [SessionStarted(), *self._follow_transcript(fields)]
        events = self._follow_transcript(fields)
        if event in ("PreToolUse", "Stop", "StopFailure") and not fields.text("agent_id"):
            events += self._follow_prompt_id(fields.text("prompt_id"))
        return events + self._translate(event, fields)

    def takes_note(self, payload: object) -> bool:
        return super().takes_note(payload) and not _is_wake_up(Fields(payload).text("prompt"))

    def stopped(self) -> None:
        super().stopped()
        self._delegations.clear()

    def _translate(self, event: str, fields: Fields) -> list[HookEvent]:
        subagent = fields.text("agent_id")
        match event:
            case "UserPromptSubmit" if not subagent:
                return self._prompt(without_paste_tags(fields.text("prompt")), fields.text("prompt_id"))
            case "PreToolUse":
                return self._before_tool(fields)
            case "PermissionRequest":
                return self._dialog_about(_call(fields), subagent or None, _question(fields))
            case "PostToolUse" | "PostToolUseFailure" | "PermissionDenied":
                return self._after_tool(fields, event)
            case "SubagentStart":
                kind = fields.text("agent_type")
                return self._subagent_started(subagent, self._task_of(subagent, kind), kind)
            case "SubagentStop" | "Stop" | "StopFailure" if subagent:
                return self._subagent_ended(subagent)
            case "Stop" | "StopFailure":
                return self._stop(Outcome.COMPLETED if event == "Stop" else Outcome.ERROR)
            case "SessionEnd":
                self.stopped()
                self._held.clear()
                return [SessionEnded()]
        return []

    def _prompt(self, text: str, prompt_id: str) -> list[HookEvent]:
        queued = self._working and prompt_id and prompt_id == self._prompt_id
        self._prompt_id = prompt_id
        if _is_wake_up(text):
            return _ended_tasks(text, just_now=self._working is False) + self._resume()
        if queued:
            self._held = [*self._held, text][-MOST_REMEMBERED:]
            return []
        self._held.clear()  # An interrupt has put them back into the input box.
        return self._begin(text, self._cut_short())

    def _follow_prompt_id(self, prompt_id: str) -> list[HookEvent]:
        """Work under a new prompt id belongs to a queued prompt, even if the transcript does not say so."""
        is_new = prompt_id and prompt_id != self._prompt_id
        self._prompt_id = prompt_id or self._prompt_id
        return self._begin(self._held.pop(0), self._cut_short()) if is_new and self._held else []

    def _follow_transcript(self, fields: Fields) -> list[HookEvent]:
        path = fields.text("transcript_path")
        markers = _TITLE_MARKERS + (_QUEUE_MARKERS if self._held else ())
        events: list[HookEvent] = []
        name = ""
        for record in self._transcript.new_records(path, markers) if path else []:
            if record.text("customTitle"):
                name, self._chosen_name = record.text("customTitle"), True
            elif record.text("aiTitle") and not self._chosen_name:
                name = record.text("aiTitle")
            else:
                events += self._follow_queue(record)
        return events + self._named(name or ("" if self._name else fields.text("session_title")))

    def _follow_queue(self, record: Fields) -> list[HookEvent]:
        match record.text("type"):
            case "attachment" if text := self._release(_text_of(record["attachment"], "prompt")):
                return [PromptSubmitted(text, steers=True)]
            case "user" if text := self._release(_text_of(record["message"], "content")):
                if record.text("promptId") == self._prompt_id and self._working:
                    return [PromptSubmitted(text, steers=True)]  # Several were sent as one.
                self._prompt_id = record.text("promptId")
                return self._begin(text, self._cut_short())
            case "queue-operation" if record.text("operation").startswith("pop"):
                self._release(record.text("content"))
        return []

    def _release(self, text: str) -> str | None:
        held = next((held for held in self._held if held == without_paste_tags(text)), None)
        if held is not None:
            self._held.remove(held)
        return held

    def _before_tool(self, fields: Fields) -> list[HookEvent]:
        call, arguments = _call(fields), fields["tool_input"]
        if call.name in _DELEGATING:
            kind = arguments.text("subagent_type") or "general-purpose"
            remember(self._delegations, call.key, (arguments.text("description"), kind))
        return self._tool_started(call, fields.text("agent_id") or None, fields.text("agent_type"))

    def _after_tool(self, fields: Fields, event: str) -> list[HookEvent]:
        call, arguments = _call(fields), fields["tool_input"]
        self._delegations.pop(call.key, None)
        call = tools.having_found(call, fields["tool_response"].maybe("originalFile"))
        answers = fields["tool_response"]["answers"]
        events = self._tool_ended(
            call,
            fields.text("agent_id") or None,
            failed=event != "PostToolUse",
            seconds=fields.seconds("duration_ms"),
            refused=event == "PermissionDenied",
            reply="; ".join(answers.text(question) for question in answers.raw) or None,
        )
        if call.name in _DELEGATING and (key := fields["tool_response"].text("agentId")):
            task = arguments.text("description")
            remember(self._tasks, key, task)
            events.insert(0, SubagentSeen(key, task or None, starting=False))
        return events

    def _task_of(self, subagent: str, kind: str) -> str:
        """Only the end of an Agent call names its subagent, but one open call leaves no doubt."""
        if subagent in self._tasks:
            return self._tasks[subagent]
        tasks = [task for task, wanted in self._delegations.values() if wanted == kind]
        return tasks[0] if len(tasks) == 1 else ""


def without_paste_tags(prompt: str) -> str:
    """Claude Code sets a long paste off from the typed words, for the model's sake."""
    return _PASTE_TAG.sub("", prompt).strip()


def _is_wake_up(prompt: str) -> bool:
    return prompt.lstrip().startswith(_WAKE_UP)


def _ended_tasks(wake_up: str, just_now: bool) -> list[HookEvent]:
    notices = ((_CALL_OF_TASK.search(text), _TASK_ENDED.search(text)) for text in wake_up.split(_WAKE_UP))
    return [
        BackgroundEnded(call[1], just_now and end[1] != "killed") for call, end in notices if call and end
    ]


def _question(fields: Fields) -> str:
    if fields.text("tool_name") == "ExitPlanMode":
        return "Would you like to proceed with the plan?"
    return " ".join(question.text("question") for question in fields["tool_input"].each("questions"))


def _text_of(fields: Fields, name: str) -> str:
    return fields.text(name) or "".join(block.text("text") for block in fields.each(name))


def _call(fields: Fields) -> ToolCall:
    name, arguments, response = fields.text("tool_name"), fields["tool_input"], fields["tool_response"]
    key = fields.text("tool_use_id") or name
    path = tools.absolute(arguments.text("file_path") or arguments.text("notebook_path"), fields.text("cwd"))
    match name:
        case "Edit" | "MultiEdit" | "Write" if response.flag("userModified"):
            return tools.edit_call(key, name, tools.writing(path, None))
        case "Edit" | "MultiEdit":
            steps = arguments.each("edits") if name == "MultiEdit" else [arguments]
            wanted = [tools.replacement(step, "old_string", "new_string", "replace_all") for step in steps]
            return tools.edit_call(key, name, tools.replacing(path, wanted))
        case "Write" | "NotebookEdit":
            return tools.edit_call(key, name, tools.writing(path, arguments.maybe("content")))
        case "Bash" | "PowerShell" | "Monitor":
            moved = bool(response.text("backgroundTaskId"))  # By the user, or by its time limit.
            background = name == "Monitor" or arguments.flag("run_in_background") or moved
            return ToolCall(key, name, ToolKind.SHELL, (), arguments.maybe("command"), background)
    return tools.other_call(key, name, name in _HARMLESS)
