"""Ordinary code through the command line, where guessing which line is which would garble it."""

import os
import shlex
import subprocess
import sys

import pexpect
import pytest

from tests.support.code import LOAD, SAVE, module
from tests.support.waiting import until
from tests.support.weaving import text

LONG = [f"w{n}" for n in range(30)]


def edited(**words):
    return text(" ".join(words.get(word, word) for word in LONG))


def authors(project, path):
    return [line["author"] for line in project.json("blame", path)]


def pending(project):
    return {file["path"]: file for file in project.json("show", "pending")["files"]}


def signed(hunk):
    return [line["sign"] + line["text"] for line in hunk["lines"] if line["sign"] != " "]


@pytest.mark.parametrize(("agents", "yours"), [(LOAD, SAVE), ("import json\n", "import json\n")])
def test_what_you_type_where_work_was_undone_is_yours(home, agents, yours):
    project = home.project("shop", {"m.py": module()})
    project.turn({"m.py": module(agents)})
    project.turnctl("undo", 1)
    project.write("m.py", module(yours))

    project.turnctl("undo", "pending")

    assert project.read("m.py") == module(yours)
    assert authors(project, "m.py").count("outside") == yours.count("\n")
    project.commit()
    assert "m.py" not in project.turnctl("notes", "--dry-run", check=False).stdout


@pytest.fixture
def replaced(home):
    """Turn 1 deletes `load`, and turn 2 writes `save` in its place."""
    project = home.project("shop", {"m.py": module(LOAD)})
    project.turn({"m.py": module()})
    project.turn({"m.py": module(SAVE)})
    return project


def test_committing_a_function_where_another_was_deleted_keeps_both_whole(replaced):
    replaced.turnctl("commit", 2, "-m", "save")
    assert replaced.git("show", "HEAD:m.py") == module(LOAD, SAVE)


def test_undoing_a_deletion_where_another_function_was_written_keeps_both_whole(replaced):
    replaced.turnctl("undo", 1)
    assert replaced.read("m.py") == module(LOAD, SAVE)


def test_redoing_a_function_where_you_typed_another_keeps_both_whole(home):
    project = home.project("shop", {"m.py": module()})
    project.turn({"m.py": module(LOAD)})
    project.turnctl("undo", 1)
    project.write("m.py", module(SAVE))
    project.turnctl("redo")
    assert project.read("m.py") == module(LOAD, SAVE)


A, B, C = (f"def {name}():\n    start_{name}()\n    check_{name}()\n    end_{name}()\n\n\n" for name in "abc")
SHORT_A = A.replace("    check_a()\n", "")


@pytest.mark.parametrize(
    "later", [B + C, B + C + SHORT_A, B + SHORT_A + C], ids=["deleted", "last", "between"]
)
def test_a_removed_line_returns_to_its_own_function_or_not_at_all(home, later):
    project = home.project("shop", {"m.py": A + B + C})
    project.turn({"m.py": SHORT_A + B + C})
    project.turn({"m.py": later})
    result = project.turnctl("undo", 1, check=False)
    assert (result.status, project.read("m.py")) in [(3, later), (0, later.replace(SHORT_A, A))]
    assert result.status == 3 or SHORT_A in later


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "\n"])
def test_undoing_two_appends_oldest_first_gives_back_a_missing_final_newline(home, end, last):
    last = last and end
    project = home.project("shop", {"f": f"a{end}b"})
    project.turn({"f": f"a{end}b{end}c{last}"})
    project.turn({"f": f"a{end}b{end}c{end}d{last}"})
    project.turnctl("undo", 1)
    project.turnctl("undo", 2)
    assert project.read("f") == f"a{end}b"
    assert project.json("changes") == []


