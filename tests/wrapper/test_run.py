"""What `turnd run` records, through a real pty, daemon and store."""

import json
import os
import signal
import stat
import sys

import pytest

from tests.support.stand_in import StandIn, files_by_turn, recorded_sessions, recorded_turns
from tests.support.terminal import Terminal
from tests.support.waiting import until

THINK = ["wait", 0.3]
SCRIPT = {
    "add the cart": [THINK, ["write", "cart.py", "cart\n"]],
    "add the tax": [THINK, ["write", "tax.py", "tax\n"]],
    "ask me first": [THINK, ["ask", "Create asked.py?"], ["write", "asked.py", "asked\n"]],
    "work for ever": [THINK, ["write", "long.py", "long\n"], ["wait", 600]],
}


def test_prompts_become_turns_and_the_users_edits_stay_out(project):
    project.write("before.txt", "uncommitted\n")
    with StandIn(project, SCRIPT, "--name", "first try") as agent:
        agent.prompt("add the cart")
        project.write("README.md", "mine\n")
        project.sync()  # File times are too coarse to put it before a key that follows at once.
        agent.submit("ask me first")
        agent.await_state("blocked")
        until(lambda: recorded_sessions(project)[0].state == "approval", "the dialog")
        agent.send("y\r")
        until(lambda: recorded_turns(project)[-1].ended, "the end")
        agent.quit()

    assert files_by_turn(project) == [
        ("add the cart", "completed", ["cart.py"]),
        ("ask me first", "completed", ["asked.py"]),
    ]
    (session,) = recorded_sessions(project)
    assert (session.agent, session.name, session.ended is not None) == ("stand-in", "first try", True)


def test_closing_the_terminal_closes_the_turn(project):
    with StandIn(project, SCRIPT) as agent:
        agent.submit("work for ever")
        agent.expect("Write long.py")
        agent.hang_up()
        assert agent.wait() == -signal.SIGHUP

    until(lambda: recorded_sessions(project)[0].ended, "the session's end")
    assert files_by_turn(project) == [("work for ever", "exited", ["long.py"])]


def test_a_daemon_that_dies_in_a_turn_is_replaced_and_the_turn_goes_on(project):
    with StandIn(project, SCRIPT) as agent:
        agent.submit("ask me first")
        until(lambda: recorded_sessions(project)[0].state == "approval", "the dialog")
        project.home.kill_daemon()
        agent.send("y\r")
        until(lambda: recorded_turns(project)[0].outcome == "completed", "the end")
        agent.prompt("add the tax")
        agent.quit()

    assert len(recorded_sessions(project)) == 1
    assert [(prompt, outcome) for prompt, outcome, _ in files_by_turn(project)] == [
        ("ask me first", "completed"),
        ("add the tax", "completed"),
    ]
    assert "turnd" not in agent.text.partition("ask me first")[2].partition("/exit")[0]


def test_a_commands_work_stays_its_own_when_the_daemon_is_killed(project):
    line = "touch before; echo ready; read key; touch after"
    with Terminal.in_project(project, "turnd", "run", "--", "sh", "-c", line) as run:
        run.expect("ready")
        project.sync()
        project.home.kill_daemon()
        run.send("\r")
        assert run.wait() == 0

    assert [files for _, _, files in files_by_turn(project)] == [["after", "before"]]


@pytest.mark.parametrize("feeding", ["cat ../prompt | {}", "{} < ../prompt"])
def test_a_prompt_on_stdin_is_the_turns_and_still_reaches_the_agent(project, feeding):
    if "|" in feeding and sys.platform != "linux":
        pytest.skip("only Linux lets a pipe be read without emptying it")
    (project.home.folder / "prompt").write_text("Añade tax\n")
    (codex := project.home.folder / "codex").write_text("#!/bin/sh\ncat\n")
    codex.chmod(0o755)

    assert project.run("sh", "-c", feeding.format(f"turnd run -- {codex} exec")).stdout == "Añade tax\n"
    assert files_by_turn(project) == [("Añade tax", "completed", [])]


def test_without_a_terminal_the_run_is_one_turn_on_the_very_same_pipes(project):
    identify = "import os; print([os.fstat(fd).st_ino for fd in range(3)])"
    line = f"{sys.executable} -c '{identify}'; turnd run -- {sys.executable} -c '{identify}'"
    direct, through_turnd = project.run("sh", "-c", line, check=True).stdout.splitlines()
    result = project.run("turnd", "run", "--", "sh", "-c", "tee a; echo err >&2; exit 3", stdin=b"\0\xff\r\n")
    project.run("turnd", "run", "--", "sh", "-c", "touch b; kill $$")

    assert through_turnd == direct
    assert result == (3, b"\0\xff\r\n", "err\n")
    assert files_by_turn(project)[1:] == [
        ("sh -c 'tee a; echo err >&2; exit 3'", "error", ["a"]),
        ("sh -c 'touch b; kill $$'", "interrupted", ["b"]),
    ]


def test_commands_that_take_no_prompts_are_one_turn_on_a_terminal(project):
    claude = project.home.folder / "claude"
    claude.write_text('#!/bin/sh\necho "$@" > arguments\n')
    claude.chmod(0o755)
    slower = "touch early; head -c 3000000 /dev/zero; sleep 1; touch late"
    for command in (["touch", "quick"], ["sh", "-c", slower], [claude, "-p", "tidy up"]):
        with Terminal.in_project(project, "turnd", "run", "--", *command) as terminal:
            assert terminal.wait() == 0

    until(lambda: recorded_sessions(project)[-1].ended, "the session's end")
    assert files_by_turn(project) == [
        ("touch quick", "completed", ["quick"]),
        (f"sh -c '{slower}'", "completed", ["early", "late"]),
        ("tidy up", "completed", ["arguments"]),
    ]
    assert project.read("arguments").startswith("--plugin-dir")
    project.run("turnd", "run", "--no-hooks", "--", claude, "-p", "again", check=True)
    assert project.read("arguments") == "-p again\n"


