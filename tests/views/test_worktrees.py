"""Reading and undoing across a repository's worktrees, from the command line."""

import json

import pytest

from tests.support.agents import Hooked
from tests.support.home import Project


def worktree(project, name):
    project.git("worktree", "add", "-q", f"../{name}")
    return Project(project.home, project.home.folder / name)


def paths(shape):
    return [file["path"] for file in shape["files"]]


def blamed(project, path):
    return [(line["worktree"], line["turn"], line["prompt"]) for line in project.json("blame", path)]


@pytest.fixture
def spread(project):
    """Turn 1 writes `a` at home, and by a subagent `README.md` in ../side, where it is turn 2."""
    side = worktree(project, "side")
    side.turn({"earlier": "1\n"})
    claude = Hooked(project)
    claude.prompt("Work in both")
    with claude.shell():
        project.write("a", "1\n")
    claude.edit("../side/README.md", "Shop", "Store", subagent="x")
    claude.fire("SubagentStop", agent_id="x", agent_type="general-purpose")
    claude.stop()
    return side


def test_log_and_show_cover_the_whole_turn_in_the_numbers_of_home(project, spread):
    [turn], shown = project.json("log"), project.json("show", 1)
    assert paths(turn) == paths(shown) == ["a", "../side/README.md"]
    assert [
        (f["first_hunk"], f["changes"][0]["author"], f["changes"][0]["turn"]) for f in shown["files"]
    ] == [
        (1, "s1", 1),
        (2, "s1.1", 1),
    ]
    assert paths(project.json("show", "s1.1")) == ["../side/README.md"]
    assert paths(project.json("show", "--", "../side/README.md")) == ["../side/README.md"]
    assert "M ../side/README.md" in project.turnctl("log").stdout
    text = project.turnctl("show", 1).stdout
    assert "In ../side, as side/2, where s1.1 is called s2.1" in text
    assert "+# Store" in text
    assert [one["command"] for one in spread.json("show", 2)["commands"]] == ["make"]
    assert blamed(project, "../side/README.md") == [(None, 2, "Work in both")]


def test_undo_and_redo_cover_every_place(project, spread):
    assert paths(project.json("undo", 1)) == ["a", "../side/README.md"]
    assert (sorted(project.tree()), spread.read("README.md")) == (["README.md"], "# Shop\n")
    project.turnctl("redo")
    assert (project.read("a"), spread.read("README.md")) == ("1\n", "# Store\n")
    project.turnctl("undo", 1, "--hunk", 2)
    assert (project.read("a"), spread.read("README.md")) == ("1\n", "# Shop\n")


def test_an_agent_hears_of_an_undo_in_the_place_that_it_visited(project):
    side, claude = worktree(project, "side"), Hooked(project)
    claude.prompt("Work")
    claude.edit("../side/README.md", "Shop", "Store")
    claude.stop()
    side.turnctl("undo", 1)
    assert f"In {side.root}:" in str(claude.prompt("Go on"))


def test_a_conflict_in_one_place_leaves_all_as_they_are(project, spread):
    spread.write("README.md", "# Mall\n")
    result = project.turnctl("undo", 1, check=False)
    assert (result.status, project.read("a")) == (3, "1\n")
    assert "../side/README.md:1" in result.stderr


def test_pending_keep_and_forget_cover_every_place(project, spread):
    assert paths(project.json("diff")) == ["a", "../side/README.md"]
    assert project.json("status")["pending"] == {"turns": 1, "files": 2, "exact": True}
    assert "`side/2`" in project.turnctl("stage", 1, "--dry-run").stderr
    project.turnctl("keep", 1)
    assert paths(spread.json("show", "pending")) == ["earlier"]
    project.turnctl("forget", 1, "--yes")
    assert [turn["prompt"] for turn in spread.json("log")] == ["work"]


def test_a_turn_that_worked_only_elsewhere_is_the_latest_and_can_be_undone(project):
    project.turn({"a": "1\n"})
    project.run(
        "turnd", "run", "--", "sh", "-c", "git worktree add ../side; cd ../side; echo x > f", check=True
    )
    assert paths(project.json("show")) == ["../side/f"]
    project.turnctl("undo", "@")
    assert not (project.home.folder / "side/f").exists()
    assert project.read("a") == "1\n"


