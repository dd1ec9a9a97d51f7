"""The limits, applied to stores that are written directly."""

import time
from contextlib import closing

import pytest

from tests.support.ledger import History
from tests.support.upkeep import MB, disk_use, noise
from tests.support.waiting import until
from turnd.config import Retention
from turnd.daemon.recorder import Recorder
from turnd.daemon.registry import Registry
from turnd.daemon.retention import maintaining
from turnd.daemon.unused_stores import collect_stores, collect_vanished
from turnd.model import TURNCTL, Credit, Evidence, Outcome, Skip
from turnd.store.check import check
from turnd.store.clock import DAY, Clock
from turnd.store.marks import KeptMarks
from turnd.store.meta import MetaKey
from turnd.store.operations import Action, Operation, Operations
from turnd.store.retention import history_bytes
from turnd.store.store import Store
from turnd.workspace import Workspace


class Shelf(History):
    """A plain folder's history, with a clock that the test turns."""

    def __init__(self, project):
        super().__init__(store=Store.open_for_writing(project.store_folder, project.root))
        self.store.db.execute("PRAGMA synchronous = OFF")
        self.project = project

    def reviewed(self, files):
        number = self.turn(files)
        KeptMarks(self.store).set({change.id: None for change in self.store.ledger.of_turn(number)})

    def tend(self, **limits):
        home = self.project.home
        with maintaining(Recorder(Workspace(self.project.root), home.locations, home.environment)) as work:
            work.apply_limits(Retention(**limits), work.clock())
        assert check(self.store).problems == []
        return [turn.number for turn in self.store.turns.select()]

    def wait(self, days, /, **limits):
        """Lets the days pass one by one."""
        for _ in range(days):
            self.clock += DAY
            turns = self.tend(**limits)
        return turns

    @property
    def warning(self):
        return self.store.meta(MetaKey.RETENTION_WARNING, "")


@pytest.fixture
def shelf(home, monkeypatch):
    shelf = Shelf(home.project("shop", {}, git=False))
    monkeypatch.setattr(time, "time", lambda: shelf.clock)
    with closing(shelf.store):
        yield shelf


@pytest.fixture
def registry(home):
    with closing(Registry(home.locations, home.environment, lambda: None)) as registry:
        yield registry


def test_old_turns_go_and_young_ones_stay(shelf):
    shelf.reviewed({"f": "1\n"})
    shelf.turn({})
    assert shelf.wait(2, days=2.5) == [1, 2]
    shelf.reviewed({"f": "2\n"})
    assert shelf.wait(1, days=2.5) == [3]
    assert (len(shelf.store.ledger.select()), shelf.warning) == (1, "")


def test_pending_work_and_redo_go_last_after_a_week_of_warning(shelf):
    shelf.turn({"pending": "1\n"})
    shelf.reviewed({"kept": "1\n"})
    undo = Operations(shelf.store).save(Operation(0, Action.UNDO, "turn 2", shelf.clock))
    shelf.change("kept", None, Credit(TURNCTL, Evidence.OPERATION, tool=Action.UNDO, operation=undo.id))
    assert shelf.wait(7, days=0.5) == [1]
    assert "Turn 1 is older than 0.5 days, and pending" in shelf.warning
    assert [undo.id for undo in Operations(shelf.store).redoable()] == [1]
    assert shelf.wait(1, days=0.5) == []
    assert "Turn 1 was forgotten for its age" in shelf.warning
    assert Operations(shelf.store).redoable() == []


def test_a_leap_of_the_clock_is_believed_only_after_a_day(shelf):
    shelf.reviewed({"f": "1\n"})
    shelf.tend()
    shelf.clock += 400 * DAY
    assert shelf.tend() == shelf.tend() == [1]
    assert "The date has leapt 400 days" in shelf.warning
    shelf.clock -= 400 * DAY
    assert (shelf.wait(2), shelf.warning) == ([1], "")
    shelf.clock += 400 * DAY
    assert (shelf.tend(), shelf.wait(1), shelf.warning) == ([1], [], "")


def test_work_done_while_the_clock_was_behind_is_as_young_as_the_work_before_it(shelf):
    shelf.reviewed({"f": "1\n"})
    shelf.clock -= 400 * DAY
    shelf.reviewed({"f": "2\n"})
    assert shelf.tend() == [1, 2]
    shelf.clock += 400 * DAY
    assert shelf.wait(3) == [1, 2]


