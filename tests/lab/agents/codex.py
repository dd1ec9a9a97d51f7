"""Codex CLI, speaking the OpenAI Responses API. Its default model calls tools from JavaScript."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

import tomlkit

from tests.lab.agent import Agent
from tests.lab.isolation import HOME, REPO
from tests.lab.model import words
from tests.lab.script import Action, Edit, Reply, Shell, Subagent, Tool, Write

HOOKS = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
    "PreCompact",
    "SessionEnd",
]
CONFIG = HOME / ".codex/config.toml"
HOOKS_FILE = HOME / ".codex/hooks.json"


def launch(url: str, ask: bool, hook: Path | None) -> tuple[list[str], dict[str, str]]:
    lines = [
        'model_provider = "lab"',
        "check_for_update_on_startup = false",
        f'model_providers.lab = {{name = "lab", base_url = "{url}/v1", wire_api = "responses"}}',
        f'projects."{REPO}".trust_level = "trusted"',
        'approval_policy = "on-request"',
        f'sandbox_mode = "{"read-only" if ask else "workspace-write"}"',
    ]
    lines += [logging_hook(event, hook) for event in HOOKS if hook]
    CONFIG.parent.mkdir(exist_ok=True)
    CONFIG.write_text("\n".join(lines) + "\n")
    return ["codex"], {}


def logging_hook(event: str, command: Path) -> str:
    handler = {"type": "command", "command": str(command), "timeout": 3}
    hook = f'hooks.{event} = [{{hooks = [{{type = "command", command = "{command}", timeout = 3}}]}}]'
    key, digest = reviewed(CONFIG, event, {}, handler, (0, 0))
    return f'{hook}\nhooks.state."{key}".trusted_hash = "{digest}"'


def reviewed(source: Path, event: str, group: dict, handler: dict, place: tuple[int, int]) -> tuple[str, str]:
    """The key and the hash that Codex stores once the user has reviewed a hook."""
    name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
    identity = {**group, "event_name": name, "hooks": [{"timeout": 600, "async": False, **handler}]}
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, separators=(",", ":")).encode())
    return f"{source}:{name}:{place[0]}:{place[1]}", f"sha256:{digest.hexdigest()}"


def review_hooks() -> None:
    """Leaves in the lab's home what a review of every installed hook would."""
    config = tomlkit.parse(CONFIG.read_text()).unwrap()
    sources = {CONFIG: dict(config.get("hooks", {}))}
    if HOOKS_FILE.exists():
        sources[HOOKS_FILE] = json.loads(HOOKS_FILE.read_text())["hooks"]
    state = config.setdefault("hooks", {}).setdefault("state", {})
    for source, events in sources.items():
        for event in events.keys() - {"state"}:
            for group_index, group in enumerate(events[event]):
                for index, handler in enumerate(group["hooks"]):
                    key, digest = reviewed(source, event, group, handler, (group_index, index))
                    state[key] = {"trusted_hash": digest}
    CONFIG.write_text(tomlkit.dumps(config))


def wants_title(body: dict) -> bool:
    return "format" in body.get("text", {})


def user_texts(body: dict) -> list[str]:
    if wants_title(body):
        return []
    asked = [item for item in body["input"] if item.get("role") == "user" or item["type"] == "agent_message"]
    return [
        part.get("text") or part.get("encrypted_content", "") for item in asked for part in item["content"]
    ]


def script(tool: str, argument: str | dict) -> dict:
    code = f"text(await tools.{tool}({json.dumps(argument, ensure_ascii=False)}));"
    return {"type": "custom_tool_call", "name": "exec", "input": code}


def patch(header: str, old: str, new: str) -> dict:
    lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
    return script("apply_patch", "\n".join(["*** Begin Patch", header, *lines, "*** End Patch"]))


def collaborate(tool: str, **arguments) -> dict:
    return {
        "type": "function_call",
        "namespace": "collaboration",
        "name": tool,
        "arguments": json.dumps(arguments),
    }


def call(action: Action) -> dict:
    match action:
        case Tool(name, arguments):
            return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
        case Write(path, text):
            return patch(f"*** Add File: {path}", "", text)
        case Edit(path, old, new):
            return patch(f"*** Update File: {path}\n@@", old, new)
        case Shell(command):
            arguments = {"cmd": command, "yield_time_ms": 30000}
            if "read-only" in CONFIG.read_text():  # a command gets a dialog only if the model asks for one
                arguments |= {
                    "sandbox_permissions": "require_escalated",
                    "justification": "May I change files?",
                }
            return script("exec_command", arguments)
        case Subagent(description, prompt):
            name = description.lower().replace(" ", "_")
            return collaborate("spawn_agent", task_name=name, message=prompt, fork_turns="none")


def stream(reply: Reply, body: dict) -> Iterator[str]:
    def event(kind: str, **data) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield event("response.created", response=response)
    if text := json.dumps({"title": reply.text}) if wants_title(body) else reply.text:
        item = {
            "type": "message",
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "content": [],
            "phase": "commentary" if reply.actions else "final_answer",
        }
        yield event("response.output_item.added", item=item)
        for piece in words(text):
            yield event("response.output_text.delta", item_id=item["id"], delta=piece)
        yield event(
            "response.output_item.done", item={**item, "content": [{"type": "output_text", "text": text}]}
        )
    # Every subagent runs in the background, unless its parent waits for it.
    waits = [collaborate("wait_agent") for a in reply.actions if isinstance(a, Subagent) and not a.background]
    for item in [*map(call, reply.actions), *waits]:
        yield event("response.output_item.done", item={**item, "call_id": f"call_{uuid.uuid4().hex[:24]}"})
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    yield event("response.completed", response={**response, "usage": usage})


AGENT = Agent(
    ready=r" · ~/",  # The footer: the composer is drawn seconds before it takes a prompt.
    dialog=r"Would you like to ",
    launch=launch,
    user_texts=user_texts,
    stream=stream,
    transcripts=[".codex/sessions/**/*.jsonl"],
    keys={"quit": ["/quit", "Enter"]},
    review_hooks=review_hooks,
)
