"""Hooks that fire while no daemon can run, through the real client."""

import json
import stat

import pytest

from tests.support.agents import owners, turns
from tests.support.hooks import listening
from turnd.agents.hooks import client, launcher


class Claude:
    def __init__(self, project):
        project.sync()
        self.project, locations = project, project.home.locations
        launcher.write_private(launcher.launcher_files(locations))
        self._line = launcher.hook_group("claude", "lasting", locations)["hooks"][0]["command"]

    def fire(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(self.project.root), **fields}
        assert self.project.run("sh", "-c", self._line, stdin=json.dumps(payload).encode()) == (0, b"", "")

    def write(self, prompt, path, content):
        arguments = {"file_path": str(self.project.root / path), "content": content}
        call = {"tool_name": "Write", "tool_use_id": prompt, "tool_input": arguments}
        self.fire("UserPromptSubmit", prompt=prompt)
        self.fire("PreToolUse", **call)
        self.project.write(path, content)
        self.fire("PostToolUse", **call)
        self.fire("Stop")


def daemon_down(project):
    """The client finds no daemon, and starts none."""
    project.home.kill_daemon()
    copy = launcher.hooks_folder(project.home.locations) / "client.py"
    copy.write_text(
        copy.read_text().replace('__main__":\n', '__main__":\n    start_daemon = lambda *_: None\n')
    )


def spooled(project):
    return sorted((project.store_folder / "spool").glob("*"))


def test_turns_and_their_edits_are_recorded_once_and_in_order(project):
    claude = Claude(project)
    daemon_down(project)
    claude.write("First", "a.py", "one\n")
    project.write("mine.txt", "mine\n")
    claude.write("Second", "a.py", "two\n")
    files = {path: path.read_bytes() for path in spooled(project)}
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}

    expected = [("a.py", "s1", "tool", 1), ("mine.txt", "outside", "none", None), ("a.py", "s1", "tool", 2)]
    assert owners(project) == expected
    assert spooled(project) == []

    project.home.kill_daemon()
    for path, content in files.items():  # As if it had been killed before it could remove them.
        path.write_bytes(content)
    assert owners(project) == expected
    assert turns(project) == [("First", "completed"), ("Second", "completed")]


def test_a_write_that_began_under_the_last_daemon_keeps_its_text_though_it_was_overwritten(project):
    claude = Claude(project)
    arguments = {"file_path": str(project.root / "a.py"), "content": "one\n"}
    call = {"tool_name": "Write", "tool_use_id": "first", "tool_input": arguments}
    claude.fire("UserPromptSubmit", prompt="First")
    claude.fire("PreToolUse", **call)
    daemon_down(project)
    project.write("a.py", "one\n")
    claude.fire("PostToolUse", **call)
    claude.fire("Stop")
    claude.write("Second", "a.py", "two\n")

    assert owners(project) == [("a.py", "s1", "tool", 1), ("a.py", "s1", "tool", 2)]


@pytest.mark.parametrize("known_to_the_daemon", [True, False])
def test_prompts_that_are_not_to_be_kept_are_not_spooled(project, known_to_the_daemon):
    if known_to_the_daemon:
        project.home.configure("recording.prompts = false")
    claude = Claude(project)
    daemon_down(project)
    if not known_to_the_daemon:
        project.home.configure("recording.prompts = false")
    claude.fire("UserPromptSubmit", prompt="The password is hunter2")
    claude.fire("Stop", last_assistant_message="I will use hunter2")

    assert [b"hunter2" in path.read_bytes() for path in spooled(project)] == [False, False]
    project.sync()
    assert turns(project) == [(None, "completed")]


@pytest.mark.parametrize("command", [["reset", "--yes"], ["purge", "key.txt", "--yes"]])
def test_what_wipes_a_secret_leaves_none_in_the_spool(project, command):
    claude = Claude(project)
    daemon_down(project)
    claude.write("Add the key", "key.txt", "hunter2\n")
    (project.store_folder / "spool/.half-written").write_text("hunter2")
    project.write("key.txt", "gone\n")

    project.turnctl(*command)

    assert not any(
        b"hunter2" in path.read_bytes() for path in project.store_folder.rglob("*") if path.is_file()
    )


def test_a_daemon_that_hangs_gets_the_event_later(project):
    claude = Claude(project)
    project.home.kill_daemon()
    project.home.locations.socket.unlink()
    with listening(project.home.locations, reply=None):
        # The client gives spooling only a moment, which a busy machine may not grant at the first try.
        for _ in range(5):
            if not spooled(project):
                claude.fire("UserPromptSubmit", prompt="Wait for it")
    project.sync()

    assert turns(project) == [("Wait for it", "open")]


@pytest.mark.parametrize(("limit", "value"), [("MOST_SPOOLED", 2), ("MOST_SPOOLED_BYTES", 2500)])
def test_the_spool_is_bounded_and_junk_in_it_is_dropped(project, monkeypatch, limit, value):
    project.sync()
    project.home.kill_daemon()
    monkeypatch.setattr(client, limit, value)
    message = json.dumps({"payload": {"cwd": str(project.root), "padding": "x" * 900}}).encode()
    for number in range(4):
        client.spool(str(project.home.locations.data), f"{number}-1", message)

    assert [path.name for path in spooled(project)] == ["0-1", "1-1"]
    project.sync()
    assert (spooled(project), turns(project)) == ([], [])
