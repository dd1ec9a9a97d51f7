"""With the macOS watcher in a large tree, no hook sweeps, and what is found late still has its author."""

import functools
import os
import time
from contextlib import contextmanager

import pytest

from tests.macos import simulation
from tests.support.agents import Hooked
from tests.support.recorder import capture, recorder_of
from tests.support.waiting import until
from turnd.daemon import capturer
from turnd.recording import observer, tree

LARGE = {f"d{n % 20}/f{n}": "" for n in range(1600)}
CLIENT_START = 0.015  # The least that passes between an agent's write and its next hook.


@pytest.fixture
def macos_watcher(monkeypatch):
    monkeypatch.setattr(
        observer, "start_watcher", functools.partial(observer.start_watcher, platform="darwin")
    )


@pytest.fixture(params=["watcher", "no-events"])
def large(home, request):
    simulation.extend_to(home, request.param)
    files = {"old/inner/a": "a\n", "doomed": "d\n", "edited": "e\n", "out/x": "1\n", ".gitignore": "next/\n"}
    return home.project("large", LARGE | files)


@contextmanager
def shell(agent, subagent=None):
    time.sleep(CLIENT_START)
    with agent.shell(subagent):
        time.sleep(CLIENT_START)
        yield
        time.sleep(CLIENT_START)
    time.sleep(CLIENT_START)


def credits(project, count):
    until(lambda: len(project.changes()) >= count, "the late changes")
    return {c.path: (c.credit.author, c.credit.evidence, c.credit.turn) for c in project.changes()}


def test_late_finds_join_the_call_that_made_them(large):
    claude = Hooked(large)
    large.write("next/x", "2\n")
    large.write("d1/f1", "mine, before")
    claude.prompt("Work")
    with shell(claude, "first"):
        large.write("edited", "agent\n")
        large.write("d2/f2", None)
    large.write_all({"d3/f3": "mine, between", "d4/f4": None})
    with shell(claude, "second"):
        os.rename(large.root / "old", large.root / "new")
        large.run("sh", "-c", "rm -r out && mv next out")
    for subagent in ("first", "second"):
        claude.fire("SubagentStop", agent_id=subagent)
    claude.stop()
    large.write("d5/f5", "mine, after")

    first, second, mine = ("s1.1", "shell", 1), ("s1.2", "shell", 1), ("outside", "none", None)
    assert credits(large, 9) == {
        **dict.fromkeys(["edited", "d2/f2"], first),
        **dict.fromkeys(["old/inner/a", "new/inner/a", "out/x"], second),
        **dict.fromkeys(["d1/f1", "d3/f3", "d4/f4", "d5/f5"], mine),
    }
    with large.store() as store:
        turn = store.turns.get(1)
        assert all(turn.start < change.id <= turn.end for change in store.ledger.of_turn(1))


def test_a_checkout_is_gits_although_its_events_come_after_its_reflog_was_read(large):
    large.git("switch", "-qc", "other")
    large.write_all({"edited": "theirs\n", "added": "theirs\n"})
    large.commit()
    large.git("switch", "-q", "main")
    claude = Hooked(large)
    claude.prompt("Switch")
    with claude.shell():
        large.git("switch", "-q", "other")

    assert credits(large, 2) == dict.fromkeys(["edited", "added"], ("git", "reflog", None))


def test_a_capture_in_a_large_tree_lists_no_folder_and_owes_a_sweep(home, macos_watcher, monkeypatch):
    project = home.project("shop", {"src/a": "", "lib/b": ""})
    monkeypatch.setattr(capturer, "_SMALL_TREE", 1)
    with recorder_of(project) as recorder:
        project.write("src/a", "1")
        with monkeypatch.context() as patch:
            patch.setattr(tree.os, "listdir", None)
            assert capture(recorder, paths=["src/a"]) == ["src/a"]
        assert recorder.recording.capturer.sweep_owed


def test_ignored_trees_give_no_hints(home, macos_watcher):
    project = home.project("shop", {".gitignore": "out/\n", "out/a": "", "src/a": ""})
    with recorder_of(project) as recorder:
        project.write_all({"out/a": "1", "src/a": "1"})
        assert list(until(recorder.recording.capturer.observer.watcher.take)) == ["src/a"]


def test_events_resume_after_the_system_has_ended_the_stream(project, macos_watcher, monkeypatch):
    monkeypatch.setattr(capturer, "_SMALL_TREE", 0)
    with recorder_of(project) as recorder:
        watcher = recorder.recording.capturer.observer.watcher
        for emitter in watcher._stream.emitters:  # What watchdog does when the root is moved.
            emitter.stop()
            emitter.join()
        project.write("meanwhile", "")
        assert capture(recorder) == ["meanwhile"]

        project.write("later", "")
        until(lambda: "later" in watcher.take(), "an event")
