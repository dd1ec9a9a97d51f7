"""`gc`, `forget`, `purge`, `reset`, `check` and `doctor`, against a real daemon."""

import json
import os
import threading

import pytest

import turnd
from tests.support.upkeep import MB, disk_use, holders_of, noise, sql
from tests.support.waiting import until
from turnd.api.comments import COMMENTS_FILE, CommentPlace
from turnd.config import load_config
from turnd.errors import BadInput, TurndError
from turnd.locations import DATABASE
from turnd.store.meta import MetaKey
from turnd.store.retention import history_bytes
from turnd.store.salvage import DRAFT


def numbers(project):
    with project.store() as store:
        return [turn.number for turn in store.turns.select()]


def test_forgetting_asks_first_and_gives_the_bytes_back_with_no_second_copy(project):
    for _ in range(12):
        project.turn({"picture": noise(MB)})
    tree = project.tree()
    assert project.turnctl("forget", "1..11", check=False).status == 2
    assert (
        "Would forget turns 1 to 11 (11 turns, 11 changes)."
        in project.turnctl("forget", "1..11", "-n").stderr
    )
    assert len(numbers(project)) == 12
    sizes, done = [disk_use(project)], threading.Event()
    watcher = threading.Thread(
        target=lambda: [sizes.append(disk_use(project)) for _ in iter(lambda: done.wait(0.005), True)]
    )
    watcher.start()
    try:
        assert "Freed" in project.turnctl("forget", "1..11", "--yes").stderr
    finally:
        done.set()
        watcher.join()
    assert max(sizes) < 1.5 * sizes[0]
    assert disk_use(project) < 3 * MB
    assert (numbers(project), project.tree()) == ([12], tree)
    with project.open_turn():
        assert "Turn 13 is still open" in project.turnctl("forget", "13", "-y", check=False).stderr


def test_undo_and_redo_reach_across_forgotten_work(project):
    project.turn({"a": "one\n.\n.\n"})
    project.turn({"a": "one\n.\ntwo\n.\n"})
    project.turn({"a": None, "b": "one\n.\ntwo\n.\nthree\n"})
    project.turn({"b": "one\n.\ntwo\n.\nthree\nfour\n"})
    project.turnctl("undo", "4")
    project.turnctl("forget", "3", "--yes")
    project.turnctl("redo")
    project.turnctl("undo", "2")
    assert project.read("b") == "one\n.\n.\nthree\nfour\n"
    assert (
        "`redo` will no longer take back the undo of turn 2"
        in project.turnctl("forget", "turnctl", "-y").stderr
    )
    assert "nothing to redo" in project.turnctl("redo", check=False).stderr


