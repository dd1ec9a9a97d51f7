"""Wrong results that random histories have turned up, each in its smallest form."""

import pytest

from tests.support.desk import Desk, Executable, Link, Moved, repository
from turnd.errors import Conflict
from turnd.model import GIT, OUTSIDE, Credit, Evidence
from turnd.plans.undo import OnConflict
from turnd.store import forgetting
from turnd.store.space import Space
from turnd.store.weaves import link_now

USER = Credit(OUTSIDE, Evidence.NONE)
GUARD = "    try:\n        connect()\n    except OSError:\n        return None\n"


def function(name, *statements):
    return f"def {name}():\n" + "".join(s if s == GUARD else f"    {s}\n" for s in statements)


def forget(desk, turn):
    space = Space(desk.store)
    list(forgetting.forget(space, [turn]))
    list(forgetting.tidy(space))


def authors(desk, path="f"):
    return [line.author for line in desk.api.blame(path)]


def without(desk, selector):
    """The old side of the one file in a diff of work as it stands."""
    (file,) = desk.work(selector).diff().files
    return file.old_content().decode()


def test_undoing_pending_work_takes_out_the_lines_with_which_it_reverted_the_users(tmp_path):
    first, users = function("a", "one()", "two()"), function("a", "uno()", "dos()")
    desk = Desk(tmp_path, {"f": first + "END = 1\n"})
    desk.change("f", users + "END = 1\n", USER)
    desk.turn({"f": first})
    desk.undo("pending")
    assert desk.read("f") == users + "END = 1\n"


def test_a_sessions_uncommitted_diff_leaves_out_its_undone_turns(tmp_path):
    desk = Desk(tmp_path, {"f": "a\n"})
    desk.turn({"f": "a\nb\n"})
    desk.turn({"f": "a\nc\n"})
    desk.undo(2)
    assert without(desk, "s1") == "a\n"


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


def test_undoing_with_dependents_brings_no_line_back_without_its_function(tmp_path):
    desk = Desk(tmp_path, {"f": "import os\n"})
    desk.turn({"f": "import os\n" + function("a", "one()")})
    desk.change("f", "import os\n" + function("a", "one()", "two()"), USER)
    desk.turn({"f": "import os\n" + function("b", "three()")})
    desk.run(desk.api.plan_undo(desk.work(1), with_dependents=True)._plan)
    assert desk.read("f") == "import os\n"


