"""The Claude Code plugin that the repository's marketplace offers, run by its own command lines."""

import json
from pathlib import Path

import pytest

from tests.support.agents import turns
from turnd import __version__
from turnd.agents.hooks import launcher

ROOT = Path(__file__).parents[2]
(OFFER,) = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())["plugins"]
PLUGIN = ROOT / OFFER["source"]
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]


def fire(project, event, env=None, **fields):
    places = {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), "CLAUDE_PLUGIN_DATA": str(project.home.folder / "its data")}
    payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(project.root), **fields})
    line = HOOKS[event][0]["hooks"][0]["command"]
    return project.run(
        "/bin/sh", "-c", line, stdin=payload.encode(), env=places | (env or {}), check=True
    ).stdout


def one_turn(project, env=None):
    said = [
        fire(project, event, env, prompt="Add tax") for event in ("SessionStart", "UserPromptSubmit", "Stop")
    ]
    return "".join(said)


def test_it_keeps_up_with_the_package():
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == __version__
    assert list(HOOKS) == list(launcher.EVENTS["claude"])


def test_it_records_a_repository_that_has_no_history_yet(project):
    assert one_turn(project) == ""
    assert turns(project) == [("Add tax", "completed")]


def test_it_begins_no_history_of_a_plain_folder(home):
    plain = home.project("downloads", {"a": "a\n"}, git=False)

    assert one_turn(plain) == ""
    assert not plain.store_folder.exists()


@pytest.mark.parametrize("other", ["lasting", "per-run"])
def test_it_keeps_quiet_beside_other_hooks_of_turnds(project, other):
    project.sync()
    if other == "lasting":
        project.turnctl("hooks", "install", "claude")
    else:
        fire(project, "SessionStart")

    assert one_turn(project, {"TURND_HOOKED": "claude"} if other == "per-run" else {}) == ""
    assert turns(project) == []


def test_it_says_why_nothing_is_recorded(project):
    missing = one_turn(project, {"PATH": "/nonexistent"})
    project.home.configure("not toml")

    assert "not on the PATH" in json.loads(missing)["systemMessage"]
    assert "config.toml" in json.loads(fire(project, "SessionStart"))["systemMessage"]
