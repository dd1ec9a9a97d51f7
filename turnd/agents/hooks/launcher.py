"""What an agent is told to run: a script at a fixed place, which starts the hook client.

Only the script names the Python and the folders in use. So agents' settings stay right across upgrades,
and Codex, which has its user review every changed command, asks once.
"""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from turnd.atomic_write import write_whole
from turnd.locations import Locations, make_private_folder
from turnd.service.environment import location_variables, own_python

Scope = Literal["per-run", "lasting"]

LAUNCHER_NAME = "turnd-hook"
SOURCES = Path(__file__).parent
EVENTS = {
    "claude": (
        "SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse",
        "PostToolUseFailure", "PermissionDenied", "SubagentStart", "SubagentStop", "Stop", "StopFailure",
        "SessionEnd",
    ),
    "codex": (
        "SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse",
        "SubagentStart", "SubagentStop", "Stop", "Interrupt", "SessionEnd",
    ),
    "gemini": (
        "SessionStart", "BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd",
    ),
}  # fmt: skip
LATER_EVENTS = {"PermissionDenied"}  # Hooks that turnd 0.1 installed lack these.
_TIMEOUT_SECONDS = 3  # The agent's own limit, in case the client cannot even start.


def hooks_folder(locations: Locations) -> Path:
    return locations.data / "hooks"


def launcher_path(locations: Locations) -> Path:
    return hooks_folder(locations) / LAUNCHER_NAME


def launcher_files(locations: Locations) -> dict[Path, bytes]:
    client = hooks_folder(locations) / "client.py"
    start = shlex.join([own_python(), "-I", "-S", str(client), str(locations.data)])
    settings = shlex.join(f"{name}={value}" for name, value in location_variables(locations).items())
    return {
        client: (SOURCES / "client.py").read_bytes(),
        launcher_path(locations): os.fsencode(f'exec {start} "$1" "$2" {settings}\n'),
    }


def write_private(files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        make_private_folder(path.parent)
        write_whole(path, content, 0o700 if content.startswith(b"#!") else 0o600)


def refresh_launcher(locations: Locations) -> None:
    """Points hooks that have been set up at this copy of turnd."""
    if launcher_path(locations).exists():
        write_private(launcher_files(locations))


def hook_group(agent: str, scope: Scope, locations: Locations) -> dict[str, Any]:
    """One entry for an event's list of hooks, in the shape that Claude Code, Codex and Gemini CLI share."""
    # Agents expand $NAME in a command before any shell sees its quotes.
    launcher = shlex.quote(str(launcher_path(locations))).replace("$", "$''")
    # Status 2 would block the agent's tool call, and a missing script or Python can give just that.
    handler = {"type": "command", "command": f"/bin/sh {launcher} {agent} {scope} 2>/dev/null || true"}
    if agent == "gemini":
        return {"hooks": [{"name": "turnd", **handler, "timeout": _TIMEOUT_SECONDS * 1000}]}
    return {"hooks": [{**handler, "timeout": _TIMEOUT_SECONDS}]}


def opencode_plugin(scope: Scope, locations: Locations) -> bytes:
    command = json.dumps(["/bin/sh", str(launcher_path(locations)), "opencode", scope])
    return f"const COMMAND = {command}\n".encode() + (SOURCES / "plugins/opencode.js").read_bytes()