def test_an_agent_that_removes_its_own_worktree_leaves_no_turn_open(project):
    side = worktree(project, "side")
    side.run("turnd", "run", "--", "sh", "-c", "git worktree remove .", check=True)
    assert [turn["ended"] is None for turn in project.json("log", "--all")] == [False]


def test_three_attempts_are_compared_and_the_squashed_one_is_blamed_after_all_are_removed(project):
    project.sync()
    project.home.kill_daemon()
    attempts = {name: worktree(project, name) for name in ("try-a", "try-b", "try-c")}
    for name, attempt in attempts.items():
        attempt.turn({"tax.py": f"import math\nRATE = '{name}'\n"}, f"Add tax as {name}")
    assert [(t["worktree"], t["branch"], t["number"]) for t in project.json("log", "--all")] == [
        (name, name, 1) for name in attempts
    ]
    assert "try-b/1" in project.turnctl("log", "--all").stdout
    assert project.json("show", "try-b/s1")["turns"][0]["prompt"] == "Add tax as try-b"
    for sides in (["try-a", "try-b"], ["try-a/1", "try-b/1"]):
        assert "-RATE = 'try-a'\n+RATE = 'try-b'\n" in project.turnctl("diff", *sides).stdout
    project.turnctl("undo", "try-c/1")
    assert sorted(attempts["try-c"].tree()) == ["README.md"]
    project.turnctl("redo")
    for attempt in attempts.values():
        attempt.commit()

    project.git("merge", "--squash", "try-b")
    project.commit()
    for name in attempts:
        project.git("worktree", "remove", f"../{name}")
        project.git("branch", "-D", name)
    worktree(project, "try-b").turn({"other": "1"}, "Something else")
    assert blamed(project, "tax.py") == [("try-b", 1, "Add tax as try-b")] * 2
    assert "try-b~2/1" in project.turnctl("blame", "tax.py").stdout
    assert [turn["worktree"] for turn in project.json("log", "--all", "--grep", "tax")] == list(attempts)
    assert paths(json.loads(project.turnctl("show", "-C", "../try-a", "--json", 1).stdout)) == ["tax.py"]
    for command in ("undo", "stage", "commit"):
        assert "has been removed" in project.turnctl(command, "try-a/1", check=False).stderr
    assert project.git("status", "--porcelain") == ""
    assert "in turn try-b~2/1" in project.turnctl("why", "tax.py:2").stdout
    assert "pending" not in [turn["state"] for turn in project.json("log", "--all", "--grep", "tax")]
    project.turnctl("doctor")
    project.turnctl("forget", "try-b~2/1", "--yes")
    assert [turn["worktree"] for turn in project.json("log", "--all")] == ["try-a", "try-c", "try-b"]


@pytest.mark.parametrize("carry", ["merge --no-ff -m m side", "cherry-pick side", "rebase side"])
def test_blame_follows_a_line_that_git_carried(project, carry):
    side = worktree(project, "side")
    project.turn({"own": "1\n"})
    project.commit()
    side.turn({"README.md": "# Shop\nOpen daily\n"}, "Add hours")
    side.commit()
    project.git(*carry.split())
    assert blamed(project, "README.md") == [(None, None, None), ("side", 1, "Add hours")]


def test_blame_gives_no_other_worktree_a_line_that_only_reads_the_same(project):
    side = worktree(project, "side")
    project.sync()
    side.turn({"typed": "same\n", "written": "alike\n"}, "Theirs")
    project.write("typed", "same\n")
    project.commit()
    assert blamed(project, "typed") == [(None, None, None)]
    side.commit()
    project.turn({"written": "alike\n"}, "Ours")
    assert blamed(project, "written") == [(None, 1, "Ours")]


