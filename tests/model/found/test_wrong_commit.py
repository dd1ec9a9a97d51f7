"""Wrong commits that random histories have turned up, each in its smallest form."""

import pytest

from tests.model.found.support import GUARD, USER, forget, function
from tests.support.desk import Moved, repository
from turnd.errors import Conflict
from turnd.model import GIT, Credit, Evidence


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


def test_a_commit_leaves_no_line_behind_that_was_reworded_before_the_history(home):
    kept = function("a", "one()")
    desk = repository(home, {"f": kept + function("b", "two()", "three()")})
    desk.turn({"f": kept + function("b", "zwei()", "three()")})
    forget(desk, 1)
    desk.turn({"f": kept})
    with pytest.raises(Conflict):
        desk.commit("pending")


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


def test_a_commit_is_whole_after_a_checkout_brought_back_what_a_forgotten_turn_had_removed(home):
    first, second, third = function("a", "one()"), function("b", "two()"), function("c", "three()")
    desk = repository(home, {"f": first + second})
    desk.turn({"f": second})
    desk.turn({"f": third})
    desk.change("f", first + second, Credit(GIT, Evidence.NONE))
    forget(desk, 1)
    desk.commit(2)
    assert desk.staged().decode() in (first + third, third + first)


def test_a_retyped_heading_of_forgotten_work_is_not_committed_beside_the_one_that_git_has(home):
    other = function("b", "two()", "three()", "four()")
    desk = repository(home, {"f": function("a", "one()") + other})
    desk.turn({"f": function("renamed", "one()") + other})
    forget(desk, 1)
    desk.turn({"f": other})
    desk.turn({"f": function("renamed", "uno()") + other})
    with pytest.raises(Conflict, match="older than the history"):
        desk.commit("pending")


def test_pending_work_is_not_committed_without_the_heading_that_the_user_reworded_again(home):
    desk = repository(home, {"f": function("a", "one()") + function("b", "two()")})
    desk.turn({"f": function("a", "one()") + function("c", "two()")})
    desk.change("f", function("a", "one()") + function("d", "two()"), USER)
    with pytest.raises(Conflict, match="outside edit"):
        desk.commit("pending")
    desk.commit("pending", with_dependencies=True)
    assert desk.staged().decode() == function("a", "one()") + function("d", "two()")


def test_a_turn_that_emptied_a_file_and_wrote_another_function_with_its_boilerplate_is_committed(home):
    desk = repository(home, {"f": function("a", "one()", GUARD)})
    desk.change("f", "", Credit("s1", Evidence.TOOL, 1))
    desk.turn({"f": function("b", "two()", GUARD)})
    desk.store.turns.save(desk.store.turns.get(1)._replace(start=0))
    desk.commit(1)
    assert desk.staged().decode() == function("b", "two()", GUARD)


def test_a_turn_is_committed_as_recorded_after_the_user_retyped_what_git_has(home):
    old, new, other = function("a", "one()", GUARD), function("a", "uno()"), function("b", "two()", GUARD)
    desk = repository(home, {"f": old})
    desk.turn({"f": old + other})
    desk.turn({"f": new + other})
    desk.change("f", old, USER)
    desk.commit(2)
    assert desk.staged().decode() == new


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
    with pytest.raises(Conflict) as refusal:
        desk.commit(selector)
    assert "`--current`" in refusal.value.hint
    desk.commit(selector, current=True)
    assert desk.staged().decode() == desk.read("f")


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


def test_a_commit_leaves_gits_boilerplate_where_the_work_removed_an_equal_copy_elsewhere(home):
    first, last = function("a", GUARD, "one()"), function("c", GUARD)
    desk = repository(home, {"f": first + function("b", "two()") + last})
    desk.turn({"f": function("b", "two()") + last})
    forget(desk, 1)
    desk.change("f", function("b", "two()", GUARD) + last, USER)
    desk.turn({"f": last})
    desk.commit("pending")
    assert desk.staged().decode() == first + last


def test_a_function_is_not_committed_beside_the_copy_that_an_earlier_turn_removed(home):
    moved, rest = function("a", "one()"), function("b", "two()", "three()") + "\n"
    desk = repository(home, {"f": moved + "\n" + rest})
    desk.turn({"f": rest})
    desk.turn({"f": rest + moved})
    with pytest.raises(Conflict, match="removed a block that it writes again"):
        desk.commit(2)
    desk.commit(2, with_dependencies=True)
    assert desk.staged().decode() == rest + moved


def test_the_rename_of_a_file_that_git_never_had_does_not_commit_an_empty_file(home):
    desk = repository(home, {})
    desk.change("f", "mine\n", USER)
    desk.turn({"g": Moved("f")})
    with pytest.raises(Conflict, match="outside edit"):
        desk.commit("pending")
    desk.commit("pending", with_dependencies=True)
    assert desk.staged("g") == b"mine\n"


def test_two_rewrites_of_one_line_are_not_both_committed_when_the_first_was_taken_back(home):
    desk = repository(home, {"f": function("a", "one()")})
    desk.turn({"f": function("a", "two()")})
    desk.change("f", function("a", "one()"), Credit(GIT, Evidence.REFLOG))
    desk.turn({"f": function("a", "three()")})
    with pytest.raises(Conflict):
        desk.commit("1..2")
    desk.commit("pending")
    assert desk.staged().decode() == function("a", "three()")
