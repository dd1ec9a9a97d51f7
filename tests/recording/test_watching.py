"""File events are hints: whatever becomes of them, no change is missed."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recorder import capture, recorder_of
from tests.support.waiting import until
from turnd.daemon.capturer import LATE
from turnd.daemon.pacing import QUIET, Unsettled
from turnd.model import ABSENT, NOBODY, Change, Kind, Version


def watcher_of(recorder):
    return recorder.recording.capturer.observer.watcher


@pytest.mark.inotify
def test_ignored_trees_and_git_are_not_watched(home):
    project = home.project("shop", {".gitignore": "node_modules/\n", "src/a": ""})
    project.write_all({f"node_modules/p{n}/lib/index.js": "" for n in range(50)})
    project.sync()

    watches = 0
    for descriptor in Path(f"/proc/{home.daemon_pid()}/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # A connection's may be closing.
            watches += descriptor.read_text().count("inotify wd:")
    assert watches == 3  # The root, src and the cookie's folder.


@pytest.mark.inotify
def test_with_no_watches_left_it_sweeps_and_says_so(project, monkeypatch):
    from watchdog.observers.inotify_c import InotifyFD

    with recorder_of(project) as recorder:

        def exhausted(*_):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

        monkeypatch.setattr(InotifyFD, "add_callback", exhausted)
        project.write("new/a", "1")
        assert capture(recorder) == ["new/a"]
        project.write("new/a", "2")
        assert capture(recorder) == ["new/a"]

    with recorder_of(project) as recorder:
        project.write("new/a", "3")
        assert capture(recorder) == ["new/a"]
    assert "inotify watch limit reached" in project.turnctl("status").stdout


@pytest.mark.inotify
def test_an_overflow_of_the_queue_leads_to_a_sweep(project):
    with recorder_of(project) as recorder:
        inotify = watcher_of(recorder)
        inotify.hint = lambda path: None
        project.write("lost/a", "1")
        assert capture(recorder) == []
        inotify.on_queue_overflow()
        assert capture(recorder) == ["lost/a"]
        del inotify.hint
        project.write("lost/a", "2")
        assert capture(recorder) == ["lost/a"]


def test_a_folder_that_is_renamed_and_made_again_is_still_followed(project):
    with recorder_of(project) as recorder:
        for round in range(20):
            project.write("build/a", "new")
            if round % 2:
                capture(recorder)
            os.rename(project.root / "build", project.root / f"old{round}")
            (project.root / "build").mkdir()
        capture(recorder)
        expected = {"build/a": "again"} | {f"old{round}/a": "again" for round in range(20)}
        project.write_all(expected)
        assert capture(recorder) == sorted(expected)


def test_a_write_that_raises_no_event_reaches_its_turn_late(home):
    project = home.project("large", {f"d{n % 20}/f{n}": "" for n in range(1600)}, git=False)
    os.link(project.root / "d0/f0", home.folder / "link")
    with project.open_turn() as turn:
        (home.folder / "link").write_text("through a hard link")
        project.write("seen", "")
        until(lambda: len(project.changes()) > 0)

    [late] = until(lambda: [change for change in project.changes() if change.path == "d0/f0"])
    assert late.credit.turn == turn
    assert late.credit.note in (LATE, None)
    with project.store() as store:
        assert store.turns.get(turn).end >= late.id


def test_changes_are_recorded_when_they_settle_with_nobody_asking(project):
    project.sync()
    project.write("a", "1")

    assert [change.path for change in until(project.changes)] == ["a"]


PATHS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
STEPS = st.lists(
    st.tuples(st.sampled_from(["write", "remove", "move", "link", "capture"]), PATHS, PATHS), max_size=25
)


def test_events_alone_keep_the_ledger_equal_to_the_disk(home):
    project = home.project("plain", {}, git=False)

    def clear(path):
        for place in reversed([path, *path.parents][: len(path.relative_to(project.root).parts)]):
            if place.is_symlink() or place.is_file():
                place.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)

    def is_real(path):
        return os.path.exists(path) and os.path.realpath(path) == str(path)

    @settings(max_examples=40)
    @given(STEPS)
    def check(steps):
        for action, one, other in steps:
            path, source = project.root / one, project.root / other
            if action == "capture":
                capture(recorder)
                continue
            clear(path)
            if action == "write":
                path.write_text(other)
            elif action == "link":
                path.symlink_to(other)
            elif action == "move" and is_real(source) and source not in path.parents:
                source.rename(path)
        capture(recorder)
        assert sorted(recorder.recording.store.files.tree()) == sorted(project.tree())
        assert capture(recorder, sweep=True) == []

    with recorder_of(project) as recorder:
        check()


def test_a_file_that_never_settles_holds_the_others_up_only_briefly():
    unsettled = Unsettled()
    unsettled.add({"calm": 0, "log": 0})
    unsettled.add({"log": 0.5})
    assert unsettled.take_settled(0.5, git_is_busy=False) == {}
    unsettled.add({"log": 1.5})
    assert unsettled.take_settled(1.5, git_is_busy=True) == {}
    assert unsettled.take_settled(1.5, git_is_busy=False) == {"calm": 0}
    unsettled.add({"log": 11})
    assert unsettled.take_settled(11, git_is_busy=False) == {"log": 11}


def test_a_large_file_rests_between_readings_except_at_a_boundary():
    unsettled = Unsettled()
    unsettled.rest([Change(1, "db", 0, ABSENT, Version(Kind.FILE, b"", 0o644, 20 << 20), NOBODY)], now=0)
    unsettled.add({"db": 1})

    assert unsettled.take_settled(1 + 2 * QUIET, git_is_busy=False) == {}
    assert unsettled.take_all() == {"db": 1}