def test_status_lists_other_worktrees_agents_and_a_damaged_history_stops_nothing(project):
    side, broken = worktree(project, "side"), worktree(project, "broken")
    broken.turn({"a": "1"})
    project.home.kill_daemon()
    for part in broken.store_folder.glob("history.db*"):
        part.write_bytes(b"junk" * 2000)
    Hooked(side).prompt("Work there")
    [other] = [one for one in project.json("status")["worktrees"] if one["sessions"]]
    assert (other["worktree"], other["sessions"][0]["turn"]) == ("side", 1)
    assert "side/s1" in project.turnctl("status").stdout
    listed = project.turnctl("log", "--all")
    assert "Work there" in listed.stdout
    assert "broken is left out" in listed.stderr


def test_undo_from_another_branch_names_the_branch(project):
    project.git("checkout", "-qb", "feature")
    project.turn({"README.md": "# Store\n"})
    project.commit()
    project.git("checkout", "-q", "main")
    result = project.turnctl("undo", 1, check=False)
    assert (result.status, "git switch feature" in result.stderr) == (3, True)
    project.git("merge", "feature")
    project.turnctl("undo", 1)
    assert project.read("README.md") == "# Shop\n"


def test_what_was_not_recorded_is_named_by_show_report_and_undo(home):
    project = home.project("shop", {".gitignore": ".env\n", ".env": "KEY=1\n"})
    project.turn({".env": "KEY=2\n"})
    assert "No file changed" not in project.turnctl("show").stdout
    for command in (["show", 1], ["report"], ["undo", 1]):
        text, shape = (project.turnctl(*command, *more, check=False) for more in ([], ["--json"]))
        assert "files.include" in text.stdout + text.stderr
        assert "as they would be" not in text.stderr
        assert [one["path"] for one in json.loads(shape.stdout)["not_recorded"]] == [".env"]


def test_an_included_ignored_file_is_never_staged(home):
    home.configure('[files]\ninclude = [".env"]')
    project = home.project("shop", {".gitignore": ".env\n", ".env": "KEY=1\n"})
    project.turn({".env": "KEY=2\n", "a": "1\n"})
    project.turnctl("commit", 1, "-m", "work")
    assert project.git("ls-files").split() == [".gitignore", "a"]


def test_commands_work_in_a_repository_under_a_recorded_plain_folder(home):
    api = home.project("both/api", {"a": "1\n"})
    both = Project(home, home.folder / "both")
    both.turn({"api/a": "1\n2\n"}, "Extend")
    assert [line["turn"] for line in api.json("blame", "a")] == [None, 1]
    assert "M a " in api.turnctl("log").stdout
    api.turnctl("commit", 1, "-m", "work")
    api.turnctl("notes")
    assert api.git("notes", "--ref=ai", "show").startswith("a\n")


def test_commands_in_an_ignored_folder_use_its_own_history(home):
    project = home.project("shop", {".gitignore": "scratch/\n", "scratch/a": "1\n"})
    scratch = Project(home, project.root / "scratch")
    scratch.run("turnd", "run", "--", "sh", "-c", "echo 2 > a", check=True)
    assert (paths(scratch.json("show")), paths(project.json("show"))) == (["a"], ["scratch/a"])
    scratch.turnctl("undo", 1)
    assert scratch.read("a") == "1\n"


def test_a_path_printed_in_a_subfolder_can_be_pasted(project):
    project.turn({"src/a": "1\n", "b": "1\n"})
    inside = Project(project.home, project.root / "src")
    for command in (["log"], ["show", "--stat"], ["changes"], ["undo", "1", "--dry-run"]):
        assert {"a", "../b"} <= set(inside.turnctl(*command).stdout.split())
    assert paths(inside.json("show", "--", "../b")) == ["b"]
    assert paths(inside.json("diff", ".", ".")) == []
    project.write("src/a", "2\n")
    assert "  a:1:" in inside.turnctl("undo", 1, check=False).stderr


def test_restore_names_the_work_that_it_leaves_in_another_worktree(project):
    project.run(
        "turnd", "run", "--", "sh", "-c", "git worktree add -q ../side; echo x >f; cd ../side; echo x >f"
    )
    said = project.turnctl("restore", "--before", 1).stderr
    assert not (project.root / "f").exists()
    assert "Its work in ../side is left out" in said
