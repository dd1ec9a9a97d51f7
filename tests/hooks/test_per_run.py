import json
import plistlib
import shutil
from pathlib import Path

import pytest

from tests.support.hooks import listening
from turnd.agents.hooks import claude_policy
from turnd.agents.hooks.install import InstalledHooks
from turnd.agents.hooks.per_run import add_hooks
from turnd.errors import TurndError

CONTENT = "OPENCODE_CONFIG_CONTENT"
LOCK = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "1"}}}}
DRIVER = """
const hooks = await (await import(process.argv[1])).Turnd({ directory: "/w" })
const tell = (type, properties) => hooks.event({ event: { type, properties } })
const parts = [{ id: "prt_1", sessionID: "top", messageID: "m", type: "text", text: "hello" }]
await hooks["chat.message"]({ sessionID: "top" }, { parts })
await tell("session.created", { info: { id: "child", parentID: "top", title: "Task" } })
await tell("session.updated", { info: { id: "child", parentID: "top", title: "Task" } })
await tell("session.status", { sessionID: "child" })
await tell("message.part.updated", null)
const args = { filePath: "a", content: "x".repeat(2 << 20) }
await hooks["tool.execute.before"]({ tool: "write", sessionID: "child" }, { args })
console.log(JSON.stringify(parts.at(-1)))
"""


@pytest.fixture(autouse=True)
def _in_the_sealed_home(home, monkeypatch):
    monkeypatch.chdir(home.folder)


def hooked(home, *command, position=0, **variables):
    return add_hooks(command[position or 0], command, position, home.environment | variables, home.locations)


def install_library(folder):
    (folder / "node_modules").mkdir(parents=True)
    (folder / "package-lock.json").write_text(json.dumps(LOCK))


def test_claude_gets_a_plugin_before_the_users_own_arguments(home):
    words, _ = hooked(home, "env", "claude", "--plugin-dir", "mine", "--", "fix it", position=1)
    flag, _, folder = words.pop(2).partition("=")
    assert (flag, words) == ("--plugin-dir", ["env", "claude", "--plugin-dir", "mine", "--", "fix it"])
    assert json.loads(Path(folder, ".claude-plugin/plugin.json").read_text())["name"] == "turnd"
    for name in ("log", "report", "show"):
        assert f"!`turnctl {name} $ARGUMENTS`" in Path(folder, f"commands/{name}.md").read_text()
    assert home.run(f"{folder}/bin/turnctl", "--version", env={"PATH": ""}).stdout.startswith("turnctl ")
    assert not (home.folder / ".claude").exists()


@pytest.mark.parametrize(
    ("command", "position"),
    [(["claude", "mcp", "list"], 0), (["claude"], None), (["codex"], 0), (["gemini"], 0), (["aider"], 0)],
)
def test_where_there_is_no_safe_way_nothing_changes(home, command, position):
    assert hooked(home, *command, position=position) == (command, home.environment)
    assert not home.locations.data.exists()


def test_an_event_arrives_once_beside_lasting_hooks(home):
    lasting = InstalledHooks("claude", home.locations, home.environment)
    lasting.install(lasting.plan_install())
    words, environment = hooked(home, "claude")
    files = [lasting.path, Path(words[1].partition("=")[2], "hooks/hooks.json")]
    with listening(home.locations) as requests:
        for file in files:
            (group,) = json.loads(file.read_text())["hooks"]["Stop"]
            home.run("sh", "-c", group["hooks"][0]["command"], stdin=b"{}", env=environment)
    assert len(requests) == 1


def test_opencode_gets_no_plugin_until_every_folder_has_its_library(home):
    assert CONTENT not in hooked(home, "opencode")[1]
    install_library(home.folder / ".config/opencode")
    assert CONTENT in hooked(home, "opencode")[1]
    (home.folder / "shop/.opencode").mkdir(parents=True)
    assert CONTENT not in hooked(home, "opencode", "shop")[1]
    install_library(home.folder / "shop/.opencode")
    assert CONTENT in hooked(home, "opencode", "shop")[1]


def test_opencodes_configuration_is_merged_with_the_users(home):
    merged = hooked(home, "opencode", **{CONTENT: '{"model": "m", /* mine */ "plugin": ["a",],}'})[1][CONTENT]
    ours = (home.locations.data / "hooks/opencode.js").as_uri()
    assert json.loads(merged) == {"model": "m", "plugin": ["a", ours]}
    assert hooked(home, "opencode", **{CONTENT: merged})[1][CONTENT] == merged


@pytest.mark.parametrize("content", ["{broken", "[]", '{"plugin": "a"}'])
def test_configuration_that_cannot_be_merged_is_left_alone(home, content):
    variables = {CONTENT: content, "npm_config_offline": "true"}
    assert hooked(home, "opencode", **variables)[1] == home.environment | variables


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_opencode_plugin_names_the_root_and_passes_on_a_note(home):
    hooked(home, "opencode", npm_config_offline="true")
    module = shutil.copy(home.locations.data / "hooks/opencode.js", home.folder / "plugin.mjs")
    with listening(home.locations, b'{"ok":{"note":"undone"}}\n') as requests:
        done = home.run("node", "--input-type=module", "-e", DRIVER, str(module))
    added = json.loads(done.stdout)
    assert (added["text"], added["synthetic"], added["messageID"]) == ("undone", True, "m")
    payloads = [request["payload"] for request in requests]
    assert [(payload["root"], payload["cwd"]) for payload in payloads] == [("top", "/w")] * 3
    assert payloads[2]["output"]["args"] == {"filePath": "a"}


@pytest.mark.parametrize(
    "source",
    [
        "etc/managed-settings.json",
        "etc/managed-settings.d/10-plugins.json",
        "preferences/com.anthropic.claudecode.plist",
        ".claude/remote-settings.json",
    ],
)
def test_a_policy_against_the_flag_is_obeyed_and_named(home, monkeypatch, source):
    monkeypatch.setattr(claude_policy, "_FOLDER", home.folder / "etc")
    monkeypatch.setattr(claude_policy, "_PREFERENCES", home.folder / "preferences")
    (path := home.folder / source).parent.mkdir(parents=True)
    encode = (
        plistlib.dumps if path.suffix == ".plist" else lambda value: json.dumps(value).encode("utf-8-sig")
    )

    for harmless in (b"<broken", encode({"disableSideloadFlags": False})):
        path.write_bytes(harmless)
        assert hooked(home, "claude")[0][1].startswith("--plugin-dir")
    path.write_bytes(encode({"disableSideloadFlags": True}))
    with pytest.raises(TurndError, match=f"{source} sets disableSideloadFlags"):
        hooked(home, "claude")
