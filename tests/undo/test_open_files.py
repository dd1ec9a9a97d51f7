"""A file that a process has open for writing is never replaced or deleted under it."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.desk import Desk, Moved
from turnd.errors import Conflict
from turnd.writing.journal import Writer
from turnd.writing.open_files import find_holders

MAPPED = """import ctypes
mmap = ctypes.CDLL(None).mmap
mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
with open(path, "r+b") as file: mmap(None, 1, 3, 1, file.fileno(), 0)"""


@contextmanager
def holding(path, how='file = open(path, "a")'):
    script = f"import sys\npath = sys.argv[1]\n{how}\nprint(flush=True)\nsys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", script, path], **pipes) as process:
        assert process.stdout.readline() == b"\n"
        yield process.pid


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, {"a": "a\n", "edited": "1\n", "old": "moves\n", "untouched": "u\n"})
    desk.turn({"a": "A\n", "edited": "2\n", "added": "new\n", "renamed": Moved("old")})
    return desk


@pytest.mark.parametrize(
    ("path", "how"),
    [
        *((path, 'file = open(path, "a")') for path in ("edited", "added", "renamed")),
        ("edited", 'file = open(path, "r+")'),
        pytest.param(
            "edited", MAPPED, marks=pytest.mark.skipif(sys.platform != "linux", reason="/proc"), id="map"
        ),
    ],
)
def test_an_undo_is_refused_and_names_the_process_until_it_has_let_go(desk, path, how):
    tree, inode = desk.tree(), (desk.root / path).stat().st_ino
    with holding(desk.root / path, how) as pid:
        with pytest.raises(Conflict, match=rf"(?i)python.* \(process {pid}\) has {path} open for writing"):
            desk.undo(1)
        assert (desk.tree(), (desk.root / path).stat().st_ino) == (tree, inode)

    desk.undo(1)
    assert desk.read("edited") == "1\n"


def test_a_reader_and_a_writer_of_another_file_are_no_obstacle(desk):
    with holding(desk.root / "edited", "file = open(path)"), holding(desk.root / "untouched"):
        desk.undo(1)
    assert desk.read("edited") == "1\n"


def test_a_file_that_is_opened_while_the_drafts_are_written_is_seen_too(desk, monkeypatch):
    tree, write_drafts = desk.tree(), Writer._write_drafts
    with ExitStack() as stack:

        def open_meanwhile(writer):
            write_drafts(writer)
            stack.enter_context(holding(desk.root / "edited"))

        monkeypatch.setattr(Writer, "_write_drafts", open_meanwhile)
        with pytest.raises(Conflict, match="has edited open"):
            desk.undo(1)
    assert desk.tree() == tree


@pytest.mark.parametrize("command", ["undo 1", "undo 1 --dry-run", "restore --before 1", "discard --yes"])
def test_what_a_process_writes_after_a_command_reaches_the_file(project, command):
    project.turn({"README.md": "agent\n"})
    with (project.root / "README.md").open("a") as log:
        result = project.turnctl(*command.split(), check=False)
        log.write("later\n")

    assert (result.status, f"(process {os.getpid()}) has README.md open" in result.stderr) == (3, True)
    assert project.read("README.md") == "agent\nlater\n"


@pytest.mark.skipif(not shutil.which("lsof", path="/usr/sbin:/usr/bin"), reason="needs lsof")
def test_the_way_for_macos_tells_writers_from_readers(desk):
    files = {path: (desk.root / path).stat() for path in ("a", "added", "edited")}
    with holding(desk.root / "edited") as pid, holding(desk.root / "a", "file = open(path)"):
        assert [holder[:2] for holder in find_holders(files, "darwin")] == [("edited", pid)]