def test_a_line_that_an_undone_turn_wrote_and_replaced_is_its_next_writers(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nfirst()\nz\n"})
    desk.turn({"f": "a\nsecond()\nz\n"})
    desk.turn({"f": "a\nthird()\nz\n"})
    desk.undo("1..2")
    desk.change("f", "a\nsecond()\nz\n", USER)
    assert (authors(desk), desk.pending()) == ([None, OUTSIDE, None], [])


def test_a_removal_that_a_restore_makes_stand_again_is_pending_and_can_be_undone(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\nc\n"})
    desk.turn({"f": "a\nnew\n"})
    desk.restore(1)
    desk.turn({"f": "a\nc\n"}, author="s2")
    desk.restore(1, after=True)
    assert without(desk, "pending") == "a\nb\nc\n"
    desk.undo(1)
    assert desk.read("f") == "a\nb\nc\n"


def test_restoring_a_file_that_another_was_moved_over_keeps_the_writers_of_both(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f": "one\n"})
    desk.turn({"g": "two\n"}, author="s2")
    desk.turn({"g": None})
    desk.turn({"g": Moved("f")})
    desk.restore(3)
    assert (desk.words("f"), desk.words("g")) == ("one", "two")
    assert (authors(desk, "f"), authors(desk, "g")) == (["s1"], ["s2"])


@pytest.mark.parametrize("linked", [False, True])
def test_forgetting_an_undone_turn_gives_turnd_no_line_whenever_it_was_linked(tmp_path, linked):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": "a\nc\n"})
    link_now(desk.store, desk.store.ledger.select() * linked)
    desk.undo(1)
    forget(desk, 1)
    assert authors(desk) == [None, None]


def test_git_does_not_hold_a_new_function_that_shares_boilerplate_with_one_removed_before_the_history(home):
    start = "import os\n"
    desk = repository(home, {"f": start + function("a", "one()", GUARD, "two()")})
    desk.turn({"f": start})
    forget(desk, 1)
    desk.turn({"f": start + function("b", GUARD, "three()")})
    desk.undo("pending")
    assert desk.read("f") == start


def test_a_commit_leaves_no_removed_line_behind_in_a_function_that_it_deletes(home):
    kept = function("a", "one()")
    desk = repository(home, {"f": kept + function("b", "two()", "three()")})
    desk.turn({"f": kept + function("b", "three()")})
    desk.turn({"f": kept})
    with pytest.raises(Conflict):
        desk.commit(2)


def test_committing_a_committed_turn_together_with_its_revert_commits_the_revert(home):
    desk = repository(home, {"f": "a\nfirst()\n"})
    desk.turn({"f": "a\nsecond()\n"})
    desk.commit(1)
    desk.turn({"f": "a\nfirst()\nb\n"})
    desk.commit("1..2")
    assert desk.staged() == b"a\nfirst()\nb\n"


def test_a_commit_does_not_add_a_line_whose_rewording_it_removes(home):
    desk = repository(home, {"f": "a\n"})
    desk.turn({"f": "a\n" + function("b", "one()")})
    desk.change("f", "a\n" + function("b", "two()"), USER)
    desk.turn({"f": "a\n"})
    with pytest.raises(Conflict):
        desk.commit("1..2")


def test_committing_a_files_creation_again_does_not_take_back_its_rename(home):
    desk = repository(home, {"a": "a\n"})
    desk.turn({"f": "one\n"})
    desk.turn({"g": Moved("f")})
    desk.commit("s1")
    desk.commit(1)
    assert desk.sh("ls-tree", "--name-only", "HEAD").split() == ["a", "g"]


@pytest.mark.parametrize("meanwhile", [False, True])
def test_work_stays_pending_through_a_stash_after_a_commit_of_other_work(home, meanwhile):
    desk = repository(home, {"f": "a\nb\nc\n"})
    desk.turn({"f": "first()\na\nb\nc\n"})
    desk.turn({"f": "first()\na\nb\nc\nsecond()\n"})
    desk.commit(2)
    desk.change("f", "a\nb\nc\nsecond()\n", USER)
    middle = "B" if meanwhile else "b"
    if meanwhile:
        desk.change("f", "a\nB\nc\nsecond()\n", USER)
    desk.change("f", f"first()\na\n{middle}\nc\nsecond()\n", USER)
    assert desk.pending() == [1]


def test_a_later_rename_does_not_make_a_new_file_a_copy_of_the_one_that_moves(tmp_path):
    desk = Desk(tmp_path, {"f": "import os\nimport sys\n"})
    desk.turn({"f": "import os\n"})
    desk.turn({"g": "import os\n"}, author="s2")
    desk.turn({"g": None})
    desk.turn({"g": Moved("f")})
    desk.undo("3..4")
    assert authors(desk, "g") == ["s2"]


def test_a_line_of_a_function_does_not_fall_to_the_one_that_it_replaced(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"f": function("b", "two()")})
    desk.change("f", function("b", "two()", "three()"), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_a_missing_line_end_outlasts_the_forgetting_of_an_edit_and_an_undone_rename(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": "new\na\nb\n"})
    desk.turn({"f": "new\na"})
    desk.turn({"g": Moved("f")})
    desk.undo(3)
    forget(desk, 2)
    forget(desk, 3)
    assert authors(desk) == ["s1", None]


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


def test_work_that_is_redone_after_a_commit_of_other_work_is_pending(home):
    desk = repository(home, {"f": "a\nb\nc\n"})
    desk.turn({"f": "a\nb\nc\nnew()\n"})
    desk.change("f", "A\nb\nc\nnew()\n", USER)
    desk.undo(1)
    desk.sh("commit", "-qam", "mine")
    desk.redo()
    assert desk.pending() == [1]


def test_a_commit_leaves_no_line_behind_that_was_reworded_before_the_history(home):
    kept = function("a", "one()")
    desk = repository(home, {"f": kept + function("b", "two()", "three()")})
    desk.turn({"f": kept + function("b", "zwei()", "three()")})
    forget(desk, 1)
    desk.turn({"f": kept})
    with pytest.raises(Conflict):
        desk.commit("pending")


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


def test_an_agents_stash_and_pop_do_not_make_an_older_removal_pending(home):
    desk = repository(home, {"f": "a\nold()\nz\n"})
    desk.turn({"f": "a\nz\n"})
    forget(desk, 1)
    turn = desk.turn({"f": "a\nold()\nz\n"})
    desk.change("f", "a\nz\n", Credit("s1", Evidence.SHELL, turn))
    assert desk.pending() == []


def test_a_line_that_came_with_new_layout_is_not_left_in_another_function(tmp_path):
    desk = Desk(tmp_path, {"f.py": function("a", "one()")})
    desk.turn({"f.py": function("b", "two()")})
    desk.change("f.py", function("b", "  three()", "  two()"), USER)
    with pytest.raises(Conflict):
        desk.undo(1)


def test_a_change_that_is_only_partly_pending_is_named_when_it_is_taken_along(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f.py": function("a", "one()")})
    users = desk.change("f.py", function("b", "two()") + function("a", "  one()"), USER)
    plan = desk.api.plan_undo(desk.work("pending"), with_dependents=True)
    assert [change.id for change in plan.taken_along] == [users.id]


@pytest.mark.parametrize("selector", ["pending", "s1", "2..3"])
def test_a_commit_takes_nothing_of_the_users_that_an_agent_stashed_and_popped(home, selector):
    desk = repository(home, {"f": "a\nb\nc\n"})
    desk.turn({"f": "mine()\na\nb\nc\n"})
    forget(desk, 1)
    desk.turn({"f": "mine()\na\nb\nc\ntheirs()\n"})
    turn = desk.turn({"f": "a\nb\nc\n"})
    desk.change("f", "mine()\na\nb\nc\ntheirs()\n", Credit("s1", Evidence.SHELL, turn))
    desk.commit(selector)
    assert desk.staged() == b"a\nb\nc\ntheirs()\n"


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


def test_a_commit_of_pending_work_keeps_lines_that_a_stash_brought_back(home):
    body = ("one()", GUARD)
    start = function("a", *body) + function("b", "two()")
    desk = repository(home, {"f": start})
    renamed = function("c", *body)
    desk.turn({"f": renamed})
    desk.turn({"f": function("d", "three()")})
    desk.change("f", start, Credit(GIT, Evidence.NONE))
    desk.commit(1)
    with pytest.raises(Conflict):
        desk.commit("pending")
    assert desk.staged() == renamed.encode()


def test_a_rewrite_of_forgotten_work_is_not_committed_beside_the_lines_that_git_has(home):
    desk = repository(home, {"f": function("a", "one()", "two()")})
    desk.turn({"f": function("a", "three()", "four()")})
    forget(desk, 1)
    desk.turn({"f": function("a", "five()", "six()")})
    with pytest.raises(Conflict, match="older than the history"):
        desk.commit("pending")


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


def test_a_file_is_compared_with_git_after_lines_came_and_went_in_a_forgotten_turn(home):
    desk = repository(home, {"f": "a\nb\n"})
    desk.turn({"f": "a\nb\nc\n"})
    desk.turn({"f": "z\na\nb\nc\n"})
    desk.change("f", "z\na\nbrief\nb\nc\n", Credit("s1", Evidence.TOOL, 3))
    desk.turn({"f": "z\na\nlasting\nb\nc\n"})
    forget(desk, 3)
    desk.commit(2)
    assert desk.pending() == [1]


def test_a_wrapped_body_is_not_committed_around_lines_that_had_been_removed_from_it(home):
    desk = repository(home, {"f": function("a", "one()", GUARD, "two()")})
    desk.turn({"f": function("a", "one()", "two()")})
    desk.turn({"f": function("a", "if ready:", "    one()", "    two()")})
    with pytest.raises(Conflict, match="turn 1"):
        desk.commit(2)


def test_the_removal_of_a_function_is_not_committed_over_a_line_that_was_added_to_it_later(home):
    first, second = function("a", "one()"), function("b", "two()")
    desk = repository(home, {"f": first + second})
    desk.turn({"f": first})
    desk.change("f", first + second, Credit(GIT, Evidence.NONE))
    desk.turn({"f": first + function("b", "two()", "three()")})
    desk.commit(2)
    with pytest.raises(Conflict):
        desk.commit(1)


def test_boilerplate_in_a_new_function_is_new_though_the_same_was_removed_from_one_that_is_gone(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()", GUARD, "two()")})
    desk.change("f", function("a", "one()", "two()"), USER)
    desk.change("f", function("b", "three()", "four()"), USER)
    desk.turn({"f": function("b", "three()", GUARD, "four()")})
    assert authors(desk)[2:6] == ["s1"] * 4


def test_an_undo_never_writes_a_symlink_and_lines_into_one_file(tmp_path):
    desk = Desk(tmp_path, {"f": "a\nb\n"})
    desk.turn({"f": Link("target")})
    desk.turn({"f": "c\n"})
    desk.change("f", Link("target"), USER)
    desk.turn({"f": "d\n"})
    with pytest.raises(Conflict, match="outside edit"):
        desk.undo("pending")


def test_undone_work_stays_undone_when_the_removal_that_it_had_reversed_is_forgotten(tmp_path):
    first, second = function("a", "one()"), function("b", "two()")
    desk = Desk(tmp_path, {"f": first + second})
    desk.turn({"f": first})
    desk.turn({"f": first + second})
    desk.undo(2)
    desk.undo(1)
    forget(desk, 1)
    assert desk.pending() == []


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


def test_a_commit_is_whole_after_a_checkout_brought_back_what_a_forgotten_turn_had_removed(home):
    first, second, third = function("a", "one()"), function("b", "two()"), function("c", "three()")
    desk = repository(home, {"f": first + second})
    desk.turn({"f": second})
    desk.turn({"f": third})
    desk.change("f", first + second, Credit(GIT, Evidence.NONE))
    forget(desk, 1)
    desk.commit(2)
    assert desk.staged().decode() in (first + third, third + first)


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


def test_a_retyped_heading_of_forgotten_work_is_not_committed_beside_the_one_that_git_has(home):
    other = function("b", "two()", "three()", "four()")
    desk = repository(home, {"f": function("a", "one()") + other})
    desk.turn({"f": function("renamed", "one()") + other})
    forget(desk, 1)
    desk.turn({"f": other})
    desk.turn({"f": function("renamed", "uno()") + other})
    with pytest.raises(Conflict, match="older than the history"):
        desk.commit("pending")


def test_work_that_was_undone_and_redone_is_still_in_conflict_with_a_turn_that_reverted_it(tmp_path):
    old, new = function("a", "one()"), function("a", "uno()")
    desk = Desk(tmp_path, {"f": old})
    desk.turn({"f": new})
    desk.undo(1)
    desk.redo()
    desk.turn({"f": old})
    with pytest.raises(Conflict, match="turn 2"):
        desk.undo(1)


def test_a_restored_file_is_not_turnds_work_once_its_deletion_is_forgotten(tmp_path):
    desk = Desk(tmp_path, {"f": function("a", "one()")})
    desk.turn({"g": "g\n"})
    desk.turn({"f": None})
    forget(desk, 2)
    desk.restore(1, after=True)
    forget(desk, 1)
    assert authors(desk) == [None, None]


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


def test_pending_work_is_not_committed_without_the_heading_that_the_user_reworded_again(home):
    desk = repository(home, {"f": function("a", "one()") + function("b", "two()")})
    desk.turn({"f": function("a", "one()") + function("c", "two()")})
    desk.change("f", function("a", "one()") + function("d", "two()"), USER)
    with pytest.raises(Conflict, match="outside edit"):
        desk.commit("pending")
    desk.commit("pending", with_dependencies=True)
    assert desk.staged().decode() == function("a", "one()") + function("d", "two()")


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


def test_a_turn_that_emptied_a_file_and_wrote_another_function_with_its_boilerplate_is_committed(home):
    desk = repository(home, {"f": function("a", "one()", GUARD)})
    desk.change("f", "", Credit("s1", Evidence.TOOL, 1))
    desk.turn({"f": function("b", "two()", GUARD)})
    desk.store.turns.save(desk.store.turns.get(1)._replace(start=0))
    desk.commit(1)
    assert desk.staged().decode() == function("b", "two()", GUARD)


def test_some_lines_of_a_deleted_file_come_back_as_their_writers_where_another_file_has_been(tmp_path):
    desk = Desk(tmp_path, {"f": "one\ntwo\n", "g": ""})
    desk.turn({"f": None})
    desk.change("f", Moved("g"), USER)
    desk.change("f", None, USER)
    desk.run(desk.api.plan_undo(desk.work(1).lines({1: [0]}))._plan)
    assert (desk.read("f"), authors(desk)) == ("one\n", [None])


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


def test_a_turn_is_committed_as_recorded_after_the_user_retyped_what_git_has(home):
    old, new, other = function("a", "one()", GUARD), function("a", "uno()"), function("b", "two()", GUARD)
    desk = repository(home, {"f": old})
    desk.turn({"f": old + other})
    desk.turn({"f": new + other})
    desk.change("f", old, USER)
    desk.commit(2)
    assert desk.staged().decode() == new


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


def test_a_line_that_a_stash_showed_is_not_the_agents_when_git_brings_it_back(tmp_path):
    old, new = function("a", "one()", "removed_before_the_history()"), function("a", "one()")
    desk = Desk(tmp_path, {"f": new})
    for content in (old, new):
        desk.change("f", content, Credit("s1", Evidence.TOOL, 1))
    desk.change("f", old, Credit(GIT, Evidence.REFLOG))
    assert authors(desk) == [None, None, GIT]


def test_a_rewritten_line_is_committed_above_lines_that_only_git_has(home):
    other = "\n" + function("b", "two()")
    desk = repository(home, {"f": function("a", "one()")}, commit=False)
    (desk.root / "f").write_text(function("a", "one()") + other)
    desk.sh("add", "f")
    desk.sh("commit", "-qm", "Add b")
    (desk.root / "f").write_text(function("a", "one()"))
    desk.turn({"f": function("a", "uno()")})
    desk.commit(1)
    assert desk.staged().decode() == function("a", "uno()") + other


def test_pending_work_that_wrote_a_function_again_is_committed_in_order(home):
    desk = repository(home, {"f": function("load", "one()", GUARD, "return load()")})
    reworded, other = function("load", "uno()", GUARD, "return load()"), function("save", "two()", GUARD)
    for content in (reworded, other, reworded + "\n" + other):
        desk.turn({"f": content})
    desk.commit("pending")
    assert desk.staged().decode() == reworded + "\n" + other


@pytest.mark.parametrize("start", [None, "", function("first", "zero()") + "\n"])
@pytest.mark.parametrize("selector", ["pending", "s1"])
def test_a_body_is_not_committed_without_the_heading_that_the_user_reworded(home, start, selector):
    desk = repository(home, {} if start is None else {"f": start})
    desk.turn({"f": (start or "") + function("load", "one()", "two()")})
    desk.change("f", (start or "") + function("fetch", "one()", "two()"), USER)
    with pytest.raises(Conflict):
        desk.commit(selector)
    desk.commit(selector, with_dependencies=True)
    assert desk.staged().decode() == desk.read("f")


def test_undoing_pending_work_keeps_an_uncommitted_function_that_it_moved(home):
    first, mine = function("load", "one()", "two()", GUARD), function("mine", "by_hand()")
    desk = repository(home, {"f": first})
    desk.change("f", mine + "\n" + first, USER)
    desk.turn({"f": first + "\n" + mine})
    desk.undo("pending")
    assert desk.read("f") == mine + "\n" + first


def test_deleting_a_file_is_pending_after_a_switch_of_branch_there_and_back(home):
    content = function("load", "one()")
    desk = repository(home, {"f": content})
    for version in (None, content):
        desk.change("f", version, Credit(GIT, Evidence.REFLOG))
    desk.turn({"f": None})
    assert desk.pending() == [1]


@pytest.mark.parametrize("selector", ["pending", "s1"])
@pytest.mark.parametrize("later", ["three()", "  two()"])
def test_work_stands_again_once_the_user_has_reverted_its_rewrite(home, selector, later):
    desk = repository(home, {"f": function("a", "one()", "end()")})
    desk.turn({"f": function("a", "two()", "end()")})
    desk.turn({"f": function("a", later, "end()")})
    desk.change("f", function("a", "two()", "end()"), USER)
    desk.stage(selector)
    assert desk.staged().decode() == function("a", "two()", "end()")
    desk.undo(selector)
    assert desk.read("f") == function("a", "one()", "end()")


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
