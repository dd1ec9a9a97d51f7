"""What is recorded of a file: its exact bytes and kind, or why not."""

import errno
import os
import socket
import subprocess
import time

import pytest

from tests.support.recorder import capture, recorder_of
from tests.support.waiting import until
from turnd.model import Kind, Skip
from turnd.recording import tree
from turnd.store import from_disk
from turnd.store.meta import MetaKey


def recorded_tree(project):
    with project.store() as store:
        return {
            path: ("link", os.fsdecode(content)) if version.kind is Kind.SYMLINK else (content, version.mode)
            for path, version in store.files.tree().items()
            for content in [store.ledger.content(version)]
        }


def test_any_name_any_bytes_and_any_kind_round_trip(project):
    names = [
        "a b",
        "new\nline",
        "[x]*",
        "-rf",
        ":(top)x",
        "漢字/ファイル",
        os.fsdecode(b"bad\xff/\xfe"),
        'q"\\',
    ]
    contents = [b"\0\1\2", "é".encode("latin-1"), "é".encode("utf-16"), b"\xef\xbb\xbfbom", b"a\r\nb", b""]
    project.write_all({"Case": "c\n", "thing": "a file", "folder/inner": "i", "script": "s"})
    with project.open_turn():
        project.write_all({name: name.encode(errors="replace") for name in names})
        project.write_all({f"content{n}": content for n, content in enumerate(contents)})
        os.rename(project.root / "Case", project.root / "case")
        project.write_all({"thing": None, "thing/now": "a folder", "folder/inner": None})
        (project.root / "folder").rmdir()
        (project.root / "folder").symlink_to("thing")
        (project.root / "dangling").symlink_to(os.fsdecode(b"no\xffwhere"))
        (project.root / "script").chmod(0o750)

    assert recorded_tree(project) == project.tree()
    assert [(c.path, c.partner) for c in project.changes() if c.partner] == [
        ("Case", "case"),
        ("case", "Case"),
    ]


def test_special_and_huge_files_are_named_and_the_rest_is_captured(home, project, monkeypatch):
    home.configure("[limits]\nfile_mb = 0.001\n")
    os.mkfifo(project.root / "pipe")
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    project.turn({"huge": "x" * 2000, "small": "x"})

    with project.store() as store:
        assert {path: version.reason for path, version in store.files.skipped().items()} == {
            "pipe": Skip.SPECIAL,
            "socket": Skip.SPECIAL,
            "huge": Skip.TOO_LARGE,
        }
        assert store.ledger.content(store.files.version("small")) == b"x"
    status = project.turnctl("status").stdout
    assert all(word in status for word in ("pipe", "socket", "huge", "limits.file_mb"))


def refusing(function, name):
    """Root may read anything, so the refusal is substituted."""

    def refuse(path, *more):
        if str(path).rstrip("/").endswith(name):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return function(path, *more)

    return refuse


def test_an_unreadable_file_or_folder_is_never_taken_for_absent(project, monkeypatch):
    project.write_all({"locked": "1", "vault/inner": "1"})
    with monkeypatch.context() as patch:
        patch.setattr(from_disk.os, "open", refusing(os.open, "/locked"))
        for listing in ("listdir", "scandir"):
            patch.setattr(tree.os, listing, refusing(getattr(os, listing), "/vault"))
        with recorder_of(project), project.store() as store:
            assert store.files.version("locked").reason is Skip.UNREADABLE
            assert store.meta(MetaKey.UNREADABLE_FOLDERS) == '["vault"]'
            assert store.files.version("README.md").kind is Kind.FILE

    with recorder_of(project):
        assert {change.path: change.before.kind for change in project.changes()} == {
            "locked": Kind.NOT_CAPTURED,
            "vault/inner": Kind.NOT_CAPTURED,
        }


def test_disk_bytes_are_recorded_and_no_filter_runs(home):
    project = home.project(
        "shop", {"a.txt": "one\r\ntwo\r\nthree\r\n", ".gitattributes": "*.txt filter=spy\n"}
    )
    project.git("config", "core.autocrlf", "true")
    for setting in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"):
        project.git("config", setting, f"touch {home.folder}/ran; cat")

    project.turn({"a.txt": "one\r\n2\r\nthree\r\n"})

    [change] = project.changes()
    assert (change.added, change.removed) == (1, 1)
    assert recorded_tree(project) == project.tree()
    assert not (home.folder / "ran").exists()


@pytest.mark.parametrize("events", [True, False])
def test_same_size_edits_within_a_tick_or_with_the_mtime_put_back_are_seen(project, events):
    target = project.root / "README.md"
    with recorder_of(project) as recorder:
        if not events:
            recorder.recording.capturer.observer.watcher.hint = lambda path: None
        for round in range(30):
            before = target.stat()
            target.write_text(f"{round:07}")
            os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert capture(recorder, sweep=not events) == ["README.md"]


def test_an_unchanged_file_is_never_read_again_even_after_a_restart(project, monkeypatch):
    project.write("huge", os.urandom(3 << 20))
    until(lambda: time.time() - (project.root / "huge").stat().st_ctime > 2 * from_disk.FINE_TICK)
    with recorder_of(project):
        pass
    opened = []
    real_open = os.open
    monkeypatch.setattr(
        from_disk.os,
        "open",
        lambda path, *more, **named: opened.append(str(path)) or real_open(path, *more, **named),
    )

    with recorder_of(project) as recorder:
        project.write("small", "s")
        (project.root / "huge").open("r+b").close()
        assert capture(recorder, sweep=True) == ["small"]

    assert [path.rpartition("/")[2] for path in opened if path.endswith(("huge", "small"))] == ["small"]


def test_recording_takes_no_git_lock_and_adds_nothing_to_git(project):
    project.sync()
    loop = "for i in $(seq 15); do echo $i > mine; git add mine && git commit -qm $i || exit 1; done"
    with subprocess.Popen(["sh", "-c", loop], cwd=project.root, env=project.home.environment) as user:
        while user.poll() is None:
            project.turn({"agent": os.urandom(8).hex()})
    assert user.returncode == 0

    def state():
        return {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}

    before = state()
    project.turn({"agent": "last", "new/file": "n", ".gitignore": "x\n"})
    assert state() == before
