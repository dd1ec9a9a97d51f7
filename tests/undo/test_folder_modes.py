"""A folder that turnd brings back has the mode that it had, whatever the daemon's umask."""

import errno
import os
import stat

import pytest

from tests.support.desk import Desk
from turnd.errors import TurndError

MODES = {"public": 0o755, "private": 0o700, "private/shared": 0o2775, "odd": 0o751}


def modes(root, folders):
    return {folder: stat.S_IMODE((root / folder).stat().st_mode) for folder in folders}


@pytest.fixture
def shop(home):
    shop = home.project("shop", {f"{folder}/a": f"{folder}\n" for folder in MODES})
    for folder, mode in MODES.items():
        (shop.root / folder).chmod(mode)
    return shop


@pytest.mark.parametrize(
    ("turn", "back"),
    [
        ("rm -r public private odd", "undo 1"),
        ("rm -r public private odd", "restore --before 1"),
        ("rm -r public private odd", "discard --yes"),
        ("mv private moved; rm -r odd; echo file > odd", "undo 1"),
    ],
)
def test_each_folder_comes_back_with_its_own_mode(shop, turn, back):
    with shop.open_turn():
        shop.run("sh", "-c", turn, check=True)

    shop.turnctl(*back.split())

    assert modes(shop.root, MODES) == MODES


def test_the_mode_is_the_last_one_seen_and_redo_brings_it_back_too(project):
    project.turn({"made/a": "a\n"})
    (project.root / "made").chmod(0o750)
    project.turnctl("undo", "1")
    assert not (project.root / "made").exists()

    project.turnctl("redo")

    assert modes(project.root, ["made"]) == {"made": 0o750}


def emptied(root, file_mode=0o644):
    desk = Desk(root, {"gone/deep/a": "a\n", "b": "b\n", "c": "c\n"})
    for path in "bc":
        (root / path).chmod(file_mode)
        desk.store.files.put(path, desk.store.files.version(path)._replace(mode=file_mode))
    desk.turn({"gone/deep/a": None})
    os.removedirs(root / "gone/deep")
    return desk


@pytest.fixture
def daemons_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


@pytest.mark.parametrize("umask", [0o022, 0o002, 0o027, 0o077], ids=oct)
def test_a_folder_of_no_known_mode_gets_the_users_usual_one(tmp_path, daemons_umask, umask):
    emptied(tmp_path, 0o666 & ~umask).undo(1)

    assert set(modes(tmp_path, ["gone", "gone/deep"]).values()) == {0o777 & ~umask}


def test_a_read_only_folder_is_filled_first(tmp_path):
    desk = emptied(tmp_path)
    desk.store.files.set_folder_modes({"gone": 0o555, "gone/deep": 0o500})

    desk.undo(1)

    assert (desk.read("gone/deep/a"), modes(tmp_path, ["gone", "gone/deep"])) == (
        "a\n",
        {"gone": 0o555, "gone/deep": 0o500},
    )


def test_a_folder_that_gave_way_to_a_file_has_its_mode_after_a_rollback(tmp_path, daemons_umask, monkeypatch):
    desk = Desk(tmp_path, {"swap": "file\n"})
    desk.turn({"swap": None, "swap/a": "a\n"})
    (tmp_path / "swap").chmod(0o775)
    real = os.rename

    def fail_once(*arguments, **options):
        monkeypatch.setattr(os, "rename", real)
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "rename", fail_once)
    with pytest.raises(TurndError, match="Input/output"):
        desk.undo(1)

    assert (desk.read("swap/a"), modes(tmp_path, ["swap"])) == ("a\n", {"swap": 0o775})
