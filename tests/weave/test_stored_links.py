"""Links in the store: they outlast `assign` and `forget`, and damage to them is found and mended."""

import random
import time

import pytest

from tests.support.code import LOAD, SAVE, module
from tests.support.desk import Desk
from tests.support.weaving import owners, text
from tests.undo.test_random_histories import Story
from turnd.daemon.linker import BackgroundLinker
from turnd.daemon.recorder import Recorder
from turnd.errors import Conflict, DamagedStore
from turnd.model import GIT, Credit, Evidence
from turnd.plans.undo import OnConflict
from turnd.store import forgetting
from turnd.store.check import Damage, check
from turnd.store.repair import repair
from turnd.store.space import Space
from turnd.store.store import Store
from turnd.store.weaves import link_now
from turnd.views.blame import blame
from turnd.workspace import Workspace

CHECKOUT = Credit(GIT, Evidence.REFLOG)


def stored_desk(tmp_path, files):
    return Desk(tmp_path / "work", files, Store.open_for_writing(tmp_path / "store", tmp_path / "work"))


def forget(desk, *turns):
    space = Space(desk.store)
    for _ in (*forgetting.forget(space, turns), *forgetting.tidy(space)):
        pass


def writers(desk):
    return {
        path: [x.change and x.change.credit.turn for x in blame(desk.store, path)] for path in desk.tree()
    }


def outcome(desk, turn):
    try:
        return sorted((write.path, write.after) for write in desk.plan(turn).writes)
    except Conflict:
        return "conflict"


@pytest.mark.parametrize("seed", range(30))
def test_forgetting_some_turns_changes_no_owner_and_no_undo_of_the_rest(tmp_path, seed):
    story = Story(seed, seed % 2)
    desk = stored_desk(tmp_path, story.start)
    story.play(desk, 4)
    if outcome(desk, undone := story.random.randint(1, 4)) != "conflict":
        desk.undo(undone)
    story.turn(desk, 5)
    if desk.store.ledger.select("operation NOT NULL") and seed % 3:
        desk.redo(on_conflict=OnConflict.SKIP)
    story.turn(desk, 6)
    lost = random.Random(seed).choice([[1], [1, 2], [2, 3], [1, 2, 3, 4], [3, 4, 5]])
    rest = [turn for turn in range(1, 7) if turn not in lost]
    before, undos = writers(desk), {turn: outcome(desk, turn) for turn in rest}

    forget(desk, *lost)

    assert check(desk.store).problems == []
    assert writers(desk) == {path: [t if t in rest else None for t in own] for path, own in before.items()}
    # Squashed work that cancels out is no longer in anybody's way.
    assert {turn: outcome(desk, turn) for turn in rest if undos[turn] != "conflict"}.items() <= undos.items()
    desk.store.close()


def test_a_line_that_came_back_is_the_same_line_after_the_start_is_forgotten(tmp_path):
    desk = stored_desk(tmp_path, {"f": text("alpha beta gamma")})
    desk.turn({"f": text("top alpha beta gamma")})
    desk.turn({"f": text("top alpha gamma")})
    desk.undo(2)
    forget(desk, 1)
    assert "beta" in desk.words()
    desk.redo()
    desk.undo(2)
    assert (desk.words(), check(desk.store).problems) == ("top alpha beta gamma", [])
    desk.store.close()


def test_assigning_a_change_gives_it_an_author_and_no_other_lines(home):
    project = home.project("shop", {"m.py": module()})
    project.turn({"m.py": module(LOAD)})
    project.turnctl("undo", 1)
    project.write("m.py", module(LOAD))
    project.sync()
    project.turnctl("assign", "c3", "--to", "git")  # What git writes again would be the turn's.
    assert {line["author"] for line in project.json("blame", "m.py")} == {None, "git"}


@pytest.mark.parametrize("order", [(LOAD, SAVE), (SAVE, LOAD)])
def test_two_branches_that_wrote_in_one_place_keep_their_owners_through_a_merge(tmp_path, order):
    desk = Desk(tmp_path, {"f": module()})
    desk.turn({"f": module(LOAD)}, author="s1")
    desk.change("f", module(), CHECKOUT)
    desk.turn({"f": module(SAVE)}, author="s2")
    desk.change("f", module(*order), CHECKOUT)
    sessions = [{LOAD: "s1", SAVE: "s2"}[function] for function in order for _ in function.splitlines()]
    assert owners(desk.store) == [None] * 3 + sessions + [None] * 2
    desk.undo(1)
    assert desk.read("f") == module(SAVE)


@pytest.mark.parametrize(
    "garbage", ["[[", "[[1,[[0,0,9]],[],[],null,true]]", "[[1,[[0,1,1]],[],[],null,true]]"]
)
def test_wrong_links_stop_an_undo_and_are_mended(tmp_path, garbage):
    desk = Desk(tmp_path, {"f": text("a b c")})
    desk.turn({"f": text("a b ONE c")})
    desk.turn({"f": text("TWO a b ONE c")})
    link_now(desk.store, desk.store.ledger.select())
    desk.store.db.execute("UPDATE links SET lines = ? WHERE change = 1", (garbage,))
    with pytest.raises(DamagedStore):
        desk.undo(1)
    assert [(problem.kind, problem.path) for problem in check(desk.store).problems] == [(Damage.LINKS, "f")]

    assert repair(desk.store).mended == ["the line ids of f"]
    desk.undo(1)
    assert desk.words() == "TWO a b c"


def test_the_daemon_links_what_has_settled_and_not_an_open_turn(home):
    project = home.project("shop", {"f": text("a")})
    project.turn({"f": text("a b"), "g": "x\n"})
    project.ask("start_turn", prompt="open")
    project.write("f", text("a b c"))
    project.sync()
    home.kill_daemon()
    recorder = Recorder(Workspace(project.root), home.locations, home.environment)
    linker = BackgroundLinker(recorder)
    try:
        for before, linked in ((0, []), (time.time(), [1, 2])):
            linker.link(before)
            with project.store() as store:
                assert sorted(store.ledger.file_ids([1, 2, 3])) == linked
    finally:
        recorder.close()
