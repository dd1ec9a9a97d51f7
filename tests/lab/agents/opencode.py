"""OpenCode, speaking the OpenAI Chat Completions API."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from tests.lab.agent import PLACEHOLDER_KEY, Agent
from tests.lab.isolation import HOME, REPO
from tests.lab.model import words
from tests.lab.script import Action, Edit, Reply, Shell, Subagent, Tool, Write

# OpenCode has plugins in place of hook commands. This one hands each call to the command.
PLUGIN = """import { spawnSync } from "node:child_process"
const log = (payload) => void spawnSync(%s, { input: JSON.stringify(payload) })
const hooks = ["chat.message", "permission.ask", "tool.execute.before", "tool.execute.after"]
const events =
  /^(session\\.(created|status|idle|error|compacted)|permission\\..*|question\\..*|file\\.edited)$/
export const LogHooks = async () => ({
  ...Object.fromEntries(hooks.map((hook) => [hook, async (input, output) => log({ hook, input, output })])),
  event: async ({ event }) => events.test(event.type) && log(event),
})
"""


def launch(url: str, ask: bool, hook: Path | None) -> tuple[list[str], dict[str, str]]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "name": "Lab",
        "models": {"scripted": {"name": "Scripted"}},
        "options": {"baseURL": f"{url}/v1", "apiKey": PLACEHOLDER_KEY},
    }
    config = {
        "model": "lab/scripted",
        "provider": {"lab": provider},
        "enabled_providers": ["lab"],
        "autoupdate": False,
        "permission": {"edit": "ask", "bash": "ask"} if ask else {},
    }
    home = HOME / ".config/opencode"
    (home / "plugins").mkdir(parents=True, exist_ok=True)
    (home / "opencode.json").write_text(json.dumps(config))
    if hook:
        (home / "plugins/log-hooks.js").write_text(PLUGIN % json.dumps(str(hook)))
    # With any plugin, OpenCode draws nothing until an `npm install` has ended: make that fail at once.
    return ["opencode"], {
        "npm_config_offline": "true",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "1",
    }


def user_texts(body: dict) -> list[str]:
    if not body.get("tools"):
        return []
    texts = []
    for entry in body["messages"]:
        if entry["role"] == "user":
            content = entry["content"]
            texts += [content] if isinstance(content, str) else [b.get("text", "") for b in content]
    return texts


def call(action: Action) -> tuple[str, dict]:
    match action:
        case Tool(name, arguments):
            return name, arguments
        case Write(path, text):
            return "write", {"filePath": str(REPO / path), "content": text}
        case Edit(path, old, new):
            return "edit", {"filePath": str(REPO / path), "oldString": old, "newString": new}
        case Shell(command):
            return "bash", {"command": command, "description": "Run a command"}
        case Subagent(description, prompt, _, background):
            return "task", {
                "description": description,
                "prompt": prompt,
                "subagent_type": "general",
                **({"background": True} if background else {}),
            }


def stream(reply: Reply, body: dict) -> Iterator[str]:
    header = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "model": body["model"]}

    def chunk(delta: dict, finish: str | None = None, **more) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**header, 'choices': [choice], **more})}\n\n"

    yield chunk({"role": "assistant"})
    for piece in words(reply.text):
        yield chunk({"content": piece})
    for index, (name, arguments) in enumerate(map(call, reply.actions)):
        function = {"name": name, "arguments": json.dumps(arguments)}
        yield chunk(
            {
                "tool_calls": [
                    {
                        "index": index,
                        "id": f"call_{uuid.uuid4().hex[:24]}",
                        "type": "function",
                        "function": function,
                    }
                ]
            }
        )
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    yield chunk({}, "tool_calls" if reply.actions else "stop", usage=usage)
    yield "data: [DONE]\n\n"


AGENT = Agent(
    ready=r"Ask anything",
    dialog=r"Permission required",
    launch=launch,
    user_texts=user_texts,
    stream=stream,
    transcripts=[".local/share/opencode/opencode.db*"],
    keys={"interrupt": ["Escape", "Escape"]},
)
