"""What has become of turns, and selecting them by list, name and commit."""

import pytest

from tests.support.branch import Branch
from tests.support.desk import Moved
from turnd.errors import BadUsage, TurndError
from turnd.store.state_cache import STATE_CACHE

TEN = "".join(f"line {number}\n" for number in range(10))


@pytest.fixture
def shop(home):
    return Branch(home, {"a": TEN})


def turns_in(shop, selector, *paths):
    return [turn.number for turn in shop.api.select(selector, paths).turns]


def test_each_state(shop):
    shop.turn({"committed": "x\n", "image": b"\0"})
    first = shop.commit()
    shop.turn({"a": f"top\n{TEN}bottom\n"})
    shop.api.apply(shop.api.plan_commit(shop.api.select(2).hunks(1)))
    second = shop.dated("rev-parse", "HEAD").strip()
    for path, text in (("kept", "x\n"), ("undone", "x\n"), ("replaced", "x\n"), ("replaced", None)):
        shop.turn({path: text})
    shop.turn({})
    shop.turn({"pending": "x\n"})
    shop.api.keep(shop.api.select(3))
    shop.undo(4)

    assert shop.states() == [
        ("committed", [first]), ("mixed", [second]), ("kept", []), ("undone", []),
        (None, []), (None, []), (None, []), ("pending", []),
    ]  # fmt: skip
    assert shop.api.status().pending == (2, 2, True)


@pytest.mark.parametrize("path", ["first", "last"])
@pytest.mark.parametrize("action", ["keep", "undo", "commit"])
def test_any_one_of_the_files_that_a_turn_adds_makes_it_mixed(shop, action, path):
    shop.turn(dict.fromkeys(("first", "inner", "last"), "x\n"))
    work = shop.api.select(1, [path])

    if action == "keep":
        shop.api.keep(work)
    elif action == "undo":
        shop.undo(1, path)
    else:
        shop.api.apply(shop.api.plan_commit(work))

    assert [state for state, _ in shop.states()] == ["mixed"]


def test_a_turn_stays_committed_through_later_work_another_branch_and_a_rebase(shop):
    shop.turn({"a": f"top\n{TEN}"})
    first = shop.commit()
    shop.turn({"a": f"TOP\n{TEN}"})
    second = shop.commit()
    shop.move("checkout", "-q", "main")
    assert shop.states() == [("committed", [first]), ("committed", [second])]
    shop.change("a", f"{TEN}upstream\n")
    shop.commit()
    shop.move("checkout", "-q", "feature")
    shop.move("rebase", "-q", "main")

    rebased = shop.dated("rev-list", "--reverse", "main..").split()
    assert shop.states() == [("committed", rebased[:1]), ("committed", rebased[1:])]
    assert [turns_in(shop, name) for name in ("main..", "HEAD", "HEAD~", "main")] == [[1, 2], [2], [1], []]


def test_work_that_was_replaced_or_deleted_on_the_way_is_in_the_commit(shop):
    shop.turn({"b": "one\ntwo\nthree\n"})
    shop.turn({"b": "one\nthree\n"})
    shop.turn({"a": f"draft\n{TEN}"})
    shop.change("a", f"final\n{TEN}")
    shop.commit()
    assert turns_in(shop, "HEAD") == [1, 2, 3]
    assert {state for state, _ in shop.states()} == {"committed"}
    assert turns_in(shop, "HEAD", "a") == [3]


def test_a_rename_a_deletion_and_a_reset_commit(shop):
    shop.turn({"b": Moved("a")})
    moved = shop.commit()
    shop.turn({"b": None})
    deleted = shop.commit()
    assert shop.states() == [("committed", [moved]), ("committed", [deleted])]
    shop.dated("reset", "-q", "HEAD~")
    assert shop.states() == [("committed", [moved]), ("pending", [])]


def test_undoing_a_commit_takes_out_only_what_it_holds(shop):
    shop.turn({"a": f"top\n{TEN}bottom\n"})
    shop.api.apply(shop.api.plan_commit(shop.api.select(1).hunks(2)))
    shop.run(shop.api.plan_undo(shop.api.select("HEAD"))._plan)
    assert shop.read("a") == f"top\n{TEN}"


def test_lists_names_and_clashes(shop):
    for session in (1, 2, 2):
        shop.turn({f"f{shop.clock}": "x\n"}, author=f"s{session}")
    shop.store.sessions.save(shop.store.sessions.get(2)._replace(name="Tax, again"))
    shop.commit()
    shop.dated("branch", "s1")
    shop.turn({"later": "x\n"})

    assert turns_in(shop, "3,1") == [1, 3]
    assert turns_in(shop, "Tax, again") == [2, 3]
    assert turns_in(shop, "s1") == [1, 4]
    assert turns_in(shop, "git:s1") == [1, 2, 3]
    assert turns_in(shop, "HEAD,4") == [1, 2, 3, 4]
    assert [file.path for file in shop.api.select("s1,s2").for_writing().diff().files] == ["later"]
    for wrong in ("nothing", "1,", "3..1", "--all", "HEAD:a", "1,nothing"):
        with pytest.raises(BadUsage):
            shop.api.select(wrong)
    with pytest.raises(TurndError, match="Git knows no revision"):
        shop.api.select("git:7")


def test_searching_what_was_said_and_what_was_edited(shop):
    shop.say(shop.turn({"a": f"ÄRGER\n{TEN}"}, "First"), "Fixed the Größe", ("make lint", 0))
    shop.turn({"a": f"{TEN}ÄRGER\n"}, "100% moved")
    shop.turn({"a": TEN}, "Third")

    def found(**filters):
        return [turn.number for turn in shop.api.turns(**filters)]

    assert [found(search=text) for text in ("FIRST", "größe", "make l", "%", "absent")] == [
        [1],
        [1],
        [1],
        [2],
        [],
    ]
    assert (found(edited="ÄRGER"), found(edited="ÄRGER", last=1), found(edited="ärger")) == ([1, 3], [3], [])


def test_a_remembered_state_gives_way_to_every_action(home):
    shop = home.project("shop", {"a": ""})
    shop.turn({"a": "x\n"})
    for command, state in (
        ("true", "pending"),
        ("turnctl keep 1", "kept"),
        ("git commit -qam work", "committed"),
        ("git reset -q --soft HEAD~", "kept"),
        ("turnctl undo 1", "undone"),
    ):
        shop.run(*command.split(), check=True)
        assert shop.json("log")[0]["state"] == state
    (shop.store_folder / STATE_CACHE).write_text('{"1": [')
    assert shop.json("log")[0]["state"] == "undone"


@pytest.mark.parametrize(("left", "state"), [("07", "pending"), ("24", "pending"), (None, None)])
def test_a_turn_of_many_files_is_pending_while_any_of_its_lines_is_left(shop, left, state):
    names = [f"{number:02}" for number in range(25)]
    shop.turn(dict.fromkeys(names, "first\n"))
    shop.turn({name: None for name in names if name != left})

    assert shop.states()[0][0] == state
