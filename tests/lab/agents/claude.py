"""Claude Code, speaking the Anthropic Messages API."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from tests.lab.agent import PLACEHOLDER_KEY, Agent
from tests.lab.isolation import HOME, REPO
from tests.lab.model import words
from tests.lab.script import Action, Edit, Reply, Shell, Subagent, Tool, Write

HOOKS = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionDenied",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "PreCompact",
    "SessionEnd",
]


def launch(url: str, ask: bool, hook: Path | None) -> tuple[list[str], dict[str, str]]:
    state = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [PLACEHOLDER_KEY[-20:]], "rejected": []},
        "projects": {str(REPO): {"hasTrustDialogAccepted": True}},
    }
    (HOME / ".claude.json").write_text(json.dumps(state))
    settings: dict = {} if ask else {"permissions": {"allow": ["Bash"]}}
    if hook:
        settings["hooks"] = {e: [{"hooks": [{"type": "command", "command": str(hook)}]}] for e in HOOKS}
    (HOME / ".claude").mkdir(exist_ok=True)
    (HOME / ".claude/settings.json").write_text(json.dumps(settings))
    env = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return ["claude", "--permission-mode", "default" if ask else "acceptEdits"], env


def aside(path: str, body: dict) -> dict | None:
    if "count_tokens" in path:
        return {"input_tokens": 100}
    if not body.get("stream"):
        return message(body, [{"type": "text", "text": "Shop changes"}], "end_turn")
    return None


def user_texts(body: dict) -> list[str]:
    if not body.get("tools"):
        return []
    texts = []
    for entry in body["messages"]:
        content = entry["content"]
        if entry["role"] != "assistant":
            texts += [content] if isinstance(content, str) else [b.get("text", "") for b in content]
    return texts


def calls(action: Action) -> list[tuple[str, dict]]:
    match action:
        case Tool(name, arguments):
            return [(name, arguments)]
        case Write(path, text):
            return [("Write", {"file_path": str(REPO / path), "content": text})]
        case Edit(path, old, new):
            target = {"file_path": str(REPO / path)}
            return [("Read", target), ("Edit", {**target, "old_string": old, "new_string": new})]
        case Shell(command):
            return [("Bash", {"command": command, "description": "Run a command"})]
        case Subagent(description, prompt, _, background):
            return [
                (
                    "Agent",
                    {
                        "description": description,
                        "prompt": prompt,
                        "subagent_type": "general-purpose",
                        "run_in_background": background,
                    },
                )
            ]


def message(body: dict, content: list, stop: str | None) -> dict:
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def stream(reply: Reply, body: dict) -> Iterator[str]:
    def event(kind: str, **data) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

    yield event("message_start", message=message(body, [], None))
    prose = [(kind, text) for kind, text in (("thinking", reply.thinking), ("text", reply.text)) if text]
    for index, (kind, text) in enumerate(prose):
        yield event("content_block_start", index=index, content_block={"type": kind, kind: ""})
        for piece in words(text):
            yield event("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: piece})
        yield event("content_block_stop", index=index)
    tool_calls = [call for action in reply.actions for call in calls(action)]
    for index, (name, arguments) in enumerate(tool_calls, start=len(prose)):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": {}}
        yield event("content_block_start", index=index, content_block=block)
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    stop = "tool_use" if tool_calls else "end_turn"
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 20})
    yield event("message_stop")


AGENT = Agent(
    ready=r"❯",
    dialog=r"Do you want to ",
    launch=launch,
    user_texts=user_texts,
    stream=stream,
    transcripts=[".claude/projects/**/*.json*"],
    aside=aside,
)