def test_a_nested_run_records_only_what_the_outer_one_does_not(project):
    other = project.home.project("other", {"a": "a\n"})
    line = f"echo $TURND_SESSION; turnd run -- touch here; cd {other.root} && turnd run -- touch there"
    key = project.run("turnd", "run", "--", "sh", "-c", line, check=True).stdout.strip()
    project.run("turnd", "run", "--", "touch", "later", env={"TURND_SESSION": key}, check=True)

    assert [files for _, _, files in files_by_turn(project)] == [["here"], ["later"]]
    assert len(recorded_sessions(project)) == 2
    assert files_by_turn(other) == [("touch there", "completed", ["there"])]


def test_an_agent_started_in_a_wrapped_shell_is_the_only_session(project):
    with StandIn(project, SCRIPT, "--", "sh", "-c", 'turnd run "$@"; true', "sh") as agent:
        agent.prompt("add the cart")
        agent.quit()

    assert files_by_turn(project) == [("add the cart", "completed", ["cart.py"])]
    assert [session.agent != "sh" for session in recorded_sessions(project)] == [True]


@pytest.mark.parametrize(
    ("line", "settings", "said"),
    [
        ("touch a b", "", "turnd: s1 changed 2 files in 1 turn. See `turnctl show s1`, or `turnctl review`."),
        ("touch a; rm a", "", ""),
        ("touch a b", "run.summary = false", ""),
    ],
)
def test_the_exit_says_in_one_line_what_changed(project, line, settings, said):
    project.home.configure(settings)
    with Terminal(["turnd", "run", "--", "sh", "-c", line], project.root, project.home.environment) as run:
        assert run.wait() == 0
        assert run.text.strip() == said


def test_the_agent_runs_after_one_line_when_nothing_can_be_recorded(project):
    project.home.locations.data.write_text("a file, where the folder should be")

    result = project.run("turnd", "run", "--", "sh", "-c", "echo ran; exit 4")

    assert (result.status, result.stdout) == (4, "ran\n")
    assert result.stderr.startswith("turnd: nothing is being recorded. ")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "file", "status", "message"),
    [
        (["--agent", "clod"], None, 2, "no profile for the agent `clod`"),
        (["--record", "cast"], None, 2, "--record needs a terminal"),
        ([], "config.toml", 1, "config.toml: `colour` is not a known setting"),
        (["--agent", "claude"], "profiles/claude.toml", 1, "claude.toml: `colour` is not a known setting"),
    ],
)
def test_bad_input_stops_with_one_message(project, arguments, file, status, message):
    if file:
        path = project.home.locations.config / file
        path.parent.mkdir(mode=0o700, parents=True)
        path.write_text("colour = 1\n")

    result = project.run("turnd", "run", *arguments, "--", "echo", "ran")

    assert (result.status, result.stdout) == (status, "")
    assert message in result.stderr
    assert [line.split()[0] for line in result.stderr.splitlines()] == ["Error:", "Hint:"]


def test_the_home_folder_and_a_missing_command_are_refused(home):
    assert "home folder cannot be a workspace" in home.run("turnd", "run", "--", "true").stderr
    assert home.run("turnd", "run").status == 2


def test_a_recorded_cast_replays_to_the_same_turns_and_is_no_part_of_them(project):
    with StandIn(project, SCRIPT, "--record", "bug.cast", size=(90, 25)) as agent:
        agent.prompt("add the cart")
        agent.quit()
    cast = project.root / "bug.cast"
    until(lambda: '"x"' in cast.read_text(), "the cast's end")

    assert "will hold your keystrokes" in agent.text
    assert stat.S_IMODE(os.stat(cast).st_mode) == 0o600
    assert files_by_turn(project) == [("add the cart", "completed", ["cart.py"])]
    replayed = json.loads(project.run("turnd", "replay", "bug.cast", "--json", check=True).stdout)
    assert [(turn["prompt"], turn["outcome"]) for turn in replayed] == [("add the cart", "completed")]
    with Terminal.in_project(project, "turnd", "run", "--record", "bug.cast", "--", "true") as again:
        assert again.wait() == 1
    assert "exists already" in again.text


def test_a_password_reaches_neither_the_cast_nor_the_history(project):
    cast = project.home.folder / "bug.cast"
    line = "stty -echo; printf 'Say it: '; read word; stty echo; echo ${#word}"
    with Terminal.in_project(project, "turnd", "run", "--record", cast, "--", "sh", "-c", line) as terminal:
        terminal.expect("Say it: ")
        terminal.send("swordfish\r")
        assert terminal.wait() == 0

    assert terminal.text.endswith("9\r\n")
    kept = [cast, *(path for path in project.home.locations.data.rglob("*") if path.is_file())]
    assert not [path for path in kept if b"swordfish" in path.read_bytes()]


def test_starting_an_agent_imports_nothing_heavy(project):
    heavy = "{'pydantic', 'pyte', 'psutil', 'rich', 'watchdog', 'zstandard'}"
    source = f"import sys, turnd.cli, turnd.cli.run, turnd.terminal.relay; print({heavy} & set(sys.modules))"
    assert project.run(sys.executable, "-c", source, check=True).stdout == "set()\n"
