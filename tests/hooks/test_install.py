import json
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.home import read_tree
from turnd.agents.hooks import jsonc, launcher, settings
from turnd.agents.hooks.install import AGENTS, HookState, InstalledHooks
from turnd.errors import BadInput, Conflict
from turnd.locations import Locations

MINE = '{"hooks": [{"type": "command", "command": "mine"}]}'
SETTINGS = [
    b"",
    b"\xef\xbb\xbf\n",
    b"{}",
    b"{ }\n",
    b"{\n}\n",
    b'{"z":1,"a":2}',
    b'{ "a": 1,\n  "b": "http://x" }',
    b'\xef\xbb\xbf{\r\n\t"z": 1.50, // why\r\n\t"a": "\\u00e9 caf\xe9" /* so */\r\n}\r\n',
    b'// top\n{\n    "a": [1]\n    // last\n}',
    b"{ // nothing yet\n}",
    b'{\n  "hooks": {}\n}\n',
    b'{\n  "hooks": {\n    "Stop": [ ],\n    "Other": []\n  }\n}\n',
    b'{\n  "hooks": {\n    "Stop": [\n      %s // mine\n    ]\n  },\n  "z": null\n}\n' % MINE.encode(),
]


def lasting(home, agent="claude", **variables):
    return InstalledHooks(agent, home.locations, home.environment | variables)


def holding(home, content):
    hooks = lasting(home)
    hooks.path.parent.mkdir()
    hooks.path.write_bytes(content)
    return hooks


def install(hooks):
    hooks.install(hooks.plan_install())


def uninstall(hooks):
    hooks.uninstall(hooks.plan_uninstall())


@pytest.mark.parametrize("content", SETTINGS)
def test_installing_only_adds_and_uninstalling_gives_back_the_very_bytes(home, content):
    hooks = holding(home, content)
    install(hooks)
    installed = hooks.path.read_bytes()
    remaining = iter(installed)
    assert all(byte in remaining for byte in content)
    assert b"\r\n" not in content or installed.count(b"\n") == installed.count(b"\r\n")
    assert hooks.status().state is HookState.INSTALLED
    install(hooks)
    assert hooks.path.read_bytes() == installed
    uninstall(hooks)
    assert hooks.path.read_bytes() == content


_values = st.recursive(
    st.none() | st.integers() | st.text('a/*,"}\n', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner, max_size=2),
    max_leaves=4,
)
_hooks = st.dictionaries(st.sampled_from(["Stop", "Other"]), st.lists(_values, max_size=2))


@given(
    st.fixed_dictionaries({}, optional={"a": _values, "hooks": _hooks, "z": _values}),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n", " // note\n", " /* , */ \n\n"]),
)
def test_any_layout_keeps_its_meaning_and_comes_back(value, indent, newline):
    text = json.dumps(value, indent=indent).replace("\n", newline)
    group = {"hooks": [{"command": "/bin/sh /x/turnd-hook claude lasting"}]}
    added, blanks = settings.with_hooks(text, ("Stop", "New"), group)
    own = value.get("hooks", {})
    expected = {**value, "hooks": {**own, "Stop": [*own.get("Stop", []), group], "New": [group]}}
    assert (json.loads(added) if newline.isspace() else jsonc.parse(added).value) == expected
    assert settings.without_hooks(added, blanks) == text


def test_added_lines_are_indented_like_the_rest(home):
    hooks = holding(home, b'{\n    "model": "m"\n}\n')
    install(hooks)
    text = hooks.path.read_text()
    assert text == json.dumps(json.loads(text), indent=4) + "\n"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_file_and_folders_that_were_not_there_go_again(home, agent):
    hooks = lasting(home, agent)
    install(hooks)
    assert hooks.status().state is HookState.INSTALLED
    uninstall(hooks)
    assert hooks.status().state is HookState.ABSENT
    assert {path.name for path in home.folder.iterdir()} == {".gitconfig", "tmp", "turnd"}


def test_what_the_user_changes_meanwhile_stays_even_without_a_receipt(home):
    hooks = lasting(home)
    install(hooks)
    changed = json.loads(hooks.path.read_text()) | {"model": "m"}
    changed["hooks"]["Stop"][0]["hooks"] += json.loads(MINE)["hooks"]
    hooks.path.write_text(json.dumps(changed, indent=1))
    shutil.rmtree(home.locations.data)
    uninstall(hooks)
    assert hooks.path.read_text() == json.dumps(
        {"hooks": {"Stop": [json.loads(MINE)]}, "model": "m"}, indent=1
    )


