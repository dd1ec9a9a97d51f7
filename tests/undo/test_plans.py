"""What an undo, a redo and a restore take out, and what they leave."""

import pytest

from tests.support.desk import Desk, Executable, Link, Moved
from tests.support.weaving import owners, text
from turnd.errors import BadUsage, TurndError
from turnd.model import NOBODY, Skip, not_captured
from turnd.plans.clashes import Entangled
from turnd.plans.undo import OnConflict

LONG = " ".join(f"w{n}" for n in range(20))


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "work", {"f": text("a b c")})


def test_hand_edits_before_and_after_and_another_agents_lines_stay(desk):
    desk.change("f", text("before a b c"))
    desk.turn({"f": text("before a ONE b c")})
    desk.turn({"f": text("before a ONE TWO b c")}, author="s2")
    desk.change("f", text("before a ONE TWO b after"))
    desk.undo(1)
    assert desk.words() == "before a TWO b after"
    assert owners(desk.store) == ["outside", None, "s2", None, "outside"]


def test_a_hand_edit_of_the_turns_line_is_a_conflict_that_names_it(desk):
    desk.turn({"f": text("a ONE c"), "g": "new\n"})
    desk.change("f", text("a mine c"))
    tree = desk.tree()
    with pytest.raises(
        Entangled, match=r"f:2: an outside edit \(c3\) removed or rewrote its lines\n +- ONE\n +\+ mine"
    ):
        desk.undo(1)
    assert desk.tree() == tree


def test_a_turn_that_changed_nothing_writes_nothing(desk):
    desk.turn({})
    plan = desk.undo(1)
    assert (plan.writes, plan.already_undone, desk.store.ledger.position()) == ([], False, 0)


def test_dependents_are_named_taken_or_skipped(desk):
    desk.turn({"f": text("ONE b UNO")})
    desk.turn({"f": text("TWO b UNO")})
    desk.turn({"f": text("THREE b UNO")})
    with pytest.raises(Entangled) as caught:
        desk.undo(1)
    assert caught.value.turns == [2]
    assert len(desk.undo(1, on_conflict=OnConflict.SKIP).skipped) == 1
    assert desk.words() == "THREE b c"
    plan = desk.undo(1, on_conflict=OnConflict.TAKE_DEPENDENTS)
    assert (desk.words(), [change.credit.turn for change in plan.taken_along]) == ("a b c", [2, 3])
    assert all(not again.writes and again.already_undone for again in map(desk.undo, (1, 2, 3)))


@pytest.mark.parametrize("first", ["a ONE c", "a b ONE c"])
def test_work_that_was_undone_and_redone_is_a_dependent_again(desk, first):
    desk.turn({"f": text(first)})
    desk.turn({"f": text(first.replace("ONE", "TWO"))})
    desk.undo(2)
    desk.redo()
    with pytest.raises(Entangled) as caught:
        desk.undo(1)
    assert caught.value.turns == [2]


def test_an_undone_turn_does_not_take_an_agents_second_writing(desk):
    desk.turn({"f": text("a b c helper")})
    desk.undo(1)
    desk.turn({"f": text("a b c helper")})
    assert not desk.undo(1).writes


def test_undoing_twice_does_not_take_an_equal_line_of_another_turn(desk):
    desk.turn({"f": text("a b c }")})
    desk.turn({"f": text("a b c } }")})
    desk.undo(1)
    assert not desk.undo(1).writes
    assert desk.undo(2).writes


def test_a_later_turn_that_restored_the_final_newline_keeps_it(desk):
    desk.turn({"f": "ONE\nb\nc"})
    desk.turn({"f": "ONE\nb\nc\n"})
    desk.undo(1)
    assert desk.read("f") == "a\nb\nc\n"


def test_hunks_are_undone_one_at_a_time(tmp_path):
    desk = Desk(tmp_path, {"f": text(LONG)})
    desk.turn({"f": text(f"TOP {LONG} END"), "e": "new\n"})
    desk.undo(1, hunks=[3])
    assert desk.words() == f"TOP {LONG}"
    assert desk.undo(1, hunks=[3]).already_undone
    desk.undo(1)
    assert desk.tree() == {"f": (text(LONG).encode(), 0o644)}
    with pytest.raises(BadUsage, match="no hunk 4"):
        desk.undo(1, hunks=[4])


@pytest.mark.parametrize(
    "files",
    [
        {"f": None},
        {"f": Executable("a\nb\nc\n")},
        {"f": Link("elsewhere")},
        {"f": b"\0binary"},
        {"f": ""},
        {"g": Moved("f")},
        {"g": Moved("f"), "f": "another\n"},
        {"f": None, "f/inner/x": "x\n"},
        {"caf\udce9 \n*": "x\n"},
    ],
    ids=repr,
)
def test_every_kind_of_change_goes_and_comes_back(desk, files):
    before = desk.tree()
    desk.turn(files)
    after = desk.tree()
    for _ in range(2):
        desk.undo(1)
        assert desk.tree() == before
        assert desk.undo(1).already_undone
        desk.redo()
        assert desk.tree() == after


