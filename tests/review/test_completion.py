"""Completion, in the real shells."""

import shutil

import pexpect
import pytest

from tests.support.reviewing import recording
from turnctl.cli import turnctl
from turnctl.completing import complete

_SET_UP = {
    "bash": (["--norc"], 'eval "$(turnctl completion bash)"'),
    "zsh": (["-f"], 'autoload -Uz compinit; compinit -uD; eval "$(turnctl completion zsh)"'),
}


@pytest.fixture
def shop(project):
    with recording(project) as history:
        history.turn({"alpha.py": "a\n"}, "Add tax: $(touch x) `now`\n\x1b[2J")
        history.turn({"beta.py": "b\n"}, "Fix the cart", author="s2")
    return project


@pytest.fixture
def words(shop, monkeypatch):
    monkeypatch.setattr("os.environ", shop.home.environment)
    monkeypatch.chdir(shop.root)
    return lambda line: [word for word, _ in complete(turnctl, line).offers]


def test_every_command_that_takes_a_selection_completes_it(words):
    commands = [name for name in turnctl.list_commands(None) if takes_selection(name)]
    assert {"show", "review", "undo", "keep", "stage", "commit", "report", "assign"} <= set(commands)
    for name in commands:
        assert words(f"turnctl {name} ") == ["2", "1", "s2", "s1", "@", "pending", "outside"]


def takes_selection(name):
    return any("SEL" in (parameter.metavar or "") for parameter in turnctl.get_command(None, name).params)


def test_ranges_options_and_other_folders(words, shop, home, monkeypatch):
    assert words("turnctl show 2..") == ["2..2"]
    assert words("turnctl undo --dry-run s1:") == ["s1:1"]
    assert words("turnctl show 99999999999999999999999..") == []
    assert words("turnctl show --sid") == ["--side-by-side"]
    assert words("turnctl show --color=n") == ["--color=never"]
    assert words("turnctl restore --before ") == ["2", "1"]
    assert words("turnctl assign 1 --to ") == ["s2", "s1", "outside"]
    assert complete(turnctl, "turnctl show 1 -- ").kind == complete(turnctl, "turnctl blame ").kind == "file"
    monkeypatch.chdir(home.folder)
    assert words("turnctl show ") == []
    assert words(f"turnctl -C {shop.root} show 1") == ["1"]
    assert home.daemon_pid() is None


@pytest.mark.parametrize("shell", _SET_UP)
def test_tab_lists_turns_with_their_prompts(shop, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    arguments, set_up = _SET_UP[shell]
    terminal = pexpect.spawn(shell, arguments, cwd=shop.root, env=shop.home.environment, encoding="utf-8")
    try:
        terminal.sendline(f"{set_up}; echo ready$((1+1))")
        terminal.expect_exact("ready2")
        terminal.send("turnctl show \t" + "\t" * (shell == "bash"))
        terminal.expect(r"2 +Fix the cart")
        terminal.expect_exact("Add tax: $(touch x) `now`")
        terminal.send("s2:\t--stat -- bet\t\r")
        terminal.expect_exact("1 file changed")
    finally:
        terminal.close(force=True)
    assert not (shop.root / "x").exists()


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_lists_turns_with_their_prompts(shop):
    script = (
        "turnctl completion fish | source; complete -C'turnctl undo s2:'; complete -C'turnctl show -- al'"
    )
    assert shop.run("fish", "--no-config", "-c", script).stdout == "s2:2\tFix the cart\nalpha.py\n"
