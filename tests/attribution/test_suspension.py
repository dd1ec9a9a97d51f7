"""Ctrl-Z in a real shell, with the command in a pty and without one."""

import pytest

from tests.support.agents import owners
from tests.support.terminal import Terminal


@pytest.mark.parametrize("redirection", ["", ">/dev/null"])
def test_what_the_user_writes_while_the_agent_is_suspended_is_outside(project, redirection):
    shell = ("bash", "--norc", "-i", "+o", "history")
    with Terminal.in_project(project, *shell, env={"PS1": "ready> "}) as terminal:
        script = "echo 1 > before; echo $((6*7)) >&2; read a; echo 3 > then"
        terminal.send(f"turnd run -- sh -c '{script}' {redirection}\r")
        terminal.expect("42\r")
        terminal.send("\x1a")
        terminal.expect("(?s)Stopped.*ready> ")
        terminal.send("sleep 0.05; echo 2 > mine; sleep 0.05; fg; echo status $?\r")
        terminal.expect("turnd run.*\n")
        terminal.send("\r")
        terminal.expect("status 0")

    assert sorted(entry[:2] for entry in owners(project)) == [
        ("before", "s1"),
        ("mine", "outside"),
        ("then", "s1"),
    ]
