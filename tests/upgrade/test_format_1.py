"""A history that the first release made opens whole, and its migration is all or nothing."""

import json
import lzma
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import turnd
from tests.upgrade.story import FOLDER, START, answers, noted
from turnd.store.check import check_folder
from turnd.store.schema import ADDED_IN_FORMAT_2

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def old(home):
    project = home.project("shop", START)
    project.write_all(dict.fromkeys(START.keys() - EXPECTED["files"].keys()) | EXPECTED["files"])
    project.store_folder.mkdir(parents=True, mode=0o700)
    for folder in project.store_folder.parents[:2]:
        folder.chmod(0o700)
    database(project).write_bytes(lzma.decompress((FOLDER / "history.db.xz").read_bytes()))
    with closing(sqlite3.connect(database(project))) as db, db:
        db.execute("UPDATE meta SET value = ? WHERE key = 'root'", (os.fsencode(project.root),))
    return project


def database(project):
    return project.store_folder / "history.db"


def dump(project):
    with closing(sqlite3.connect(database(project))) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def test_it_is_read_with_no_daemon_and_left_as_it_is(old):
    before, expected = dump(old), EXPECTED["answers"]
    with turnd.open(old.root, old.home.environment) as project:
        assert [[turn.number, turn.prompt] for turn in project.turns()] == expected["log"]
        for path, owners in expected["blame"].items():
            assert [line.turn for line in project.blame(path)] == [turn for _, turn in owners]
        assert {file.path for file in project.select("pending").diff().files} == expected["pending"].keys()
    assert check_folder(old.store_folder).problems == []
    assert (old.home.daemon_pid(), before[0], dump(old)) == (None, 1, before)


def test_the_daemon_migrates_it_and_every_answer_stays(old):
    old.sync()
    assert dump(old)[0] == 2
    assert answers(old) == EXPECTED["answers"]
    old.turnctl("check")
    assert old.turn({"later": "x\n"}) == 9


def test_its_undos_are_still_undone_and_can_be_taken_back(old):
    for turn in (5, 6):
        assert "already undone" in old.turnctl("undo", turn).stderr
    for files in EXPECTED["redone"]:
        old.turnctl("redo")
        assert {path: old.read(path) for path in old.tree()} == files


def test_its_partial_keep_spares_just_that_hunk(old):
    old.turnctl("undo", "pending")
    assert old.read("notes.txt") == noted(11, 20)  # 11 is the forgotten turn's.


def test_a_reader_sees_the_migration_that_happens_under_it(old):
    with turnd.open(old.root, old.home.environment) as project:
        assert project.select("pending").changes
        project.apply(project.plan_undo(project.select("pending")))
        assert not project.select("pending").changes
        assert project._backend.store.db.execute("SELECT count(*) FROM taken_out").fetchone()[0]


_MIGRATE = """
import itertools, os, resource, signal, sqlite3, sys
from turnd.store.migration import migrate

db, fault, number = sqlite3.connect(sys.argv[1], isolation_level=None), sys.argv[2], int(sys.argv[3])
db.execute("PRAGMA cache_size = 1")  # Pages reach the disk before the commit.
db.execute("SELECT * FROM meta")
if fault == "kill":
    moments = itertools.count(1)
    db.set_trace_callback(lambda _: next(moments) == number and os.kill(os.getpid(), signal.SIGKILL))
else:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (number, number))
migrate(db)
"""


@pytest.mark.parametrize(
    ("fault", "numbers", "status"),
    [("kill", range(2, len(ADDED_IN_FORMAT_2) + 6, 3), -signal.SIGKILL), ("full", [0, 9000, 30000], 1)],
    ids=["kill", "full"],
)
def test_a_migration_that_is_cut_short_leaves_format_1_whole(old, fault, numbers, status):
    before = dump(old)
    for number in numbers:
        command = [sys.executable, "-c", _MIGRATE, database(old), fault, str(number)]
        assert subprocess.run(command, capture_output=True).returncode == status, number
        assert dump(old) == before, number
    old.sync()
    assert answers(old) == EXPECTED["answers"]
