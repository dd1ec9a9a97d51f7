"""A prompt's `status --short` takes a short cut, which must agree with the whole way or stand aside."""

import re
import shutil
import sys

import pytest

from tests.support.agents import Wrapper
from turnd.short_status import quick_status_line


def lines(home, folder, **env):
    """What the short cut says, and the command. Any option keeps that from the short cut."""
    whole = home.run("turnctl", "--color=never", "status", "--short", cwd=folder, env=env)
    assert home.run("turnctl", "-C", folder, "status", "-s", env=env) == whole
    return quick_status_line(str(folder), home.environment | env), whole.stdout.strip()


@pytest.fixture
def shop(home, project):
    project.turn({"src/a": "a\n"})
    if quick_status_line(str(project.root), home.environment) is None:
        pytest.skip("this disk keeps no times of birth")
    return project


def test_the_usual_places_need_only_the_short_cut(home, shop):
    plain = home.project("plain 100%?", {"a": "a\n"}, git=False)
    shop.git("worktree", "add", "-q", "../side")
    side = type(shop)(home, home.folder / "side")
    for project in (plain, side, side):
        project.turn({"b": str(project.root)})
    (home.folder / "link").symlink_to(shop.root / "src")
    expected = {
        "shop": "turn 1",
        "link": "turn 1",
        "plain 100%?": "turn 1",
        "side": "turn 2",
        "tmp": "",
        "": "",
    }

    for name, line in expected.items():
        assert lines(home, home.folder / name) == (line, line), name


def test_live_sessions_are_shown_and_dead_ones_are_not(home, shop):
    working, idle = Wrapper(shop, "claude"), Wrapper(shop, "codex")
    dead = Wrapper(shop, "gemini", pid=int(shop.run("sh", "-c", "echo $$").stdout))
    working.start("Work")

    assert lines(home, shop.root) == ("claude working #2 · codex idle",) * 2
    for wrapper in (working, idle, dead):
        wrapper.connection.close()


def test_a_moved_folder_a_stranger_and_an_old_history_go_the_whole_way(home, shop):
    home.kill_daemon()
    moved = shop.root.rename(home.folder / "moved")
    assert lines(home, moved) == (None, "turn 1")
    stranger = home.project("shop", {"other": "other\n"})
    assert lines(home, stranger.root) == (None, "")
    shutil.rmtree(stranger.root)
    moved.rename(shop.root)
    (shop.store_folder / "identity.json").unlink()
    assert lines(home, shop.root) == (None, "turn 1")


@pytest.mark.parametrize("xdg", [False, True])
def test_the_short_cut_finds_the_folder_that_platformdirs_names(home, shop, xdg):
    env = {"TURND_HOME": "", "XDG_DATA_HOME": str(home.folder / "xdg") * xdg}
    ask = "import platformdirs; print(platformdirs.user_data_dir('turnd'))"
    home.kill_daemon()
    shutil.copytree(
        home.locations.stores, f"{shop.run(sys.executable, '-c', ask, env=env).stdout.strip()}/workspaces"
    )

    assert lines(home, shop.root, **env) == (None if xdg and sys.platform != "linux" else "turn 1", "turn 1")


def test_the_short_cut_imports_next_to_nothing(shop):
    result = shop.run(sys.executable, "-X", "importtime", "-m", "turnctl", "status", "--short")

    assert result.stdout == "turn 1\n"
    assert {"click", "typing", "platformdirs"} & set(re.findall(r"(?m)\| +(\w+)$", result.stderr)) == set()