def test_the_size_limit_holds_by_itself_while_a_database_changes_all_the_time(project):
    project.home.configure("[retention]\nsize_mb = 2")
    project.turn({"code.py": "pending\n"})
    project.ask("watch", on=True)
    for _ in range(24):
        project.write("data.db", noise(MB // 2))
        project.sync()

    def within_the_limit():
        with project.store() as store:
            return history_bytes(store) <= 2 * MB and disk_use(project) < 5 * MB

    until(within_the_limit, "retention")
    assert numbers(project)[0] == 1
    assert "Nothing is past the limits." in project.turnctl("gc").stderr
    assert "Would forget" in project.turnctl("gc", "--size-mb", "0.5", "--dry-run").stderr
    assert "Forgot" in project.turnctl("gc", "--size-mb", "0.5").stderr
    assert project.turnctl("gc", "--days", "nan", check=False).status == 2
    assert project.json("check")["ok"]


def test_a_dry_run_names_all_that_gc_drops_in_any_round(project):
    project.turn({"code.py": "one\n"})
    project.commit()
    project.write("mine.bin", noise(MB))
    project.turnctl("discard", "--yes")
    changes = project.changes()
    foreseen = project.ask("gc", size_mb=0.5, dry_run=True)
    assert (foreseen["turns"], foreseen["precious"], foreseen["warning"]) == ([1], True, None)
    assert project.changes() == changes
    assert not (project.store_folder / DRAFT).exists()
    assert project.ask("gc", size_mb=0.5) | {"warning": None} == foreseen


def test_purge_leaves_no_trace_under_any_name_and_says_what_still_holds_it(project):
    secret = f"KEY={os.urandom(20).hex()}".encode()
    filler = b"".join(b"setting%d=%s\n" % (n, os.urandom(8).hex().encode()) for n in range(300))
    project.turn({"old.env": secret + b"\n" + filler, "code.py": "one\n"})
    project.turn({"old.env": None, "app.env": secret + b"\n" + filler})
    project.turn({"app.env": secret + b"\n" + filler + b"more\n", "copy.env": secret + b"\n" + filler})
    project.turn({"app.env": filler + secret + b"\n"})
    said = project.turnctl("purge", "app.env", "--dry-run").stderr
    assert "Would purge 1 past version of app.env, old.env." in said
    assert "The current content of app.env is still on disk" in said
    assert "An identical copy is still in the history, as copy.env." in said
    project.write_all({"app.env": filler, "copy.env": None})
    project.turnctl("purge", "copy.env", "--yes")
    assert {"a content"} < set(holders_of(project, secret))
    tree = project.tree()
    project.turnctl("purge", "app.env", "--yes")
    assert holders_of(project, secret) == []
    assert project.tree() == tree
    assert {line["author"] for line in project.json("blame", "app.env")} == {None}
    assert project.json("blame", "code.py")[0]["turn"] == 1
    project.turn({"app.env": filler + b"later\n"})
    assert (project.changes()[-1].added, project.json("check")["ok"]) == (1, True)


def test_purge_fails_while_a_reader_keeps_the_bytes_on_disk(project):
    project.turn({"key": "hunter2-hunter2\n"})
    project.turn({"key": None})
    with project.store() as reader:
        reader.turns.select()
        refusal = project.turnctl("purge", "key", "--yes", check=False)
    assert (refusal.status, "not yet off the disk" in refusal.stderr) == (1, True)
    project.turnctl("purge", "key", "--yes")
    assert holders_of(project, b"hunter2") == []


def test_purge_and_reset_reach_review_comments_and_undos(project):
    project.turn({"old.env": "hunter2-hunter2\n", "code.py": "one\n"})
    project.turn({"old.env": None, "app.env": "hunter2-hunter2\n"})
    project.turn({"app.env": "hunter2-hunter2\nhunter2-again\n"})
    project.turnctl("undo", "3")
    project.write_all({"app.env": None})
    comments = turnd.open(project.root, project.home.environment).comments
    for path, text in {"old.env": "hunter2?", "app.env": "hunter2!", "code.py": "why?"}.items():
        comments.put(CommentPlace("1", path, 1, False, 0), text)
    said = project.turnctl("purge", "app.env", "--dry-run").stderr
    assert "and 2 review comments" in said
    assert "`redo` will no longer take back the undo of turn 3 in app.env." in said
    assert len(comments.load()) == 3
    project.turnctl("purge", "app.env", "--yes")
    assert (list(comments.load().values()), holders_of(project, b"hunter2")) == (["why?"], [])
    with project.store() as store:
        assert store.db.execute("SELECT subject, journal FROM operations").fetchall() == [("turn 3", None)]
    project.turnctl("reset", "--yes")
    assert not (project.store_folder / COMMENTS_FILE).exists()
    with project.store() as store:
        assert store.db.execute("SELECT * FROM operations").fetchall() == []


def test_reset_keeps_an_open_turn_going_and_never_reuses_a_number(project):
    project.turn({"key": "hunter2-hunter2\n"}, prompt="hunter2")
    project.turn({"key": None})
    with project.open_turn():
        project.write("early", "1\n")
        tree = project.tree()
        assert project.turnctl("reset", check=False).status == 2
        project.turnctl("reset", "--yes")
        assert (project.tree(), holders_of(project, b"hunter2")) == (tree, [])
        project.write("late", "1\n")
    assert [(change.path, change.credit.turn) for change in project.changes()] == [("late", 3)]
    until(lambda: '"turns": 3' in (project.store_folder / "label.json").read_text(), "the label")
    project.home.kill_daemon()
    for part in project.store_folder.glob(f"{DATABASE}*"):
        part.write_bytes(b"not a database" * 100)
    project.turnctl("reset", "--yes")
    assert project.turn({"next": "1\n"}) == 4
    assert [change.path for change in project.changes()] == ["next"]


def test_a_store_from_a_newer_turnd_is_neither_repaired_nor_reset(project):
    project.sync()
    project.home.kill_daemon()
    sql(project, "PRAGMA user_version = 99")
    for command in (["check", "--repair"], ["reset", "--yes"]):
        assert "from a newer turnd" in project.turnctl(*command, check=False).stderr


def test_a_watched_folder_is_taken_up_once_it_is_back_and_can_be_unwatched_while_gone(project):
    home, away = project.home, project.home.folder / "tmp/away"

    def troubled():
        return bool(project.ask("ping")["workspaces"].get(str(project.root)))

    project.ask("watch", on=True)
    project.root.rename(away)
    until(troubled, "the move to be noticed")
    with pytest.raises(TurndError, match="cannot be reached"):
        project.ask("sync", sweep=True)
    away.rename(project.root)
    until(lambda: not troubled(), "recording to go on", seconds=15)
    project.root.rename(away)
    assert home.run("turnctl", "watch", "--off", "-C", project.root).status == 0
    with project.store() as store:
        assert not store.meta(MetaKey.WATCHED)
    assert not troubled()


def test_a_pattern_with_a_bad_range_is_a_broken_setting(home):
    home.configure('[files]\nexclude = ["*.[a-Z]"]')
    with pytest.raises(BadInput, match=r"`files.exclude`: .* is not a valid pattern"):
        load_config(home.locations)


def findings(result):
    return [f for f in json.loads(result.stdout)["findings"] if f["level"] != "ok"]


def test_doctor_works_outside_a_workspace_and_makes_nothing(home):
    result = home.run("turnctl", "doctor")
    assert (result.status, result.stderr) == (0, "Found no problems.\n")
    assert not home.locations.data.exists()


def test_doctor_gives_a_remedy_for_each_of_many_problems(project):
    home = project.home
    os.mkfifo(project.root / "pipe\x1b[2J")
    home.configure("[limits]\nfile_mb = 0.001")
    project.turn({"large": noise(5000)})
    home.configure("[retention]\ndays = 'many'")
    home.locations.profiles.mkdir()
    (home.locations.profiles / "mine.toml").write_text("rules = 3")
    (home.folder / ".claude").mkdir()
    (home.folder / ".claude/settings.json").write_text("{")
    project.store_folder.chmod(0o755)
    result = project.turnctl("doctor", "--json", check=False)
    topics = {(finding["topic"], finding["level"]) for finding in findings(result)}
    broken = {(topic, "problem") for topic in ("configuration", "profiles", "hooks", "permissions")}
    assert (result.status, topics) == (1, {*broken, ("files", "note")})
    assert all(finding["remedy"] for finding in findings(result))
    shown = project.turnctl("doctor", check=False).stdout
    assert "Not recorded (larger than limits.file_mb): large" in shown
    assert "\x1b" not in shown


def test_the_views_say_where_work_was_forgotten(project):
    for files in ({"a": "fix\n"}, {"a": "bug\n"}, {"b": "more\n"}):
        project.turn(files)
    project.ask("forget", turns=[2], changes=[])
    report = project.turnctl("report", "1").stdout
    assert "Nothing is known to have been reverted or overwritten." in report
    assert "Later work was forgotten" in report
    assert "Later work was forgotten" in project.turnctl("undone", "1").stderr
    assert "a:1: forgotten work (c2)" in project.turnctl("undo", "1", check=False).stderr
    found = project.turnctl("bisect", "--", "sh", "-c", "! grep -s bug a").stdout
    assert found.startswith("Work that was forgotten made the command fail")


def test_a_draft_that_a_crash_left_goes_and_one_that_is_being_written_stays(project):
    project.sync()
    old, fresh = (project.store_folder / f".turnd-{name}" for name in ("old", "fresh"))
    for draft in (old, fresh):
        draft.touch()
    os.utime(old, (0, 0))

    project.turnctl("gc")

    assert (old.exists(), fresh.exists()) == (False, True)
