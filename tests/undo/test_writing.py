"""All or nothing, whatever the disk holds and wherever the process dies."""

import errno
import os
import shutil
from contextlib import suppress
from itertools import count

import pytest

from tests.support.desk import Desk, Executable, Link, Moved
from tests.support.dying import DIED, die_at_write
from tests.support.home import read_tree
from turnd.errors import BadUsage, Conflict, DamagedStore, TurndError
from turnd.model import ABSENT
from turnd.plans.plan import Write
from turnd.store.from_disk import read_path
from turnd.store.operations import Operations
from turnd.store.store import Store
from turnd.writing.recovery import recover

START = {
    "a": "a\n",
    "b": "b\n",
    "gone/deep/c": "c\n",
    "old": "old\n",
    "swap": "file\n",
    "was/x": "x\n",
    "z": "z\n",
}
TURN = {
    "a": "A\n", "b": Executable("B\n"), "gone/deep/c": None, "link": Link("a"), "new/n": "n\n",
    "renamed": Moved("old"), "swap": None, "swap/y": "y\n", "was/x": None, "was": "file\n", "z": "Z\n",
}  # fmt: skip


def worked_on(folder):
    """A desk after a turn of every kind of change, with the trees before and after that turn."""
    folder.mkdir(exist_ok=True)
    desk = Desk(folder / "work", START, Store.open_for_writing(folder / "store", folder / "work"))
    desk.store.db.execute("PRAGMA synchronous = OFF")
    before = desk.tree()
    desk.turn(TURN)
    shutil.rmtree(desk.root / "gone")
    return desk, before, desk.tree()


def assert_settled(desk):
    assert Operations(desk.store).unfinished() is None
    on_disk = {path: read_path(str(desk.root / path), 1 << 20).version for path in desk.tree()}
    assert desk.store.files.tree() == on_disk


def dies(desk, write, action):
    """Whether `action` reached its nth write, in a child process that is killed there."""
    folder = desk.store.folder
    desk.store.close()
    if (pid := os.fork()) == 0:
        try:
            desk.store = Store.open_for_writing(folder, desk.root)
            desk.store.db.execute("PRAGMA synchronous = OFF")
            die_at_write(write)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, DIED)
    desk.store = Store.open_for_writing(folder, desk.root)
    return status == DIED


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def test_death_at_each_write_leaves_the_tree_before_or_after(tmp_path):
    outcomes = []
    for write in count(1):
        desk, before, after = worked_on(tmp_path / str(write))
        if not dies(desk, write, lambda desk=desk: desk.undo(1)):
            break
        dies(desk, 1 + write % 7, lambda desk=desk: recover(desk.store, desk.root))  # And again, recovering.
        recover(desk.store, desk.root)
        assert desk.tree() in (before, after), write
        assert_settled(desk)
        outcomes.append(desk.tree() == before)
    assert len(outcomes) > 30
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}


@pytest.mark.parametrize("edited", ["a", "z"])
def test_edits_after_a_crash_are_never_overwritten(tmp_path, edited):
    desk, before, after = worked_on(tmp_path)

    def undo_until_the_second_rename():
        real, calls = os.rename, count()
        os.rename = lambda *a, **k: os.kill(os.getpid(), -DIED) if next(calls) else real(*a, **k)
        desk.undo(1)

    assert dies(desk, 0, undo_until_the_second_rename)
    assert (desk.read("a"), desk.read("z")) == ("a\n", "Z\n")
    (desk.root / edited).write_text("mine\n")
    recover(desk.store, desk.root)
    # It is finished if the edit was made on top of it, and rolled back if the edit is in its way.
    assert desk.tree() == (before if edited == "a" else after) | {edited: (b"mine\n", 0o644)}
    assert Operations(desk.store).unfinished() is None


@pytest.mark.parametrize("call", ["rename", "unlink", "mkdir", "fchmod"])
def test_a_target_that_cannot_be_written_leaves_everything_as_it_was(tmp_path, monkeypatch, call):
    real = getattr(os, call)
    for failing in count(1):
        desk, before, after = worked_on(tmp_path / str(failing))
        position, calls = len(desk.store.ledger.select()), count(1)

        def fail_once(*arguments, calls=calls, failing=failing, **options):
            if next(calls) == failing:
                raise OSError(errno.EACCES, "Permission denied")
            return real(*arguments, **options)

        with monkeypatch.context() as patched:
            patched.setattr(os, call, fail_once)
            try:
                desk.undo(1)
                break
            except TurndError as error:
                message = error.message
        assert "Permission denied" in message
        assert (desk.tree(), len(desk.store.ledger.select())) == (after, position)
        assert not (desk.root / "gone").exists()
        assert_settled(desk)
    assert failing > 1
    assert desk.tree() == before


