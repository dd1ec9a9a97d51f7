"""Gemini CLI, speaking the Gemini API."""

import json
from collections.abc import Iterator
from pathlib import Path

from tests.lab.agent import PLACEHOLDER_KEY, Agent
from tests.lab.isolation import HOME, REPO
from tests.lab.model import words
from tests.lab.script import Action, Edit, Reply, Shell, Subagent, Tool, Write

HOOKS = [
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "Notification",
    "AfterTool",
    "AfterAgent",
    "PreCompress",
    "SessionEnd",
]


def launch(url: str, ask: bool, hook: Path | None) -> tuple[list[str], dict[str, str]]:
    settings: dict = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    if hook:
        settings["hooks"] = {e: [{"hooks": [{"type": "command", "command": str(hook)}]}] for e in HOOKS}
    config = HOME / ".gemini"
    config.mkdir(exist_ok=True)
    (config / "settings.json").write_text(json.dumps(settings))
    (config / "trustedFolders.json").write_text(json.dumps({str(REPO): "TRUST_FOLDER"}))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": PLACEHOLDER_KEY}
    return ["gemini", "--approval-mode", "default" if ask else "yolo"], env


def aside(path: str, body: dict) -> dict | None:
    if ":countTokens" in path:
        return {"totalTokens": 100}
    if ":generateContent" in path:  # the model router's question, or a session summary
        verdict = {"complexity_reasoning": "Small.", "complexity_score": 10}
        return response({"text": json.dumps(verdict)}, finishReason="STOP")
    return None


def user_texts(body: dict) -> list[str]:
    return [
        part.get("text", "")
        for entry in body["contents"]
        if entry["role"] == "user"
        for part in entry["parts"]
    ]


def call(action: Action) -> tuple[str, dict]:
    match action:
        case Tool(name, arguments):
            return name, arguments
        case Write(path, text):
            return "write_file", {"file_path": path, "content": text}
        case Edit(path, old, new):
            return "replace", {
                "file_path": path,
                "instruction": "Change these lines.",
                "old_string": old,
                "new_string": new,
            }
        case Shell(command):
            return "run_shell_command", {"command": command, "description": "Run a command"}
        case Subagent(_, prompt):
            return "invoke_agent", {"agent_name": "generalist", "prompt": prompt}


def response(*parts: dict, **ending) -> dict:
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **ending}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
    }


def stream(reply: Reply, body: dict) -> Iterator[str]:
    def event(*parts: dict, **ending) -> str:
        return f"data: {json.dumps(response(*parts, **ending))}\r\n\r\n"

    for piece in words(reply.text):
        yield event({"text": piece})
    calls = [call(action) for action in reply.actions]
    offered = [f["name"] for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])]
    if not calls and "complete_task" in offered:  # a subagent has to end with this call
        calls = [("complete_task", {"result": {"response": reply.text}})]
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    yield event(*parts or [{"text": ""}], finishReason="STOP")


AGENT = Agent(
    ready=r"Type your message",
    dialog=r"Apply this change\?|Allow execution of",
    launch=launch,
    user_texts=user_texts,
    stream=stream,
    transcripts=[".gemini/tmp/*/chats/**/*.json*", ".gemini/tmp/*/logs.json"],
    aside=aside,
    keys={"quit": ["/quit", "Enter"]},
    has_background_subagents=False,
)
