"""Hooks for one run of an agent, which change no file of the user's."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from turnd.agents.hooks import launcher
from turnd.agents.hooks.claude_policy import forbids_plugin_flag
from turnd.errors import TurndError
from turnd.locations import Locations
from turnd.service.environment import own_python

# Names the agent whose installed hooks are to keep quiet, since this run has its own.
HOOKED_VARIABLE = "TURND_HOOKED"

_OPENCODE_VARIABLE = "OPENCODE_CONFIG_CONTENT"
# Some of these are recognised only as the very first argument, and none runs a conversation here.
_CLAUDE_SUBCOMMANDS = frozenset({
    "accept-program", "agents", "attach", "auth", "auto-mode", "bridge", "config", "daemon", "doctor",
    "gateway", "import", "install", "kill", "logs", "mcp", "migrate-installer", "plugin", "plugins", "ps",
    "purge", "rc", "remote", "remote-control", "respawn", "rm", "setup-token", "stop", "sync", "ultrareview",
    "update", "upgrade",
})  # fmt: skip


def add_hooks(
    agent: str,
    command: Sequence[str],
    position: int | None,
    environment: Mapping[str, str],
    locations: Locations,
) -> tuple[list[str], dict[str, str]]:
    """The command and environment with our hooks added, or as they were where there is no safe way."""
    words, variables = list(command), dict(environment)
    variables.pop(HOOKED_VARIABLE, None)  # It was meant for a run around this one.
    arguments = words if position is None else words[position + 1 :]
    if agent == "claude" and position is not None and _CLAUDE_SUBCOMMANDS.isdisjoint(arguments[:1]):
        if policy := forbids_plugin_flag(environment, locations.home):
            raise TurndError(
                f"{policy} sets disableSideloadFlags, so Claude Code is given no plugin for this run",
                "Hooks that you have installed still work, if the policy allows them.",
            )
        words.insert(position + 1, f"--plugin-dir={_write_claude_plugin(locations)}")
        variables[HOOKED_VARIABLE] = agent
    elif agent == "opencode" and (content := _opencode_content(arguments, environment, locations)):
        variables |= {_OPENCODE_VARIABLE: content, HOOKED_VARIABLE: agent}
    elif agent in launcher.EVENTS or agent == "opencode":
        launcher.refresh_launcher(locations)
    return words, variables


def _write_claude_plugin(locations: Locations) -> Path:
    folder = launcher.hooks_folder(locations) / "claude"
    source = launcher.SOURCES / "plugins/claude"
    hooks = {
        event: [launcher.hook_group("claude", "per-run", locations)] for event in launcher.EVENTS["claude"]
    }
    copied = [source / ".claude-plugin/plugin.json", *source.rglob("*.md")]
    launcher.write_private(
        {
            **launcher.launcher_files(locations),
            folder / "hooks/hooks.json": json.dumps({"hooks": hooks}, indent=2).encode(),
            # The commands need `turnctl`, which may not be on the user's PATH. A plugin's bin/ is.
            folder / "bin/turnctl": os.fsencode(
                f'#!/bin/sh\nexec {shlex.quote(own_python())} -P -m turnctl "$@"\n'
            ),
            **{folder / path.relative_to(source): path.read_bytes() for path in copied},
        }
    )
    return folder


def _opencode_content(
    arguments: Sequence[str], environment: Mapping[str, str], locations: Locations
) -> str | None:
    from turnd.agents.hooks import jsonc
    from turnd.agents.hooks.opencode_config import plugin_could_stall

    try:
        config = jsonc.parse(
            environment.get(_OPENCODE_VARIABLE, "").strip() or "{}", trailing_commas=True
        ).value
    except ValueError:
        return None
    if not (isinstance(config, dict) and isinstance(plugins := config.get("plugin", []), list)):
        return None
    named = [Path(word).resolve() for word in arguments if os.path.isdir(word)]
    if not plugins and plugin_could_stall([Path.cwd(), *named], environment, locations.home):
        return None
    plugin = launcher.hooks_folder(locations) / "opencode.js"
    content = launcher.opencode_plugin("per-run", locations)
    launcher.write_private({**launcher.launcher_files(locations), plugin: content})
    others = [entry for entry in plugins if entry != plugin.as_uri()]
    return json.dumps({**config, "plugin": [*others, plugin.as_uri()]}, ensure_ascii=False)
