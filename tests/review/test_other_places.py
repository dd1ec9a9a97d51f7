"""The review screen where a turn has worked in another worktree."""

import pytest

from tests.support.agents import Hooked
from tests.support.home import Project
from tests.support.reviewing import review
from tests.support.terminal import Terminal


@pytest.fixture
def side(project):
    """Turn 1 changes only the worktree `side`, which has an open turn of its own."""
    project.git("worktree", "add", "-q", "../side")
    side = Project(project.home, project.home.folder / "side")
    side.turn({"earlier": "1\n"})
    claude = Hooked(project)
    claude.prompt("Rename the shop")
    claude.edit("../side/README.md", "Shop", "Store")
    claude.stop()
    side.turnctl("start", "--session", "manual")
    return side


async def test_a_turn_names_its_work_elsewhere_and_undoes_it_there(project, side):
    async with review(project, size=(140, 30)) as screen:
        assert "● working" in screen.row("side/s1 manual")
        assert "↗" in screen.cursor
        assert screen.row("In ../side, as side/2")
        assert screen.row("M README.md")
        assert not screen.row("No file changed")
        await screen.press("u")
        assert screen.row("Undo turn 1, in 1 file?")
        await screen.press("y")
        assert side.read("README.md") == "# Shop\n"


def test_w_goes_on_in_another_worktree(project, side):
    with Terminal.in_project(project, "turnctl", "review", size=(120, 40)) as terminal:
        terminal.expect("Press w")
        terminal.send("w")
        terminal.expect("1 side")
        terminal.send("1")
        terminal.expect("Store")
        terminal.send("nu")
        terminal.expect("Undid hunk 1 of turn 2")
        terminal.send("q")
        assert terminal.wait() == 0
    assert side.read("README.md") == "# Shop\n"
