"""`turnd.open`, against a real daemon and real git."""

import json
import re
import sys
import threading
from pathlib import Path

import pytest

import turnd
from tests.support.reviewing import numbered
from turnd.api import Conflict, NoHistory, StalePlan, TurndError

TWO_HUNKS = numbered(40, at5="five", at30="thirty")


@pytest.fixture
def shop(home):
    shop = home.project("shop", {"cart.py": numbered(40)})
    shop.turn({"cart.py": TWO_HUNKS}, "Spell them out")
    return shop


@pytest.fixture
def api(shop):
    with turnd.open(shop.root, shop.home.environment) as project:
        yield project


def test_results_have_the_fields_and_the_json_of_the_commands(shop, api, capfd):
    def plain(value):
        return json.loads(
            json.dumps([each.to_json() for each in value] if type(value) is list else value.to_json())
        )

    assert [(turn.number, turn.session, turn.prompt) for turn in api.turns()] == [(1, "s1", "Spell them out")]
    assert [(line.line, line.text) for line in api.blame("cart.py") if line.turn == 1] == [
        (5, "five"),
        (30, "thirty"),
    ]
    assert plain(api.turns()) == shop.json("log")
    assert plain(api.blame(shop.root / "cart.py")) == shop.json("blame", "cart.py")
    assert plain(api.select(1).diff()) == shop.json("show", "1")
    assert plain(api.select("s1").report()) == shop.json("report")
    assert plain(api.changes()) == shop.json("changes")
    assert plain(api.sessions()) == shop.json("sessions")
    assert capfd.readouterr() == ("", "")


def test_an_open_project_sees_new_work_and_a_reset_and_blocks_no_purge(shop, api):
    assert len(api.turns()) == 1
    shop.turn({"secret": "hunter2\n"})
    shop.turn({"secret": None})
    assert [turn.number for turn in api.turns()] == [1, 2, 3]
    shop.turnctl("purge", "secret", "--yes")
    shop.turnctl("reset", "--yes")
    assert api.turns() == []


def test_a_plan_writes_nothing_until_it_is_applied(shop, api):
    plan = api.plan_undo(api.select(1).hunks(2))
    assert ([file.path for file in plan.files], shop.read("cart.py")) == (["cart.py"], TWO_HUNKS)
    api.apply(plan)
    assert shop.read("cart.py") == numbered(40, at5="five")
    api.apply(api.plan_redo())
    assert shop.read("cart.py") == TWO_HUNKS


def test_later_work_in_the_way_is_a_conflict(shop, api):
    shop.turn({"cart.py": numbered(40, at5="FIVE", at30="thirty")})
    with pytest.raises(Conflict, match="turn 2"):
        api.plan_undo(api.select(1))


def test_a_plan_is_stale_once_the_file_the_index_or_head_has_moved_on(shop, api):
    work = api.select(1)
    undo, stage, commit = api.plan_undo(work), api.plan_stage(work), api.plan_commit(work)
    shop.write("cart.py", TWO_HUNKS + "mine\n")
    shop.git("add", "cart.py")
    for plan in (undo, stage, commit):
        with pytest.raises(StalePlan):
            api.apply(plan)
    assert shop.read("cart.py") == shop.git("show", ":cart.py") == TWO_HUNKS + "mine\n"
    shop.git("reset", "-q")
    shop.git("commit", "--allow-empty", "-qm", "another")
    with pytest.raises(StalePlan):
        api.apply(commit)
    api.apply(stage)
    assert shop.git("show", ":cart.py") == TWO_HUNKS


def test_events_tell_of_a_turn_and_stop_when_asked(shop, api):
    stop = threading.Event()
    events = api.events(stop=stop)
    shop.turn({"new.py": "x\n"})
    seen = []
    for event in events:
        seen.append(tuple(event))
        if event.kind == "turn_ended":
            stop.set()
    assert seen == [
        ("turn_started", 2, None),
        ("file_changed", 2, "new.py"),
        ("turn_ended", 2, None),
        ("updated", None, None),
    ]


def test_a_folder_with_no_history_reads_as_empty_and_is_left_alone(project):
    with turnd.open(project.root, project.home.environment) as api:
        assert (api.turns(), api.sessions(), api.status().latest_turn) == ([], [], None)
        with pytest.raises(NoHistory):
            api.select("@")
    assert not project.store_folder.exists()
    with pytest.raises(TurndError, match="no folder"):
        turnd.open(project.root / "missing", project.home.environment)


def test_the_manuals_examples_run(shop):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    source = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page))
    shop.run(sys.executable, "-c", source, check=True)
    assert shop.read("cart.py") == shop.git("show", "HEAD:cart.py") == numbered(40, at30="thirty")


def test_every_command_that_writes_prints_one_object_with_json(shop):
    def run(words, **expected):
        shape = json.loads(shop.turnctl(*words.split(), "--json").stdout)
        assert {key: shape[key] for key in expected} == expected, words
        assert shape["dry_run"] == ("--dry-run" in words)
        return shape

    run("keep 1 --hunk 1", paths=["cart.py"], kept=True)
    assert run("undo 1 --dry-run", action="undo")["files"][0]["changes"] == [1]
    run("undo 1", subject="turn 1")
    run("undo s1", files=[])
    run("redo", action="redo")
    run("stage 1 --hunk 1", action="stage")
    run("discard --yes", action="discard")
    run("restore --after 1", action="restore")
    made = run("commit 1 -m spelled", message="spelled")
    assert shop.git("rev-parse", "HEAD").startswith(made["commit"])
    run("notes --dry-run")
    run("start", turn=2, session="s1")
    run("end", turn=2, files=0)
    run("merge 1..2", merged=[1, 2])
    run("start", turn=3)
    run("cancel", turn=3)
    run("assign c1 --to outside --dry-run", author="outside")
    run("export 1 ../copy", files=1)
    run("watch --dry-run", watched=True)
    run("hooks install claude --dry-run", changed=True)
    run("gc", abandoned=[])
    run("purge cart.py --dry-run", names=["cart.py"])
    run("forget 1 --yes", turns=[1])
    run("reset --yes", workspace=str(shop.root))
