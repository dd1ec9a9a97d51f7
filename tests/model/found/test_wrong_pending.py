"""Wrong pending states that random histories have turned up, each in its smallest form."""

import pytest

from tests.model.found.support import USER, forget, function, without
from tests.support.desk import Desk, Moved, repository
from turnd.model import GIT, Credit, Evidence
from turnd.store.weaves import link_now


def test_a_sessions_uncommitted_diff_leaves_out_its_undone_turns(tmp_path):
    desk = Desk(tmp_path, {"f": "a\n"})
    desk.turn({"f": "a\nb\n"})
    desk.turn({"f": "a\nc\n"})
    desk.undo(2)
    assert without(desk, "s1") == "a\n"


def test_undoing_with_dependents_brings_no_line_back_without_its_function(tmp_path):
    desk = Desk(tmp_path, {"f": "import os\n"})
    desk.turn({"f": "import os\n" + function("a", "one()")})
    desk.change("f", "import os\n" + function("a", "one()", "two()"), USER)
    desk.turn({"f": "import os\n" + function("b", "three()")})
    desk.run(desk.api.plan_undo(desk.work(1), with_dependents=True)._plan)
    assert desk.read("f") == "import os\n"


def test_a_removal_that_a_restore_makes_stand_again_is_pending_and_can_be_undone(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\nc\n"})
    desk.turn({"f": "a\nnew\n"})
    desk.restore(1)
    desk.turn({"f": "a\nc\n"}, author="s2")
    desk.restore(1, after=True)
    assert without(desk, "pending") == "a\nb\nc\n"
    desk.undo(1)
    assert desk.read("f") == "a\nb\nc\n"


def test_work_that_is_redone_after_a_commit_of_other_work_is_pending(home):
    desk = repository(home, {"f": "a\nb\nc\n"})
    desk.turn({"f": "a\nb\nc\nnew()\n"})
    desk.change("f", "A\nb\nc\nnew()\n", USER)
    desk.undo(1)
    desk.sh("commit", "-qam", "mine")
    desk.redo()
    assert desk.pending() == [1]


def test_an_agents_stash_and_pop_do_not_make_an_older_removal_pending(home):
    desk = repository(home, {"f": "a\nold()\nz\n"})
    desk.turn({"f": "a\nz\n"})
    forget(desk, 1)
    turn = desk.turn({"f": "a\nold()\nz\n"})
    desk.change("f", "a\nz\n", Credit("s1", Evidence.SHELL, turn))
    assert desk.pending() == []


def test_a_change_that_is_only_partly_pending_is_named_when_it_is_taken_along(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f.py": function("a", "one()")})
    users = desk.change("f.py", function("b", "two()") + function("a", "  one()"), USER)
    plan = desk.api.plan_undo(desk.work("pending"), with_dependents=True)
    assert [change.id for change in plan.taken_along] == [users.id]


def test_undone_work_stays_undone_when_the_removal_that_it_had_reversed_is_forgotten(tmp_path):
    first, second = function("a", "one()"), function("b", "two()")
    desk = Desk(tmp_path, {"f": first + second})
    desk.turn({"f": first})
    desk.turn({"f": first + second})
    desk.undo(2)
    desk.undo(1)
    forget(desk, 1)
    assert desk.pending() == []


def test_a_stash_and_its_pop_are_no_work_after_the_rename_that_they_carried_is_forgotten(home):
    text = function("a", "one()")
    desk = repository(home, {"f": text})
    desk.turn({"g": Moved("f")})
    for path, content in (("g", None), ("f", text), ("f", None)):
        desk.change(path, content, Credit("s1", Evidence.TOOL, 2))
    desk.turn({"g": text})
    desk.store.turns.save(desk.store.turns.get(2)._replace(start=2))
    forget(desk, 1)
    assert desk.pending() == []


def test_a_rename_stays_pending_through_a_stash_when_other_work_is_kept(home):
    start = function("a", "one()")
    desk = repository(home, {"f": start})
    desk.turn({"f": "import json\n" + start})
    desk.keep(1)
    desk.turn({"g": Moved("f")})
    for path, content in (("g", None), ("f", start), ("f", None)):
        desk.change(path, content, Credit("s1", Evidence.TOOL, 3))
    desk.turn({"g": "import json\n" + start})
    (file,) = desk.work("pending").diff().files
    assert (file.old_path, file.path) == ("f", "g")


def test_deleting_a_file_is_pending_after_a_switch_of_branch_there_and_back(home):
    content = function("load", "one()")
    desk = repository(home, {"f": content})
    for version in (None, content):
        desk.change("f", version, Credit(GIT, Evidence.REFLOG))
    desk.turn({"f": None})
    assert desk.pending() == [1]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_linked_change_that_brings_a_line_back_shows_it(tmp_path, end):
    desk = Desk(tmp_path, {"f": f"first()\none(){end}"})
    desk.turn({"f": f"first()\ntwo(){end}"})
    desk.turn({"f": f"first()\none(){end}"})
    link_now(desk.store, desk.store.ledger.select())
    (file,) = desk.work(2).diff().files
    assert [line.text.strip() for line in file.hunks[0].changed] == [b"two()", b"one()"]
