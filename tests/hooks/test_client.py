"""The hook client, run by the very command line that agents are given."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.hooks import listening
from tests.support.waiting import until
from turnd.agents.hooks import client, launcher
from turnd.locations import Locations

PAYLOAD = {"hook_event_name": "Stop", "session_id": "s", "cwd": "/w", "prompt": "añade\n你好"}
QUIET = (0, b"", "")


def command(locations, agent="claude", scope="lasting"):
    launcher.write_private(launcher.launcher_files(locations))
    return ["sh", "-c", launcher.hook_group(agent, scope, locations)["hooks"][0]["command"]]


def run(home, payload=PAYLOAD, env=None, **options):
    data = (
        payload if isinstance(payload, bytes) else json.dumps(payload, indent=1, ensure_ascii=False).encode()
    )
    return home.run(*command(home.locations, **options), stdin=data, env=env)


def test_the_payload_reaches_the_daemon_and_the_reply_the_agent(home):
    with listening(home.locations, b'{"progress":[1,2]}\n{"ok":{"note":"undone"}}\n') as requests:
        assert run(home, env={"TURND_SESSION": "c0ffee"}) == (0, b'{"note":"undone"}', "")
    assert re.fullmatch(r"\d+-\d+", requests[0].pop("id"))
    assert requests == [{"op": "hook", "agent": "claude", "token": "c0ffee", "payload": PAYLOAD}]


@pytest.mark.parametrize(
    "reply", [b'{"ok":{}}\n', b'{"error":{"code":"x"}}\n', b"junk\n", b'{"ok":{"a', None]
)
def test_an_empty_failed_broken_or_hung_reply_prints_nothing(home, reply):
    with listening(home.locations, reply) as requests:
        assert run(home) == QUIET
    assert len(requests) == 1


@pytest.mark.parametrize("payload", [b"", b"junk", b"[1]", b'{"cwd": '])
def test_what_is_no_object_is_dropped(home, payload):
    with listening(home.locations) as requests:
        assert run(home, payload) == QUIET
    assert requests == []


def test_odd_bytes_and_tokens_do_not_break_the_request(home):
    with listening(home.locations) as requests:
        run(home, b'\xef\xbb\xbf{"prompt":\r\n"caf\xe9"}\r\n', env={"TURND_SESSION": 'a"b'})
    assert (requests[0]["payload"], requests[0]["token"]) == ({"prompt": "caf\ufffd"}, None)


def test_a_huge_payload_still_names_its_call(home):
    content = '"tool_use_id": "decoy" é\n' * (client.WHOLE_BYTES // 25)
    named = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/w", "tool_name": "Write"}
    arguments = {"content": content, "file_path": '/w/a "b"'}
    with listening(home.locations) as requests:
        assert run(home, {**named, "tool_input": arguments, "tool_use_id": "t1"}) == QUIET
    assert requests[0]["payload"] == {**named, "tool_input": {"file_path": '/w/a "b"'}, "tool_use_id": "t1"}


def test_a_stdin_that_stays_open_is_not_waited_for(home):
    with (
        listening(home.locations) as requests,
        subprocess.Popen(command(home.locations), stdin=subprocess.PIPE, env=home.environment) as hook,
    ):
        hook.stdin.write(json.dumps(PAYLOAD).encode())
        hook.stdin.flush()
        assert hook.wait() == 0
    assert requests[0]["payload"] == PAYLOAD


@pytest.mark.parametrize("gone", ["turnd-hook", "client.py", "python"])
def test_an_uninstalled_turnd_blocks_nothing(home, gone, monkeypatch):
    if gone == "python":
        monkeypatch.setattr(sys, "executable", str(home.folder / "python"))
    line = command(home.locations)
    (launcher.hooks_folder(home.locations) / gone).unlink(missing_ok=True)
    assert home.run(*line, stdin=b"{}") == QUIET


def test_the_installed_home_is_found_whatever_its_name_and_codexs_environment(home):
    folder = home.folder / ('it\'s $HOME `id` "100%" é ' * 6)
    locations = Locations(folder, folder, home.folder)
    with listening(locations) as requests:
        assert home.run(*command(locations, "codex"), stdin=b"{}") == QUIET
    assert len(requests) == 1


def test_other_agents_follow_their_own_environment(home):
    chosen = Locations(home.folder / "other", home.folder / "other", home.folder)
    with listening(chosen) as requests:
        run(home, agent="gemini", env={"TURND_HOME": str(chosen.data)})
    assert len(requests) == 1


def test_no_daemon_is_started_for_a_folder_without_history(home, project):
    home.locations.store(home.folder / "other").mkdir(parents=True)
    assert run(home, {**PAYLOAD, "cwd": str(project.root)}) == QUIET
    assert not home.locations.run.exists()


def test_a_daemon_is_started_for_a_workspace_with_history(home, project):
    project.turn({"src/a.py": "a\n"})
    home.kill_daemon()
    assert run(home, {**PAYLOAD, "cwd": str(project.root / "src")}, env={"TURND_HOME": ""}) == QUIET
    assert until(home.daemon_pid, "a daemon")


def test_the_usual_path_imports_nothing_slow(home):
    arguments = [client.__file__, str(home.locations.data), "claude", "lasting"]
    with listening(home.locations):
        timings = home.run(sys.executable, "-I", "-S", "-X", "importtime", *arguments, stdin=b"{}").stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "_socket" in imported
    assert not imported & {"json", "re", "socket", "subprocess", "typing", "turnd"}