def test_a_rollback_that_fails_too_can_be_finished_with_redo(tmp_path, monkeypatch):
    desk, _, _ = worked_on(tmp_path)
    real, calls = os.rename, count()

    def fail_after_one(*arguments, **options):
        if next(calls):
            raise OSError(errno.EROFS, "Read-only file system")
        real(*arguments, **options)

    monkeypatch.setattr(os, "rename", fail_after_one)
    with pytest.raises(TurndError, match="could not be put back"):
        desk.undo(1)
    assert not [path for path in desk.tree() if ".turnd" in path]
    assert len(Operations(desk.store).redoable()) == 1


def test_a_file_that_changes_between_the_plan_and_the_write_refuses(tmp_path):
    desk, _, after = worked_on(tmp_path)
    plan = desk.plan(1)
    (desk.root / "z").write_text("Y\n")
    with pytest.raises(Conflict, match="z changed after the plan"):
        desk.run(plan)
    assert desk.tree() == after | {"z": (b"Y\n", 0o644)}


def test_a_file_that_changes_during_the_writes_is_kept_and_the_rest_put_back(tmp_path, monkeypatch):
    desk, _, after = worked_on(tmp_path)
    real = os.rename

    def save_meanwhile(*arguments, **options):
        (desk.root / "z").write_text("Y\n")
        real(*arguments, **options)

    monkeypatch.setattr(os, "rename", save_meanwhile)
    with pytest.raises(Conflict, match="z changed after the plan"):
        desk.undo(1)
    assert desk.tree() == after | {"z": (b"Y\n", 0o644)}


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("linked", ["d", "d/e", "d/e/f"])
@pytest.mark.parametrize("content", ["agent\n", None])
def test_nothing_is_written_through_a_symlink(tmp_path, linked, content, recorded):
    desk = Desk(tmp_path / "work", {"d/e/f": "start\n"})
    desk.turn({"d/e/f": content})
    shutil.copytree(desk.root, tmp_path / "outside")
    outside, plan = read_tree(tmp_path / "outside"), desk.plan(1)
    if recorded and content:
        desk.change("d/e/f", None)
    shutil.rmtree(desk.root / linked, ignore_errors=True)
    (desk.root / linked).unlink(missing_ok=True)
    (desk.root / linked).symlink_to(tmp_path / "outside" / linked)
    if recorded:
        desk.change(linked, Link(tmp_path / "outside" / linked))
    tree = desk.tree()
    with suppress(Conflict):
        assert desk.run(desk.plan(1) if recorded else plan).left_out
    assert (read_tree(tmp_path / "outside"), desk.tree()) == (outside, tree)


def test_a_folder_that_holds_unrecorded_data_does_not_give_way_to_a_file(tmp_path):
    desk, _, _ = worked_on(tmp_path)
    (desk.root / "swap/cache").write_text("ignored\n")
    tree = desk.tree()
    with pytest.raises(Conflict, match="holds swap/cache"):
        desk.undo(1)
    assert desk.tree() == tree


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("harm", ["DELETE FROM contents", "UPDATE contents SET data = x'00'"])
def test_a_missing_or_damaged_blob_refuses(tmp_path, harm, side):
    desk, _, after = worked_on(tmp_path)
    digest = getattr(desk.store.ledger.latest_of("z"), side).digest
    desk.store.db.execute(f"{harm} WHERE id = (SELECT content FROM blobs WHERE digest = ?)", (digest,))
    with pytest.raises(DamagedStore, match="z needs it"):
        desk.undo(1)
    assert desk.tree() == after


@pytest.mark.parametrize("path", [".git/config", "sub/.GIT/x", "../x", "/x", ""])
def test_no_plan_reaches_a_git_folder_or_leaves_the_workspace(tmp_path, path):
    desk, _, _ = worked_on(tmp_path)
    plan = desk.plan(1)
    plan.writes = [Write("q", "q", ABSENT, desk.store.files.version("a"))]
    plan.folders = {path}
    with pytest.raises(BadUsage):
        desk.run(plan)