@pytest.mark.parametrize("shown", [[], ["--uncommitted"], ["--", "g"], ["--uncommitted", "--", "g"]])
@pytest.mark.parametrize("paths", [[], ["--", "g"]])
def test_a_hunk_has_one_number_whatever_filter_shows_it(home, shown, paths):
    project = home.project("shop", {"f": edited(), "g": edited()})
    project.turn({"f": edited(w1="ONE"), "g": edited(w1="TWO")})
    project.commit()
    project.turn({"g": edited(w1="TWO", w14="THREE", w28="FOUR")})
    hunks = [hunk for file in project.json("show", "s1", *shown)["files"] for hunk in file["hunks"]]
    [number] = [hunk["number"] for hunk in hunks if "+THREE" in signed(hunk)]

    project.turnctl("undo", "s1", "--hunk", number, *paths)

    assert (number, project.read("g")) == (3, edited(w1="TWO", w28="FOUR"))


def test_a_hunk_that_a_filter_hides_is_refused_and_one_that_it_uncovers_has_a_new_number(home):
    project = home.project("shop", {"f": edited()})
    project.turn({"f": edited(w1="ONE", w28="TWO")})
    project.commit()
    project.turn({"f": edited(w28="TWO")})
    assert [hunk["number"] for hunk in project.json("show", "s1", "--uncommitted")["files"][0]["hunks"]] == [
        2
    ]
    refused = project.turnctl("undo", "s1", "--hunk", 1, check=False)
    assert "Hunk 1 is not part of the uncommitted work of s1, which has hunk 2" in refused.stderr
    project.turnctl("undo", "s1", "--hunk", 2)
    assert project.read("f") == edited(w1="ONE", w28="TWO")


def test_a_hunk_of_repeated_lines_that_returns_to_an_earlier_version_can_be_kept(home):
    same, gap = "x\nx\n}\n", edited()
    versions = [
        same + gap + same,
        same * 2 + gap + same * 2,
        "x\n}\n" + gap + "}\n",
        same * 2 + gap + same * 2,
    ]
    project = home.project("shop", {"f": gap})
    for version in versions:
        project.turn({"f": version})
    project.turnctl("keep", "1..3")
    first, second = project.json("show", 4)["files"][0]["hunks"]

    project.turnctl("keep", 4, "--hunk", 1)
    assert [sorted(signed(hunk)) for hunk in pending(project)["f"]["hunks"]] == [sorted(signed(second))]
    project.turnctl("keep", 4, "--hunk", 2)
    assert signed(first)
    assert pending(project) == {}


@pytest.mark.parametrize("half", [["commit", "-am", "x"], ["add", "-u"], ["add", "g"]], ids=" ".join)
def test_a_rename_is_committed_though_git_has_half_of_it(home, half):
    project = home.project("shop", {"f": edited(), "other": "x\n"})
    with project.open_turn():
        os.rename(project.root / "f", project.root / "g")
    project.git(*half)
    project.turnctl("commit", 1, "-m", "move")
    assert project.git("ls-tree", "--name-only", "HEAD").split() == ["g", "other"]
    assert (project.git("show", "HEAD:g"), project.git("status", "--porcelain")) == (edited(), "")


def test_a_file_moved_over_another_keeps_its_owners_and_both_come_back(home):
    project = home.project("shop", {"f": edited(), "g": "old\ncontent\n"})
    project.sync()
    project.write("f", edited(w1="mine"))
    project.sync()
    before = authors(project, "f")
    with project.open_turn():
        os.rename(project.root / "f", project.root / "g")
    assert authors(project, "g") == before == [None, "outside"] + [None] * 28
    project.turnctl("undo", 1)
    assert (project.read("f"), project.read("g")) == (edited(w1="mine"), "old\ncontent\n")


@pytest.mark.parametrize("selector", ["1", "pending", "s1"])
def test_a_rename_is_undone_after_a_stash_that_held_half_of_it(home, selector):
    project = home.project("shop", {"f": edited()})
    start = project.tree()
    with project.open_turn():
        os.rename(project.root / "f", project.root / "g")
        project.sync()
        project.write("g", edited(w1="ONE"))
    for step in (["stash"], ["stash", "pop"]):
        project.git(*step)
        project.sync()
    project.turnctl("undo", selector)
    assert (project.tree(), pending(project), project.json("changes")) == (start, {}, [])


