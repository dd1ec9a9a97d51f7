"""`turnd attach`, against a tmux server of the test's own."""

import shlex
import shutil
import time

import psutil
import pytest

from tests.support.stand_in import files_by_turn, recorded_sessions, recorded_turns
from tests.support.terminal import is_alive
from tests.support.waiting import until
from turnd.demo.practice import stand_in_command

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")

SCRIPT = {
    f"add the {name}": [["wait", 1], ["write", f"{name}.py", "pass\n"], ["say", f"Added the {name}."]]
    for name in ("cart", "tax")
}


class Server:
    def __init__(self, project):
        self.project = project
        # Every tmux in this home, turnd's included, finds this server and no other.
        project.home.environment |= {"TMUX_TMPDIR": str(project.home.folder / "tmp"), "SHELL": "/bin/sh"}
        self("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "sh")
        self.process = psutil.Process(int(self("display", "-p", "#{pid}")))

    def __call__(self, *arguments):
        return self.project.run("tmux", "-u", *arguments, check=True).stdout.strip()

    def shows(self, text, pane="%0"):
        until(lambda: text in self("capture-pane", "-p", "-t", pane), repr(text))

    def enter(self, line, pane="%0"):
        self("send-keys", "-t", pane, "-l", line)
        self.shows(line[-8:], pane)
        time.sleep(0.3)  # As a person would. With no keys to be seen, the text must stand on the screen.
        self("send-keys", "-t", pane, "Enter")

    def open(self, *command):
        pane = self("new-window", "-P", "-F", "#{pane_id}", "-c", str(self.project.root), *command)
        self.shows("❯", pane)
        return pane


@pytest.fixture
def tmux(project):
    server = Server(project)
    yield server
    server("kill-server")
    until(lambda: not is_alive(server.process), "tmux to end")
    if project.store_folder.exists():
        until(lambda: all(session.ended for session in recorded_sessions(project)), "the sessions to end")


@pytest.fixture
def agent(project):
    return stand_in_command(project.home.folder / "bin", SCRIPT)


def test_a_running_agent_is_recorded_until_it_ends(project, tmux, agent):
    project.home.environment["TURND_HOME"] += " #{it's} 100%d"
    launcher = project.home.folder / "start"
    launcher.write_text(f"exec {shlex.join(agent)}\n")
    tmux.enter("sh ../start")
    tmux.shows("❯")

    result = project.home.run("turnd", "attach", "%0")
    assert result.stderr == f"Recording stand-in in pane %0, in {project.root}, as session s1\n"
    assert "being recorded already, as session s1" in project.run("turnd", "attach", "%0").stderr
    tmux.enter("add the cart")
    until(lambda: [turn for turn in recorded_turns(project) if turn.ended], "the first turn")
    project.write("README.md", "mine\n")
    tmux.enter("add the tax")
    until(lambda: [turn for turn in recorded_turns(project)[1:] if turn.ended], "the second turn")
    tmux.enter("/exit")
    until(lambda: recorded_sessions(project)[0].ended, "the session's end")

    assert [turn[1:] for turn in files_by_turn(project)] == [
        ("completed", ["cart.py"]),
        ("completed", ["tax.py"]),
    ]
    assert tmux("display", "-p", "-t", "%0", "#{pane_pipe}") == "0"


def test_the_only_known_agent_is_found_and_several_are_listed(project, tmux, agent):
    assert "No pane runs an agent" in project.run("turnd", "attach").stderr
    claude = project.home.folder / "bin/claude"
    claude.symlink_to(agent[0])
    first, second = tmux.open(str(claude), *agent[1:]), tmux.open(str(claude), *agent[1:])

    several = project.run("turnd", "attach")
    assert several.status == 2
    assert f"{first}  claude  {project.root}" in several.stderr
    assert f"claude in pane {second}" in project.run("turnd", "attach", env={"TMUX_PANE": second}).stderr
    assert f"claude in pane {first}" in project.run("turnd", "attach").stderr


def test_panes_that_cannot_be_recorded_are_refused(project, tmux, agent):
    piped, wrapped = tmux.open(*agent), tmux.open("turnd", "run", "--", *agent)
    tmux("pipe-pane", "-t", piped, "cat > /dev/null")
    messages = {
        "%0": "No agent is running in pane %0",
        "%99": "can't find pane",
        piped: "already piped",
        wrapped: "being recorded already",
    }
    for pane, message in messages.items():
        result = project.run("turnd", "attach", pane)
        assert (result.status, message in result.stderr) == (1, True), result.stderr
    assert tmux("display", "-p", "-t", piped, "#{pane_pipe}") == "1"