def test_a_symlink_and_a_mode_are_kept(home):
    hooks = holding(home, b"{}")
    real = hooks.path.rename(home.folder / "dotfile.json")
    real.chmod(0o640)
    hooks.path.symlink_to(real)
    install(hooks)
    assert hooks.path.is_symlink()
    assert b"turnd-hook" in real.read_bytes()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", [".claude", ".claude/settings.json"])
def test_a_link_into_a_missing_folder_is_refused_by_its_name(home, name):
    link = home.folder / name
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(home.folder / "dotfiles/claude")
    with pytest.raises(BadInput, match=f"{name} is a link to .*no folder .*dotfiles"):
        install(lasting(home))
    assert not (home.folder / "dotfiles").exists()


@pytest.mark.parametrize(
    ("agent", "variable", "name"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/turnd.js"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/turnd.js"),
    ],
)
def test_the_agents_variables_are_honoured_and_one_file_is_written(home, agent, variable, name):
    install(lasting(home, agent, **{variable: str(home.folder / "chosen")}))
    assert list(read_tree(home.folder / "chosen")) == [name]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3: Expecting ','"),
        (b'{"a": ', "line 1: Expecting value"),
        (b'{"a":1,}', "line 1: Trailing comma"),
        (b'{"a": [\n1, // one\n]}', "line 2: Trailing comma"),
        (b'{"a": NaN}', "Expecting value"),
        (b"{} {}", "Extra data"),
        (b"[]", "not an object"),
        (b'{"hooks": []}', "`hooks` is not an object"),
        (b'{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        pytest.param(b"[" * 5000, "limit of 100", id="deep"),
        pytest.param(b" " * (5 << 20), "4 MB", id="large"),
    ],
)
def test_broken_settings_are_refused(home, content, complaint):
    hooks = holding(home, content)
    with pytest.raises(BadInput, match=complaint):
        install(hooks)
    assert hooks.path.read_bytes() == content
    assert hooks.status().state is HookState.UNREADABLE


def test_settings_saved_after_the_plan_are_not_overwritten(home):
    hooks = holding(home, b"{}")
    plan = hooks.plan_install()
    hooks.path.write_text('{"a": 1}')
    with pytest.raises(Conflict):
        hooks.install(plan)


def test_a_plugin_of_the_users_with_our_name_is_left_alone(home):
    hooks = lasting(home, "opencode")
    hooks.path.parent.mkdir(parents=True)
    hooks.path.write_text("mine")
    with pytest.raises(BadInput, match="not turnd's plugin"):
        install(hooks)
    uninstall(hooks)
    assert hooks.path.read_text() == "mine"


def test_an_upgrade_changes_the_launcher_but_not_the_settings(home, monkeypatch):
    hooks = lasting(home, "codex")
    install(hooks)
    monkeypatch.setattr(sys, "executable", "/new/python")
    assert hooks.status().state is HookState.OUTDATED
    assert not hooks.plan_install().changes
    launcher.refresh_launcher(home.locations)
    assert hooks.status().state is HookState.INSTALLED


def test_another_name_for_the_same_python_is_no_upgrade(home, monkeypatch):
    for name in ("python", "python3"):
        (home.folder / name).symlink_to(sys.executable)
    hooks = lasting(home)
    monkeypatch.setattr(sys, "executable", str(home.folder / "python3"))
    install(hooks)
    monkeypatch.setattr(sys, "executable", str(home.folder / "python"))
    assert hooks.status().state is HookState.INSTALLED


def test_hooks_of_another_turnd_home_are_replaced(home):
    old = home.folder / "old's $home"
    install(InstalledHooks("claude", Locations(old, old, home.folder), {}))
    hooks = lasting(home)
    install(hooks)
    assert len(json.loads(hooks.path.read_text())["hooks"]["Stop"]) == 1
    assert "$" not in hooks.path.read_text()


def test_status_notices_hooks_that_are_turned_off(home):
    hooks = holding(home, b'{"disableAllHooks": true}')
    install(hooks)
    assert hooks.status().state is HookState.DISABLED


def test_the_commands(home):
    def turnctl(*arguments):
        return home.run("turnctl", "hooks", *arguments)

    assert "Would add" in turnctl("install", "codex", "--dry-run").stderr
    assert list(read_tree(home.folder)) == [".gitconfig"]
    assert "Codex will ask you to review" in turnctl("install", "codex").stderr
    assert "Would remove" in turnctl("uninstall", "codex", "--dry-run").stderr
    states = {row["agent"]: row["state"] for row in json.loads(turnctl("status", "--json").stdout)}
    assert states == {"claude": "absent", "codex": "installed", "gemini": "absent", "opencode": "absent"}
    assert "Removed" in turnctl("uninstall", "codex").stderr
    assert not (home.folder / ".codex").exists()
