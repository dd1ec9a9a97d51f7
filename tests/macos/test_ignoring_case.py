"""On a disk that ignores case: a Mac's own, or any under `fold_case.c`."""

import os
import shutil
from itertools import count

import pytest

from tests.support.desk import Desk
from tests.support.dying import DIED, die_at_write
from tests.support.recorder import capture, recorder_of
from turnd.errors import Conflict
from turnd.store.store import Store
from turnd.writing.recovery import recover

pytestmark = pytest.mark.folding

START = {
    "button.js": "press\n",
    "empty": "",
    "src/a.js": "a\n",
    "src/deep/b.js": "b\n",
    ".gitignore": "*.log\n",
}
TURNS = {
    "a file": {"button.js": "Button.js"},
    "an empty file": {"empty": "EMPTY"},
    "a folder": {"src": "Src"},
    "an inner folder": {"src/deep": "src/Deep"},
    "a folder and its file": {"src": "Src", "Src/a.js": "Src/A.js"},
}


@pytest.fixture
def shop(home):
    return home.project("shop", START)


def rename_all(project, renames):
    for old, new in renames.items():
        os.rename(project.root / old, project.root / new)


def recorded(project):
    with project.store() as store:
        return sorted(store.files.tree())


@pytest.mark.parametrize("renames", TURNS.values(), ids=TURNS)
def test_events_alone_show_a_rename_by_case(shop, renames):
    with recorder_of(shop) as recorder:
        rename_all(shop, renames)
        capture(recorder)
        assert recorded(shop) == sorted(shop.tree())
    assert all(change.partner for change in shop.changes() if change.path.lower() != "empty")


def test_a_tool_that_misspells_a_name_adds_no_file(shop):
    with recorder_of(shop) as recorder:
        shop.write("SRC/A.js", "edited\n")
        assert capture(recorder, paths=["SRC/A.js"]) == ["src/a.js"]


@pytest.mark.parametrize("renames", TURNS.values(), ids=TURNS)
def test_a_rename_by_case_is_undone_and_redone(shop, renames):
    shop.write("src/deep/ignored.log", "stays in its folder\n")
    before = shop.tree()
    with shop.open_turn():
        rename_all(shop, renames)
    after = shop.tree()

    shop.turnctl("undo", "1")
    assert shop.tree() == before
    shop.turnctl("redo")
    assert shop.tree() == after
    shop.sync()
    assert {change.credit.author for change in shop.changes()} == {"s1", "turnctl"}


@pytest.mark.parametrize(
    "turn",
    [
        "rm button.js; echo other > Button.js",
        "rm -r src; echo x > SRC",
        "rm empty; mkdir Empty; echo x > Empty/x",
    ],
)
def test_a_name_that_comes_back_in_another_case_with_other_content_is_undone(shop, turn):
    before = shop.tree()
    with shop.open_turn():
        shop.run("sh", "-c", turn, check=True)

    shop.turnctl("undo", "1")

    assert shop.tree() == before


def test_a_folder_that_holds_later_work_is_not_renamed_back(shop):
    with shop.open_turn():
        rename_all(shop, {"src": "Src"})
    shop.turn({"Src/later.js": "later\n"})
    tree = shop.tree()

    result = shop.turnctl("undo", "1", check=False)

    assert (result.status, "Src, which also holds Src/later.js" in result.stderr) == (3, True)
    assert shop.tree() == tree


def test_a_file_is_not_brought_back_over_another_that_differs_in_case(shop):
    shop.turn({"button.js": None})
    shop.turn({"BUTTON.js": "another\n"})
    tree = shop.tree()

    result = shop.turnctl("undo", "1", check=False)

    assert (bool(result.status), shop.tree()) == (True, tree)


def renamed_desk(folder):
    folder.mkdir()
    desk = Desk(folder / "work", START, Store.open_for_writing(folder / "store", folder / "work"))
    desk.store.db.execute("PRAGMA synchronous = OFF")
    before = desk.tree()
    desk.turn({"button.js": None, "src/a.js": None, "src/deep/b.js": None})
    shutil.rmtree(desk.root / "src")
    desk.turn({"Button.js": "press\n", "Src/a.js": "a\n", "Src/deep/b.js": "b\n"})
    return desk, before, desk.tree()


def test_death_at_each_write_leaves_one_spelling_of_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    for write in count(1):
        desk, before, after = renamed_desk(tmp_path / str(write))
        folder = desk.store.folder
        desk.store.close()
        if (pid := os.fork()) == 0:
            try:
                desk.store = Store.open_for_writing(folder, desk.root)
                die_at_write(write)
                desk.undo("1..2")
            finally:
                os._exit(0)
        died = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == DIED
        desk.store = Store.open_for_writing(folder, desk.root)
        recover(desk.store, desk.root)
        assert desk.tree() in (before, after), write
        assert sorted(desk.store.files.tree()) == sorted(desk.tree())
        if not died:
            break
    assert (write > 20, desk.tree()) == (True, before)


def test_a_deletion_is_taken_back_when_its_partner_cannot_be_written(tmp_path, monkeypatch):
    real = os.rename
    for failing in count(1):
        (desk, before, after), calls = renamed_desk(tmp_path / str(failing)), count(1)

        def fail_once(*arguments, calls=calls, failing=failing, **options):
            if next(calls) == failing:
                raise Conflict("Not this one")
            real(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", fail_once)
            try:
                desk.undo("1..2")
                break
            except Conflict:
                assert desk.tree() == after, failing
    assert (failing > 4, desk.tree()) == (True, before)


def test_work_in_a_folder_that_git_spells_otherwise_is_committed_as_git_would(shop):
    assert shop.git("config", "core.ignoreCase") == "true\n"
    rename_all(shop, {"src": "Src"})
    shop.write("Src/a.js", "mine\na\n")
    shop.turn({"Src/a.js": "mine\na\nagent\n", "Src/n.js": "n\n"})

    shop.turnctl("commit", 1)
    assert shop.git("show", "--name-only", "--format=").split() == ["src/a.js", "src/n.js"]
    assert (shop.git("show", "HEAD:src/a.js"), shop.git("status", "-s")) == ("a\nagent\n", " M src/a.js\n")