def test_files_that_swapped_names_swap_back(desk):
    desk.change("g", "other\n")
    before = desk.tree()
    desk.turn({"t": Moved("f"), "f": Moved("g"), "g": Moved("t")})
    desk.undo(1)
    assert desk.tree() == before


def test_an_edit_is_undone_where_a_later_turn_moved_the_file(desk):
    desk.turn({"f": text("a ONE c")})
    desk.turn({"g": Moved("f")})
    desk.undo(1)
    assert desk.tree() == {"g": (b"a\nb\nc\n", 0o644)}


def test_a_rename_is_not_undone_over_another_file(desk):
    desk.turn({"g": Moved("f")})
    desk.change("f", "mine\n")
    with pytest.raises(Entangled, match="put another file in its place"):
        desk.undo(1)


def test_a_file_that_replaced_a_moved_one_keeps_its_author_through_undo_and_redo(desk):
    desk.turn({"g": Moved("f"), "f": "fresh\n"})
    desk.undo(1)
    desk.redo()
    assert (owners(desk.store), owners(desk.store, "g")) == (["s1"], [None] * 3)


def test_redo_keeps_later_edits_and_goes_back_one_undo_at_a_time(desk):
    desk.turn({"f": text("ONE b c")})
    desk.turn({"f": text("ONE b TWO")})
    desk.undo(1)
    desk.undo(2)
    desk.change("f", text("a b mine c"))
    desk.redo()
    assert desk.words() == "a b mine TWO"
    desk.redo()
    assert (desk.words(), owners(desk.store)) == ("ONE b mine TWO", ["s1", None, "outside", "s1"])
    with pytest.raises(TurndError, match="nothing to redo"):
        desk.redo()


def test_redo_does_not_overwrite_an_edit_of_the_restored_line(desk):
    desk.turn({"f": text("ONE b c")})
    desk.undo(1)
    desk.change("f", text("mine b c"))
    with pytest.raises(Entangled):
        desk.redo()
    assert desk.redo(OnConflict.SKIP).skipped
    assert desk.words() == "mine b c"


def test_restore_goes_to_either_side_of_a_turn_and_forward_again(desk):
    start = desk.tree()
    desk.turn({"f": text("ONE b c"), "new": "x\n"})
    middle = desk.tree()
    desk.turn({"g": Moved("f"), "new": None})
    end = desk.tree()
    desk.restore(1)
    assert desk.tree() == start
    assert desk.undo(1, "f").already_undone
    desk.restore(1, after=True)
    assert (desk.tree(), owners(desk.store)) == (middle, ["s1", None, None])
    desk.restore(1, "new")
    assert list(desk.tree()) == ["f"]
    for _ in range(3):
        desk.redo()
    assert desk.tree() == end
    with pytest.raises(TurndError, match="knows no file at typo"):
        desk.restore(1, "typo")


@pytest.mark.parametrize("action", ["undo", "restore"])
@pytest.mark.parametrize("when", ["before", "now", "between"])
def test_what_was_not_captured_is_named_and_left(desk, action, when):
    def hide(reason):
        desk.store.ledger.append("f", not_captured(reason), None, NOBODY, 0)

    if when == "before":
        hide(Skip.TOO_LARGE)
    desk.turn({"f": "agent\n", "g": "new\n"})
    if when != "before":
        hide(Skip.TOO_LARGE if when == "now" else Skip.IGNORED)
    if when == "between":
        desk.change("f", "agent\n")
    plan = getattr(desk, action)(1)
    assert [left.path for left in plan.left_out] == ["f"]
    assert desk.tree() == {"f": (b"agent\n", 0o644)}


def test_an_ignored_file_in_the_place_of_a_deleted_one_is_left(desk):
    desk.turn({"f": None})
    (desk.root / "f").write_text("ignored\n")
    assert [left.path for left in desk.undo(1).left_out] == ["f"]
    assert desk.read("f") == "ignored\n"


def test_work_is_undone_in_the_file_that_came_back_when_its_moved_copy_is_gone(tmp_path):
    desk = Desk(tmp_path, {"f": text("a b c")})
    desk.turn({"f": text("ONE b c")})
    desk.turn({"g": Moved("f")})
    desk.change("f", text("ONE b c"))
    desk.change("g", None)

    desk.undo(1)

    assert desk.words() == "a b c"
