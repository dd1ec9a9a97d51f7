"""Wrong authors that random histories have turned up, each in its smallest form."""

import pytest

from tests.model.found.support import GUARD, USER, authors, forget, function
from tests.support.desk import Desk, Moved
from turnd.model import GIT, Credit, Evidence
from turnd.store.weaves import link_now


@pytest.mark.parametrize("linked", [False, True])
def test_forgetting_an_undone_turn_gives_turnd_no_line_whenever_it_was_linked(tmp_path, linked):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": "a\nc\n"})
    link_now(desk.store, desk.store.ledger.select() * linked)
    desk.undo(1)
    forget(desk, 1)
    assert authors(desk) == [None, None]


def test_a_later_rename_does_not_make_a_new_file_a_copy_of_the_one_that_moves(tmp_path):
    desk = Desk(tmp_path, {"f": "import os\nimport sys\n"})
    desk.turn({"f": "import os\n"})
    desk.turn({"g": "import os\n"}, author="s2")
    desk.turn({"g": None})
    desk.turn({"g": Moved("f")})
    desk.undo("3..4")
    assert authors(desk, "g") == ["s2"]


def test_a_missing_line_end_outlasts_the_forgetting_of_an_edit_and_an_undone_rename(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": "new\na\nb\n"})
    desk.turn({"f": "new\na"})
    desk.turn({"g": Moved("f")})
    desk.undo(3)
    forget(desk, 2)
    forget(desk, 3)
    assert authors(desk) == ["s1", None]


def test_boilerplate_in_a_new_function_is_new_though_the_same_was_removed_from_one_that_is_gone(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()", GUARD, "two()")})
    desk.change("f", function("a", "one()", "two()"), USER)
    desk.change("f", function("b", "three()", "four()"), USER)
    desk.turn({"f": function("b", "three()", GUARD, "four()")})
    assert authors(desk)[2:6] == ["s1"] * 4


def test_a_restored_file_is_not_turnds_work_once_its_deletion_is_forgotten(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"g": "g\n"})
    desk.turn({"f": None})
    forget(desk, 2)
    desk.restore(1, after=True)
    forget(desk, 1)
    assert authors(desk) == [None, None]


def test_some_lines_of_a_deleted_file_come_back_as_their_writers_where_another_file_has_been(tmp_path):
    desk = Desk(tmp_path, {"f": "one\ntwo\n", "g": ""})
    desk.turn({"f": None})
    desk.change("f", Moved("g"), USER)
    desk.change("f", None, USER)
    desk.run(desk.api.plan_undo(desk.work(1).lines({1: [0]}))._plan)
    assert (desk.read("f"), authors(desk)) == ("one\n", [None])


def test_a_line_that_a_stash_showed_is_not_the_agents_when_git_brings_it_back(tmp_path):
    old, new = function("a", "one()", "removed_before_the_history()"), function("a", "one()")
    desk = Desk(tmp_path, {"f": new})
    for content in (old, new):
        desk.change("f", content, Credit("s1", Evidence.TOOL, 1))
    desk.change("f", old, Credit(GIT, Evidence.REFLOG))
    assert authors(desk) == [None, None, GIT]
