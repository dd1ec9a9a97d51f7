"""What stays pending, and whose it stays."""

import time

import pytest

from tests.support.desk import Executable, Moved, repository
from tests.support.weaving import text
from turnd.audit.erasures import destroyed_work
from turnd.model import GIT, NOBODY, Credit, Evidence
from turnd.views.diff import SelectionDiff
from turnd.views.standing import Standing
from turnd.views.uncommitted import uncommitted_files

START = {"gone": text("a b"), "old": text("c d"), "tool": text("e")}
THERE = {"gone": None, "new": Moved("old"), "tool": Executable(text("e")), "made": text("f")}
BACK = {"gone": text("a b"), "old": Moved("new"), "tool": text("e"), "made": None}
LONG = [f"w{n}" for n in range(30)]


def stash_and_pop(desk, credit):
    for files in (BACK, THERE):
        for path, content in files.items():
            desk.change(path, content, credit)


def authors(desk):
    return {file.path: list(file.shares) for file in uncommitted_files(desk.store, desk.git)}


@pytest.mark.parametrize("action", ["commit", "undo"])
@pytest.mark.parametrize(
    "round_trip",
    [
        lambda desk: stash_and_pop(desk, NOBODY),
        lambda desk: stash_and_pop(desk, Credit(GIT, Evidence.REFLOG)),
        lambda desk: (desk.undo(1), desk.redo()),
    ],
    ids=["stash", "switch", "redo"],
)
def test_a_files_existence_name_and_mode_stay_their_authors_after_a_round_trip(home, round_trip, action):
    desk = repository(home, START)
    start = desk.tree()
    desk.turn(THERE)
    round_trip(desk)
    assert authors(desk) == {path: ["s1"] for path in THERE}

    if action == "commit":
        desk.commit("pending")
    else:
        desk.undo("pending")
        assert desk.tree() == start
    assert desk.sh("status", "--porcelain") == ""


def test_an_agents_stash_and_pop_takes_none_of_the_users_files_over(home):
    desk = repository(home, START)
    for path, content in THERE.items():
        desk.change(path, content)
    tree = desk.tree()
    stash_and_pop(desk, Credit("s1", Evidence.SHELL, desk.turn({})))

    assert authors(desk) == {path: ["outside"] for path in THERE}
    assert not desk.commit("s1", message="nothing").plan.files
    desk.undo("pending")
    assert desk.tree() == tree


def test_removing_a_line_that_says_nothing_is_still_the_agents_after_a_stash_and_pop(home):
    desk = repository(home, {"f": text("one } two")})
    desk.turn({"f": text("one two")})
    desk.change("f", text("one } two"))
    desk.change("f", text("one two"))

    assert (authors(desk), desk.pending()) == ({"f": ["s1"]}, [1])


def test_a_stash_does_not_make_a_new_file_the_one_whose_name_it_took(home):
    desk = repository(home, {"f": text("one two")})
    desk.turn({"g": Moved("f")})
    desk.turn({"f": text("new")})
    for path, content in [("f", "one two"), ("g", None), ("f", "new"), ("g", "one two")]:
        desk.change(path, content and text(content))

    desk.commit("pending")

    assert desk.sh("status", "--porcelain") == ""


def test_pending_shows_and_numbers_only_the_hunks_that_are_pending(home):
    desk = repository(home, {"f": text(" ".join(LONG))})
    desk.turn({"f": text(" ".join(["KEPT", *LONG[1:14], "UNDONE", *LONG[15:29], "OPEN"]))})
    desk.keep(1, hunks=[1])
    desk.undo(1, hunks=[2])

    [file] = SelectionDiff(desk.store, desk.select("pending")).files
    assert (file.counts, [line.text for line in file.lines if line.change]) == ((1, 1), [b"w29\n", b"OPEN\n"])
    desk.undo("pending", hunks=[1])
    assert desk.words() == " ".join(["KEPT", *LONG[1:]])


def test_a_file_that_is_deleted_and_written_anew_is_pending_as_an_edit(home):
    desk = repository(home, {"f": text("one two")})
    credit = Credit("s1", Evidence.TOOL, desk.turn({"f": None}))
    desk.change("f", text("one two three"), credit)

    [file] = SelectionDiff(desk.store, desk.select("pending")).files
    assert (file.status, file.counts) == ("modified", (1, 0))


def erasing_turn(desk, files):
    desk.clock = time.time()
    turn = desk.store.turns.get(desk.turn(files))
    desk.store.turns.set_audited(turn.number, *destroyed_work(desk.store, desk.git, turn))


def test_wiping_the_users_work_is_pending_though_git_sees_no_change(home):
    desk = repository(home, {"f": text("one two")})
    desk.change("f", text("one two mine"))
    desk.change("notes", text("only copy"))
    mine = desk.tree()
    erasing_turn(desk, {"f": text("one two"), "notes": None})

    assert desk.pending() == [1]
    files = SelectionDiff(desk.store, desk.select(1)).files
    assert list(map(desk.standings, files)) == [[Standing.PENDING]] * 2
    desk.keep(1)
    assert desk.pending() == []
    desk.keep(1, kept=False)
    desk.undo("pending")
    assert (desk.tree(), desk.pending()) == (mine, [])


@pytest.mark.parametrize("selector", ["pending", "s1"])
@pytest.mark.parametrize("is_older_than_the_history", [False, True])
def test_undoing_a_move_to_another_file_keeps_the_users_uncommitted_lines(
    home, selector, is_older_than_the_history
):
    kept, mine = "import json\n", "def mine():\n    return by_hand(1)\n    return by_hand(2)\n"
    desk = repository(home, {"f": kept + mine * is_older_than_the_history}, commit=False)
    (desk.root / "f").write_text(kept)
    desk.sh("add", "f")
    desk.git.run("commit", "-qm", "start", variables={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    (desk.root / "f").write_text(kept + mine)
    if not is_older_than_the_history:
        desk.change("f", kept + mine)
    erasing_turn(desk, {"f": kept, "g": mine})

    assert desk.store.turns.get(1).warnings == ()
    desk.undo(selector)
    assert (desk.read("f"), (desk.root / "g").exists()) == (kept + mine, False)


def test_an_erasure_that_is_committed_at_once_is_not_pending(home):
    desk = repository(home, {"f": text("one two")})
    desk.change("f", text("one two mine"))
    erasing_turn(desk, {"f": text("one two theirs")})
    desk.sh("commit", "-qam", "work")

    assert desk.pending() == []


@pytest.mark.parametrize("action", ["commit", "undo"])
@pytest.mark.parametrize("selector", ["pending", "s1", "1..2"])
def test_a_rename_is_one_file_though_its_old_name_came_back_for_a_while(home, action, selector):
    desk = repository(home, {"f": text("one two")})
    desk.turn({"f": text("one two three")})
    desk.turn({"g": Moved("f")})
    desk.change("f", text("one two"))
    desk.change("f", None)

    assert authors(desk) == {"g": ["s1"]}
    getattr(desk, action)(selector)
    assert desk.sh("status", "--porcelain") == ""
    assert desk.pending() == []