def test_a_workspace_that_is_used_once_a_week_still_ages():
    clock = Clock(0)
    for week in range(1, 5):
        clock.observe(week * 7 * DAY)
    assert clock.now == 21 * DAY


def test_large_outside_versions_go_before_any_turn(shelf):
    shelf.reviewed({"code": "1\n", "picture": noise(200_000)})
    shelf.reviewed({"picture": noise(200_000)})
    for _ in range(10):
        shelf.change("data.db", noise(300_000))
    assert (shelf.tend(size_mb=1), shelf.warning) == ([1, 2], "")
    assert history_bytes(shelf.store) <= MB
    reasons = [change.after.reason for change in shelf.store.ledger.of_path("data.db")]
    assert reasons == [Skip.DROPPED] * 7 + [None] * 3
    assert all(change.after.known for change in shelf.store.ledger.of_path("picture"))


def test_over_the_size_limit_reviewed_work_goes_before_older_pending_work(shelf):
    shelf.turn({"code": "pending\n"})
    for _ in range(10):
        shelf.reviewed({"picture": noise(300_000)})
    assert (shelf.tend(size_mb=1), shelf.warning) == ([1, 9, 10, 11], "")


def test_pending_work_is_warned_of_before_and_after_the_size_limit_takes_it(shelf):
    for number in range(30):
        shelf.turn({"picture": noise(50_000), f"code{number}": "pending\n"})
        turns = shelf.tend(size_mb=1) if number == 18 else None
        assert turns is None or (len(turns) == 19 and "Pending work fills most of" in shelf.warning)
    assert shelf.tend(size_mb=1)[0] > 1
    assert "had to be forgotten to stay within retention.size_mb" in shelf.warning
    assert history_bytes(shelf.store) <= MB


def test_an_open_turn_stays_and_can_be_undone_while_its_passing_versions_go(shelf):
    shelf.change("data.db", first := noise(300_000))
    turn = shelf.store.turns.get(shelf.turn({}))
    shelf.store.turns.save(turn._replace(outcome=Outcome.OPEN, ended=None, end=None))
    for _ in range(8):
        shelf.change("data.db", noise(300_000), Credit("s1", Evidence.SHELL, turn.number))
    assert (shelf.tend(size_mb=1), shelf.warning) == ([1], "")
    assert history_bytes(shelf.store) <= MB
    assert shelf.store.ledger.content(shelf.store.ledger.of_turn(1)[0].before) == first


def test_the_current_files_do_not_count(shelf):
    shelf.reviewed({"picture": noise(2 * MB)})
    assert shelf.tend(size_mb=1) == [1]


def test_space_waits_for_a_reader_and_then_comes_back(shelf):
    for _ in range(8):
        shelf.change("data.db", noise(MB // 2))
    with shelf.project.store() as reader:
        oldest = reader.ledger.get(1).after
        shelf.tend(size_mb=0.1)
        assert len(reader.ledger.content(oldest)) == MB // 2
    shelf.tend(size_mb=0.1)
    assert disk_use(shelf.project) < MB


def test_the_store_of_a_vanished_workspace_stays_for_the_age_limit(shelf, home, registry):
    def days_left(days):
        shelf.clock += days * DAY
        return [round(store.days_left) for store in collect_vanished(home.locations, registry)]

    home.configure("[retention]\ndays = 4")
    shelf.reviewed({"f": "1\n"})
    assert days_left(0) == []
    shelf.project.root.rmdir()
    assert (days_left(1), days_left(2), days_left(400), days_left(-400)) == ([4], [2], [2], [2])
    shelf.project.root.mkdir()
    shelf.tend()
    shelf.project.root.rmdir()
    assert (days_left(2), days_left(2)) == ([4], [2])
    assert shelf.project.store_folder.exists()
    assert days_left(2) == [0]
    assert not shelf.project.store_folder.exists()


def test_an_unused_store_gets_its_limits_and_is_not_recorded(shelf, home, registry):
    home.configure("[retention]\ndays = 1")
    shelf.reviewed({"f": "1\n"})
    shelf.clock += 2 * DAY
    collect_stores(home.locations, registry)
    until(lambda: not shelf.store.turns.select(), "the turn to be forgotten")
    assert list(shelf.store.files.tree()) == ["f"]
