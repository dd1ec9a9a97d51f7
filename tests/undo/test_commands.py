"""The commands that write, with a real daemon."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dying import DIED
from tests.support.waiting import until
from tests.support.weaving import text
from turnd.daemon import client

LONG = " ".join(f"w{n}" for n in range(20))


def git_files(project):
    files = (path for path in (project.root / ".git").rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_undo_and_redo_from_the_command_line(home):
    project = home.project("shop", {"f": text("a b c"), ".gitignore": "*.log\n"})
    project.write("staged", "mine\n")
    project.git("add", "staged")
    project.turn({"f": text("ONE b c"), "caf\udce9": "new\n"}, "first")
    project.turn({"f": text("TWO b c")})
    tree, repository = project.tree(), git_files(project)

    refused = project.turnctl("undo", 1, check=False)
    assert refused.status == 3
    assert "f:1: turn 2 (s1, c3) removed or rewrote its lines\n    - ONE\n    + " in refused.stderr
    rehearsed = project.turnctl("undo", 1, "--with-dependents", "--dry-run")
    assert project.tree() == tree

    done = project.turnctl("undo", 1, "--with-dependents")
    assert done.stdout == rehearsed.stdout == "  D caf\\xe9\n  M f\n"
    assert "undone changes that you made to caf\\xe9, f between turns 1 and 2" in done.stderr
    assert project.read("f") == text("a b c")
    assert "turn 1 is already undone" in project.turnctl("undo", 1).stderr
    project.turnctl("redo")
    project.sync()
    assert (project.tree(), git_files(project)) == (tree, repository)
    assert [change.credit.author for change in project.changes()[3:]] == ["turnctl"] * 4


def test_only_the_folders_that_the_turn_made_go(home):
    project = home.project("shop", {".gitignore": "*.log\n"})
    project.sync()
    (project.root / "mine").mkdir()
    with project.open_turn():
        project.write_all({"mine/a": "a\n", "made/deep/b": "b\n", "used/c": "c\n", "shared/d": "d\n"})
        (project.root / "made/empty").mkdir()
    project.write_all({"used/data.log": "ignored\n", "shared/notes": "untracked\n"})
    for _ in range(2):
        project.turnctl("undo", 1)
        assert sorted(os.listdir(project.root)) == [".git", ".gitignore", "mine", "shared", "used"]
        assert set(project.tree()) == {".gitignore", "used/data.log", "shared/notes"}
        project.turnctl("redo")
    project.write("made/deep/b", "watched again\n")
    until(lambda: project.changes()[-1].credit.author == "outside", "the edit's capture")


def test_an_open_turn_stops_an_undo_only_in_its_own_files(project):
    project.turn({"f": text("a b c"), "g": "g\n"})
    project.turn({"f": text("ONE b c"), "g": "G\n"})
    with project.open_turn():
        project.write("f", text("ONE b TWO"))
        refused = project.turnctl("undo", 2, check=False)
        assert (refused.status, "Turn 3 is still open, and has changed f" in refused.stderr) == (3, True)
        project.turnctl("undo", 2, "--", "g")
        project.turnctl("undo", 2, "--force")
    assert (project.read("f"), project.read("g")) == (text("a b TWO"), "g\n")
    assert len([change for change in project.changes() if change.credit.turn == 3]) == 1


def test_sweeping_commands_ask_first(project):
    project.sync()
    project.write("README.md", "mine\n")
    for command in (["undo", "outside"], ["discard"]):
        refused = project.turnctl(*command, check=False)
        assert (refused.status, refused.stdout) == (2, "  M README.md  (outside edits)\n")
        assert project.read("README.md") == "mine\n"
        project.turnctl(*command, "--yes")
        assert project.read("README.md") == "# Shop\n"
        project.turnctl("redo")


def test_restore_brings_back_work_that_git_wiped(project):
    project.write_all({"README.md": "uncommitted\n", "notes/todo": "untracked\n"})
    tree = project.tree()
    with project.open_turn():
        project.git("reset", "--hard")
        project.git("clean", "-fd")
    project.turnctl("restore", "--before", 1)
    assert project.tree() == tree
    assert project.turnctl("restore", check=False).status == 2


def test_hunks_by_number_and_by_choice_and_marks_that_outlast_the_daemon(home):
    project = home.project("shop", {"f": text(LONG)})
    project.turn({"e": "new\n"})
    project.commit()
    project.turn({"f": text(f"TOP {LONG} END"), "g": "new\n"})
    assert "hunk 3\n w17\n w18\n w19\n+END" in project.turnctl("show", "s1").stdout
    project.turnctl("undo", "s1", "--hunk", 3)
    assert project.read("f") == text(f"TOP {LONG}")
    project.turnctl("keep", 2, "-p", stdin=b"what\ny\nd\n")
    home.kill_daemon()
    project.turnctl("stage", "pending")
    assert project.git("diff", "--cached", "--name-only") == "g\n"


def test_commit_offers_the_prompt_in_the_editor(project):
    project.turn({"f": "one\n"}, "Add f")
    editor = {"GIT_EDITOR": 'sh -c \'echo "Edited: $(head -1 "$0")" > "$0"\''}
    assert "Committed turn 1 as" in project.turnctl("commit", 1, "-e", env=editor).stderr
    assert project.git("log", "-1", "--format=%s") == "Edited: Add f\n"
    assert project.turnctl("commit", 1, check=False).status == 1


def test_a_content_larger_than_one_request(home):
    content = random.Random(1).randbytes(9 << 20)
    project = home.project("shop", {}, git=False)
    project.git("init", "-q")
    project.write("big", content)
    project.git("-c", "core.compression=0", "add", "big")
    project.write("big", b"small")
    project.sync()
    project.turnctl("discard", "--yes")
    assert (project.root / "big").read_bytes() == content


def test_a_hooked_agent_hears_of_an_undo_and_of_its_redo(project):
    def hook(event, **fields):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(project.root), **fields}
        home = project.home
        return str(client.request(home.locations, home.environment, "hook", agent="claude", payload=payload))

    def prompt():
        heard = hook("UserPromptSubmit", prompt="go on")
        hook("Stop")
        return heard

    project.sync()
    hook("UserPromptSubmit", prompt="add f")
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make"}}
    hook("PreToolUse", **call)
    project.write("f", "one\n")
    hook("PostToolUse", **call)
    hook("Stop")

    done = project.turnctl("undo", 1)
    assert done.stdout == "  D f  (inferred from a shell command)\n"
    assert "s1 will hear of it" in done.stderr
    project.turnctl("redo")
    assert prompt() == "{}"
    project.turnctl("undo", 1)
    assert "undone changes that you made to f in turn 1" in prompt()
    project.turnctl("redo")
    assert "are back in place" in prompt()
    project.home.configure("[recording]\ntell_agent_of_undo = false\n")
    assert "paste this" in project.turnctl("undo", 1).stderr
    assert prompt() == "{}"

    project.turnctl("redo")
    project.home.configure("")
    hook("SessionEnd")
    assert "paste this:\n  The user has deliberately undone" in project.turnctl("undo", 1).stderr
    assert "paste this:\n  The user has taken back" in project.turnctl("redo").stderr


@pytest.mark.parametrize("write", range(1, 41) if os.environ.get("TURND_TEST_SCALE") else [3, 27])
def test_the_next_command_settles_an_undo_whose_daemon_was_killed(home, write):
    project = home.project("shop", {f"d{n % 3}/f{n}": "before\n" for n in range(10)})
    before = project.tree()
    source = Path(__file__).parents[1] / "support/dying.py"
    command = [sys.executable, "-P", source, str(write)]
    with subprocess.Popen(command, env=home.environment, stderr=subprocess.DEVNULL) as daemon:
        try:
            until(home.daemon_pid, "the daemon")
            project.turn(dict.fromkeys(before, "after\n"))
            after = project.tree()
            assert "finished or rolled back" in project.turnctl("undo", 1, check=False).stderr
            assert daemon.wait() == DIED
        finally:
            daemon.kill()
    project.turnctl("log")
    assert project.tree() == (before if write > 21 else after)
    project.sync()
    assert len(project.changes()) == (20 if write > 21 else 10)


def test_a_plan_takes_in_a_write_that_only_the_sweep_finds(home):
    project = home.project("shop", {"f": text("a b c d e")})
    os.link(project.root / "f", home.folder / "link")
    project.turn({"f": text("ONE b c d e")})
    project.turn({"g": "unrelated\n"})
    (home.folder / "link").write_text(text("ONE b c d MINE"))

    project.turnctl("undo", 1)

    assert project.read("f") == text("a b c d MINE")


def test_a_refusal_is_withdrawn_if_the_sweep_finds_its_cause_gone(home):
    project = home.project("shop", {"f": text("a b c")})
    os.link(project.root / "f", home.folder / "link")
    project.turn({"f": text("ONE b c")})
    project.write("f", text("MINE b c"))
    assert project.turnctl("undo", 1, check=False).status == 3
    (home.folder / "link").write_text(text("ONE b c"))

    project.turnctl("undo", 1)

    assert project.read("f") == text("a b c")


def test_a_redo_that_is_refused_can_still_be_made(home):
    project = home.project("shop", {"f": text("a b c")})
    project.sync()
    project.write("f", text("a PRECIOUS c"))
    project.turnctl("discard", "--yes")
    project.write("f", text("a OTHER c"))

    assert project.turnctl("redo", "--skip-conflicts", check=False).status == 3
    project.turnctl("redo", "--with-dependents")

    assert project.read("f") == text("a PRECIOUS c")


def test_a_purged_file_is_named_and_the_rest_is_undone(home):
    project = home.project("shop", {"f": text("a")})
    project.turn({".env": "KEY=secret\n"})
    project.turn({".env": "KEY=\n", "f": text("b")})
    project.turnctl("purge", ".env", "--yes")

    assert ".env is left as it is" in project.turnctl("undo", 2).stderr
    assert (project.read("f"), project.read(".env")) == (text("a"), "KEY=\n")


def test_undoing_the_move_of_a_repository_says_that_its_git_folder_stays(home):
    project = home.project("shop", {"f": ""})
    home.project("shop/inner", {"x": "1\n"})
    with project.open_turn():
        (project.root / "inner").rename(project.root / "moved")

    assert "moved/.git stays, though its files move" in project.turnctl("undo", 1).stderr