@pytest.mark.parametrize("selectors", [["2", "1"], ["pending"], ["1..2"]])
def test_a_file_that_became_a_symlink_is_undone_whole(home, selectors):
    project = home.project("shop", {"f": edited()})
    (project.root / "f").chmod(0o755)
    project.commit()
    start = project.tree()
    project.turn({"f": edited(w1="ONE")})
    with project.open_turn():
        project.write("f", None)
        (project.root / "f").symlink_to("elsewhere")
    for selector in selectors:
        project.turnctl("undo", selector)
    assert (project.tree(), pending(project)) == (start, {})


@pytest.fixture
def debugged(home):
    """A turn adds three lines, and the user deletes the middle one."""
    project = home.project("shop", {"f": text("a z")})
    project.turn({"f": text("a one print(debug) two z")})
    project.write("f", text("a one two z"))
    return project


@pytest.mark.parametrize("selector", ["s1", "pending"])
def test_committing_work_as_it_stands_leaves_out_the_line_that_you_deleted(debugged, selector):
    said = debugged.turnctl("commit", selector, "-m", "work").stderr
    assert debugged.git("show", "HEAD:f") == text("a one two z")
    assert "Left out" in said
    assert "- print(debug)" in said


@pytest.mark.parametrize("command", [["commit", "1", "-m", "work"], ["stage", "1"]], ids=lambda c: c[0])
def test_a_turn_is_given_to_git_as_recorded_and_the_deleted_line_is_named(debugged, command):
    said = debugged.turnctl(*command).stderr
    assert debugged.git("show", ":f") == text("a one print(debug) two z")
    assert "f:3: an outside edit (c2) removed or rewrote them\n    - print(debug)" in said


@pytest.mark.parametrize(("answer", "staged"), [("", "a one two z"), ("n", "a one print(debug) two z")])
def test_on_a_terminal_the_deleted_line_can_be_left_out(debugged, answer, staged):
    child = pexpect.spawn(
        "turnctl", ["stage", "1"], cwd=str(debugged.root), env=debugged.home.environment, timeout=60
    )
    with child:
        child.expect_exact("Leave them out?")
        child.sendline(answer)
        child.expect(pexpect.EOF)
    assert debugged.git("show", ":f") == text(staged)


_LOGGER = """
import time
while True:
    with open("logs/app.log", "a") as log:
        print(time.time(), file=log)
    time.sleep(0.002)
"""


def test_a_log_that_keeps_growing_is_named_with_the_command_that_undoes_the_rest(home):
    project = home.project("shop", {"f": "old\n", "logs/app.log": "start\n"})
    project.turn({"f": "new\n", "logs/app.log": "start\nof the turn\n"})
    with subprocess.Popen([sys.executable, "-c", _LOGGER], cwd=project.root) as logger:
        try:
            until(lambda: project.read("logs/app.log").count("\n") > 5, "the log to grow")
            refused = project.turnctl("undo", 1, "--", ".", check=False)
            assert (refused.status, project.read("f")) == (3, "new\n")
            assert "logs/app.log changed" in refused.stderr
            project.run(*shlex.split(refused.stderr.split("`")[1]), check=True)
        finally:
            logger.kill()
    assert project.read("f") == "old\n"
    assert "of the turn" in project.read("logs/app.log")


@pytest.mark.parametrize("command", ["log", "check"])
def test_a_deleted_database_is_named_with_the_way_to_repair_it(project, command):
    project.turn({"f": "one\n"})
    label = project.store_folder / "label.json"
    until(lambda: label.exists() and '"turns": 1' in label.read_text(), "the label")
    project.home.kill_daemon()
    for part in project.store_folder.glob("history.db*"):
        part.unlink()

    result = project.turnctl(command, check=False)

    assert result.status == 1
    assert "history.db" in result.stdout + result.stderr
    assert "is missing" in result.stdout + result.stderr
    assert "turnctl check --repair" in result.stderr
    project.turnctl("check", "--repair")
    assert project.turn({"f": "two\n"}) == 2


def test_self_is_the_session_of_the_agent_that_asks(project):
    project.turn({"f": "one\n"})
    with project.store() as store:
        key = store.sessions.get(1).key
    assert "+one" in project.turnctl("show", "self", env={"TURND_SESSION": key}).stdout
    assert "no recorded agent runs this one" in project.turnctl("show", "self", check=False).stderr
