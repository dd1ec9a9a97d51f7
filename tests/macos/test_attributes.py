"""An undo keeps a file's extended attributes."""

import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.desk import Desk, Moved
from turnd.writing import attributes


def tag(path):
    if sys.platform == "linux":
        os.setxattr(path, "user.tag", b"red")
    else:
        subprocess.run(["xattr", "-w", "user.tag", "red", path], check=True)


def tag_of(path):
    if sys.platform == "linux":
        return os.getxattr(path, "user.tag")
    return subprocess.check_output(["xattr", "-p", "user.tag", path]).strip()


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, {"edited": "1\n", "old": "moves\n"})
    desk.turn({"edited": "2\n", "renamed": Moved("old")})
    try:
        for path in ("edited", "renamed"):
            tag(tmp_path / path)
    except OSError:
        pytest.skip("this disk has no extended attributes")
    return desk


def test_an_edited_and_a_renamed_file_keep_theirs(desk):
    desk.undo(1)
    assert [tag_of(desk.root / path) for path in ("edited", "old")] == [b"red", b"red"]


@pytest.mark.skipif(sys.platform != "linux", reason="the real call is tested above")
def test_macos_is_asked_to_copy_them_from_the_old_file_to_its_draft(desk, monkeypatch):
    def fcopyfile(source, target, state, flags):
        assert flags == 0b101  # COPYFILE_XATTR and COPYFILE_ACL, but neither the data nor the times.
        os.setxattr(target, "user.tag", tag_of(source))

    monkeypatch.setattr(attributes, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(fcopyfile=fcopyfile))
    desk.undo(1)
    assert tag_of(desk.root / "edited") == b"red"
