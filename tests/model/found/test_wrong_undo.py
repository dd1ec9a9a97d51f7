"""Wrong undos that random histories have turned up, each in its smallest form."""

import pytest

from tests.model.found.support import GUARD, USER, authors, forget, function
from tests.support.desk import Desk, Executable, Link, Moved, repository
from turnd.errors import Conflict
from turnd.model import GIT, OUTSIDE, Credit, Evidence
from turnd.plans.undo import OnConflict


def test_undoing_pending_work_takes_out_the_lines_with_which_it_reverted_the_users(tmp_path):
    first, users = function("a", "one()", "two()"), function("a", "uno()", "dos()")
    desk = Desk(tmp_path, {"f": first + "END = 1\n"})
    desk.change("f", users + "END = 1\n", USER)
    desk.turn({"f": first})
    desk.undo("pending")
    assert desk.read("f") == users + "END = 1\n"


def test_a_function_does_not_come_back_above_a_line_that_was_added_to_its_neighbour(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()") + "\n" + function("b", "two()")})
    desk.turn({"f": function("a", "one()")})
    desk.turn({"f": function("a", "one()", "three()")})
    with pytest.raises(Conflict):
        desk.undo(1)


def test_a_function_does_not_come_back_around_boilerplate_that_another_has_taken_up(tmp_path):
    first, end = function("a", GUARD, "one()"), "END = 1\n"
    desk = Desk(tmp_path, {"f": first + end})
    desk.turn({"f": function("b", "two()", GUARD, "three()") + end})
    desk.turn({"f": end})
    desk.turn({"f": first + end}, author="s2")
    with pytest.raises(Conflict):
        desk.undo(2)


def test_a_line_that_an_undone_turn_wrote_and_replaced_is_its_next_writers(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nfirst()\nz\n"})
    desk.turn({"f": "a\nsecond()\nz\n"})
    desk.turn({"f": "a\nthird()\nz\n"})
    desk.undo("1..2")
    desk.change("f", "a\nsecond()\nz\n", USER)
    assert (authors(desk), desk.pending()) == ([None, OUTSIDE, None], [])


def test_restoring_a_file_that_another_was_moved_over_keeps_the_writers_of_both(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f": "one\n"})
    desk.turn({"g": "two\n"}, author="s2")
    desk.turn({"g": None})
    desk.turn({"g": Moved("f")})
    desk.restore(3)
    assert (desk.words("f"), desk.words("g")) == ("one", "two")
    assert (authors(desk, "f"), authors(desk, "g")) == (["s1"], ["s2"])


def test_git_does_not_hold_a_new_function_that_shares_boilerplate_with_one_removed_before_the_history(home):
    start = "import os\n"
    desk = repository(home, {"f": start + function("a", "one()", GUARD, "two()")})
    desk.turn({"f": start})
    forget(desk, 1)
    desk.turn({"f": start + function("b", GUARD, "three()")})
    desk.undo("pending")
    assert desk.read("f") == start


def test_a_line_of_a_function_does_not_fall_to_the_one_that_it_replaced(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"f": function("b", "two()")})
    desk.change("f", function("b", "two()", "three()"), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_putting_lines_inside_a_new_block_is_not_mere_layout(tmp_path):
    desk = Desk(tmp_path, {"f.py": function("a", "one()", "two()", "kept()")})
    desk.turn({"f.py": function("b", "three()", "kept()")})
    desk.change("f.py", function("b", "if ready:", "    three()", "    kept()"), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_undoing_pending_work_brings_back_what_was_uncommitted_when_the_history_began(home):
    desk = repository(home, {"f": "a\nz\n"})
    desk.turn({"f": "a\nmine()\nz\n"})
    forget(desk, 1)
    desk.turn({"f": "a\ntheirs()\nz\n"})
    desk.undo("pending")
    assert desk.words() == "a mine() z"


def test_kept_work_that_was_undone_does_not_keep_a_new_file(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f": "a\nb\n"})
    desk.turn({"f": "a\n"})
    desk.keep(2)
    desk.undo(2)
    desk.undo("pending")
    assert desk.tree() == {}


def test_a_line_does_not_come_back_to_a_function_that_was_undone(tmp_path):
    start = function("a", "one()")
    desk = Desk(tmp_path, {"f": start})
    desk.turn({"f": start + function("b", "two()", "three()")})
    desk.turn({"f": start + function("b", "three()")}, author="s2")
    desk.undo("s1")
    assert desk.undo(2).already_undone
    assert desk.read("f") == start


def test_a_line_that_came_with_new_layout_is_not_left_in_another_function(tmp_path):
    desk = Desk(tmp_path, {"f.py": function("a", "one()")})
    desk.turn({"f.py": function("b", "two()")})
    desk.change("f.py", function("b", "  three()", "  two()"), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_a_function_does_not_leave_without_the_line_that_an_undo_put_back_in_it(tmp_path):
    other = function("b", "three()")
    desk = Desk(tmp_path, {"f": function("a", "one()", "two()") + other})
    desk.turn({"f": function("a", "two()") + other})
    desk.turn({"f": other})
    desk.turn({"f": function("a", "two()") + other})
    desk.undo(1)
    with pytest.raises(Conflict):
        desk.undo(3)


def test_restoring_one_file_in_the_place_of_another_keeps_its_writers(tmp_path):
    desk = Desk(tmp_path, {"g": "old\n"})
    desk.turn({"f": "new\n"})
    desk.turn({"g": None})
    desk.turn({"g": Moved("f")})
    desk.undo("1..3")
    desk.restore(3, after=True)
    assert (desk.words("g"), authors(desk, "g")) == ("new", ["s1"])


def test_a_return_to_an_earlier_version_brings_its_blocks_back_despite_shared_lines(tmp_path):
    a, b, c, d = (function(name, f"{name}1()", GUARD) for name in "abcd")
    desk = Desk(tmp_path, {"f": a + b})
    desk.turn({"f": a})
    desk.change("f", c + d, USER)
    desk.change("f", a + b, USER)
    desk.undo(1)
    assert desk.read("f") == a + b


def test_an_undo_does_not_bring_back_a_function_that_was_written_again_elsewhere(tmp_path):
    a, b, c = (function(name, f"{name}1()", f"{name}2()") for name in "abc")
    desk = Desk(tmp_path, {"f": a + b + c})
    desk.turn({"f": b + c})
    desk.change("f", b + c + function("a", "mine()"), USER)
    with pytest.raises(Conflict, match="wrote again a block"):
        desk.undo(1)


def test_a_line_does_not_return_without_its_function_when_that_was_renamed_and_removed(tmp_path):
    first = function("a", "one()")
    desk = Desk(tmp_path, {"f": first})
    desk.turn({"f": first + function("b", "two()")})
    desk.turn({"f": first + function("b", "two()", "three()")})
    desk.change("f", first + function("c", "two()", "three()"), USER)
    desk.change("f", first, USER)
    desk.undo(1, on_conflict=OnConflict.TAKE_DEPENDENTS)
    assert desk.read("f") == first


def test_undoing_two_turns_that_cancel_out_undoes_the_one_that_still_stands(tmp_path):
    desk = Desk(tmp_path, {"f": "import json\nEND = 1\n"})
    desk.turn({"f": "END = 1\n"})
    desk.turn({"f": "import json\nEND = 1\n"})
    desk.undo(2)
    desk.undo("1..2")
    assert desk.read("f") == "import json\nEND = 1\n"


def test_an_undo_never_writes_a_symlink_and_lines_into_one_file(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": Link("target")})
    desk.turn({"f": "c\n"})
    desk.change("f", Link("target"), USER)
    desk.turn({"f": "d\n"})
    with pytest.raises(Conflict, match="outside edit"):
        desk.undo("pending")


def test_a_later_line_does_not_end_up_in_a_function_that_comes_back_in_the_place_of_its_own(tmp_path):
    old, new = function("a", "one()"), function("b", "two()")
    desk = Desk(tmp_path, {"f": old})
    desk.change("f", new + old.replace("a()", "a(x)"), Credit("s1", Evidence.TOOL, 1))
    desk.turn({"f": new})
    desk.turn({"f": function("b", "two()", "three()")})
    with pytest.raises(Conflict):
        desk.undo("1")


def test_undoing_a_session_gives_back_the_mode_that_the_user_set_between_its_turns(tmp_path):
    desk = Desk(tmp_path, {"f": "a\n"})
    desk.turn({"f": "a\nb\n"})
    desk.change("f", Executable("a\nb\n"), USER)
    desk.turn({"f": "a\n"})
    desk.undo("1..2")
    assert (desk.root / "f").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("body", [("one()", "late()", "two()"), ("one()", "two()", "late()")])
def test_reformatting_does_not_hide_a_later_line_inside_the_work_that_is_undone(tmp_path, body):
    first = function("a", "zero()")
    desk = Desk(tmp_path, {"f.py": first})
    desk.turn({"f.py": first + function("b", "one()", "two()")})
    desk.turn({"f.py": first + function("b", *body)})
    desk.change("f.py", (first + function("b", *body)).replace("    ", "  "), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_reformatting_does_not_hide_a_later_line_inside_a_body_that_is_undone(tmp_path):
    desk = Desk(tmp_path, {"f.py": function("a", "zero()")})
    desk.turn({"f.py": function("a", "one()", "two()") + function("b", "three()")})
    desk.turn({"f.py": function("a", "one()", "late()", "two()") + function("b", "three()")})
    desk.change("f.py", desk.read("f.py").replace("    ", "  "), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_a_turn_that_gives_the_user_their_edit_back_leaves_none_of_it_pending(tmp_path):
    start, users = function("a", "one()"), function("a", "uno()", "dos()")
    desk = Desk(tmp_path, {"f": start})
    desk.change("f", users, USER)
    desk.turn({"f": start})
    desk.turn({"f": users})
    desk.undo("pending")
    assert desk.read("f") == users


def test_a_function_comes_back_whole_above_one_that_a_turn_wrote_into_the_emptied_file(tmp_path):
    first, second = function("a", "one()"), function("b", GUARD, "two()")
    third = function("c", "three()", GUARD, "four()")
    desk = Desk(tmp_path, {"f": first + second})
    desk.turn({"f": second})
    desk.change("f", "", Credit("s1", Evidence.TOOL, 2))
    desk.turn({"f": third})
    desk.undo(1)
    assert desk.read("f") == first + third


def test_work_that_was_undone_and_redone_is_still_in_conflict_with_a_turn_that_reverted_it(tmp_path):
    old, new = function("a", "one()"), function("a", "uno()")
    desk = Desk(tmp_path, {"f": old})
    desk.turn({"f": new})
    desk.undo(1)
    desk.redo()
    desk.turn({"f": old})
    with pytest.raises(Conflict, match="turn 2"):
        desk.undo(1)


def test_work_that_is_taken_along_brings_no_line_back_without_its_function(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"f": function("a", "uno()")})
    desk.change("f", function("b", "two()") + function("a", "uno()"), USER)
    desk.change("f", function("b", "dos()") + function("a", "eins()"), USER)
    desk.turn({"f": function("a", "eins()")})
    desk.undo("s1", on_conflict=OnConflict.TAKE_DEPENDENTS)
    assert desk.read("f") == function("b", "two()") + function("a", "one()")


def test_a_function_does_not_come_back_into_the_middle_of_one_that_an_undo_brought_back(tmp_path):
    first = function("a", "one()", "two()")
    desk = Desk(tmp_path, {"f": first})
    desk.turn({"f": function("b", "three()", "four()")})
    desk.turn({"f": None}, author="s2")
    desk.turn({"f": function("c", "five()")})
    desk.undo("s1")
    desk.undo(2)
    assert desk.read("f") == first


def test_undoing_a_removal_does_not_bring_back_a_line_whose_writing_is_undone(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()", "two()")})
    desk.turn({"f": function("a", "uno()", "dos()")})
    desk.turn({"f": function("a", "uno()")}, author="s2")
    desk.undo("s1")
    desk.undo(2)
    assert desk.read("f") == function("a", "one()", "two()")


def test_undoing_the_move_of_an_empty_file_over_one_that_was_emptied(tmp_path):
    desk = Desk(tmp_path, {"f": "a\n"})
    desk.turn({"f": ""})
    desk.turn({"f": "b\n"})
    desk.turn({"f": "", "g": ""})
    desk.turn({"f": None})
    desk.turn({"f": Moved("g")})
    desk.undo("pending")
    assert (desk.read("f"), (desk.root / "g").exists()) == ("a\n", False)


def test_a_rewrite_that_git_brought_back_after_a_restore_is_undone_whole(tmp_path):
    old, new = function("a", "one()"), function("b", "one()")
    desk = Desk(tmp_path, {"f": "import json\n\n" + old + "END = 1\n"})
    desk.turn({"f": "import json\n\n" + new + "END = 1\n"})
    desk.turn({"f": "import json\n\n" + new})
    desk.restore(1)
    desk.change("f", "import json\n\n" + new + "END = 1\n", Credit(GIT, Evidence.NONE))
    desk.undo(1)
    assert desk.read("f") == "import json\n\n" + old + "END = 1\n"


def test_a_function_does_not_come_back_around_one_that_reused_its_boilerplate(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", GUARD, "one()")})
    emptying = desk.change("f", "", Credit("s1", Evidence.TOOL, 1))
    desk.turn({"f": function("b", GUARD, "two()")})
    with pytest.raises(Conflict):
        desk.undo(f"c{emptying.id}")


@pytest.mark.parametrize("is_kept", [False, True])
def test_later_work_that_is_undone_along_uncovers_no_pending_line(tmp_path, is_kept):
    rest, added = "x = 1\ny = 2\nz = 3\n" * 3, function("a", "one()", "two()")
    desk = Desk(tmp_path, {"f": rest})
    desk.turn({"f": "import json\n" + rest + added})
    if is_kept:
        desk.keep(1, hunks=[1])
    desk.change("f", rest + function("a", "one()", "mine()", "two()"), USER)
    desk.undo("pending", on_conflict=OnConflict.TAKE_DEPENDENTS)
    assert desk.read("f") == "import json\n" * is_kept + rest


@pytest.mark.parametrize("selector", [1, "pending"])
def test_a_removed_line_returns_when_its_retyping_is_undone_along(tmp_path, selector):
    rest, added = "x = 1\ny = 2\nz = 3\n", function("a", "one()", "two()")
    desk = Desk(tmp_path, {"f": "import json\n" + rest + "LAST = 'of all the lines'\n"})
    start = desk.read("f")
    desk.turn({"f": rest + added})
    desk.change("f", "import json\nimport os\n" + rest + function("a", "one()", "mine()", "two()"), USER)
    desk.undo(selector, on_conflict=OnConflict.TAKE_DEPENDENTS)
    assert desk.read("f") == start


def test_undoing_pending_work_keeps_an_uncommitted_function_that_it_moved(home):
    first, mine = function("load", "one()", "two()", GUARD), function("mine", "by_hand()")
    desk = repository(home, {"f": first})
    desk.change("f", mine + "\n" + first, USER)
    desk.turn({"f": first + "\n" + mine})
    desk.undo("pending")
    assert desk.read("f") == mine + "\n" + first


def test_a_line_stays_when_its_removal_and_its_return_are_both_undone(tmp_path):
    desk = Desk(tmp_path, {"f": "one()\ntwo()\nthree()\nfour()\n"})
    desk.turn({"f": "one()\nthree()\nfour()\nfive()\n"})
    desk.turn({"f": "one()\ntwo()\nthree()\nfour()\nfive()\n"}, author="s2")
    desk.undo(1)
    desk.undo(2)
    assert desk.words() == "one() two() three() four()"


def test_two_files_that_were_moved_from_one_path_cannot_both_move_back(tmp_path):
    desk = Desk(tmp_path, {"f": "first\n"})
    desk.turn({"g": Moved("f")})
    desk.change("f", "second\n", USER)
    desk.turn({"h": Moved("f")})
    with pytest.raises(Conflict, match="put another file in its place"):
        desk.undo("1..2")
    assert [desk.read(path) for path in "gh"] == ["first\n", "second\n"]


def test_boilerplate_of_a_new_function_does_not_count_as_the_removed_lines_typed_again(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", GUARD)})
    desk.turn({"f": function("a", "pass")})
    desk.turn({"f": function("a", "pass") + "\n" + function("b", "two()", GUARD)})
    desk.undo(1)
    assert desk.read("f") == function("a", GUARD) + "\n" + function("b", "two()", GUARD)


def test_a_heading_does_not_come_back_without_its_body(tmp_path):
    last = function("z", "end()")
    desk = Desk(tmp_path, {"f": "import os\n" + function("a", "one()") + last})
    desk.turn({"f": "import os\n" + function("b", "one()") + last})
    desk.change("f", "import os\n" + last, USER)
    with pytest.raises(Conflict):
        desk.undo("pending")


def test_a_line_that_a_turn_brought_back_and_then_reworded_stays_out(home):
    first, second = function("a", "one()"), function("b", "two()")
    desk = repository(home, {"f": first + second})
    desk.turn({"f": first})
    desk.sh("commit", "-qam", "Remove b")
    desk.turn({"f": first + second})
    desk.turn({"f": first + function("c", "two()")})
    desk.undo("pending")
    assert desk.read("f") == first


def test_the_only_line_of_a_function_is_undone_after_the_function_was_renamed(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"f": function("a", "two()")})
    desk.turn({"f": function("b", "two()")})
    desk.undo(1)
    assert desk.read("f") == function("b", "one()")


def test_a_reworded_line_is_undone_under_a_heading_that_was_added_above_it(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "if x:", "    one()", "    two()")})
    desk.turn({"f": function("a", "if x:", "    one()", "    zwei()")})
    desk.turn({"f": function("a", "if x:", "    one()", "else:", "    zwei()")})
    desk.undo(1)
    assert desk.read("f") == function("a", "if x:", "    one()", "else:", "    two()")
