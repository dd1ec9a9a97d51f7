"""Work in other worktrees and repositories, as each place's own history has it."""

import subprocess

import pytest

from tests.support.agents import Hooked, Wrapper, owners, turns
from tests.support.home import Project
from tests.support.waiting import until
from turnd.store.reach import Reach

AWAITING_HISTORY = "until ls $TURND_HOME/workspaces/side-*/history.db; do sleep 0.05; done"


def worktree(project, path="../side"):
    project.git("worktree", "add", "-q", path)
    return Project(project.home, (project.root / path).resolve())


def not_recorded(project, turn=1):
    with project.store() as store:
        return {path: reason.partition(";")[0] for path, reason in Reach(store).not_recorded(turn)}


def run(project, script, **options):
    project.run("turnd", "run", "--", "sh", "-c", script, check=True, **options)


@pytest.mark.parametrize("ignored", ["", ".claude/worktrees/"])
def test_hooks_lead_into_a_worktree_and_the_users_edits_stay_the_users(project, ignored):
    project.write(".gitignore", ignored)
    wrapper = Wrapper(project, "claude")
    claude = Hooked(project, wrapper)
    side = worktree(project, ".claude/worktrees/w")
    claude.common["cwd"] = str(side.root)
    claude.fire("SessionStart")
    claude.prompt("Work")
    claude.edit(".claude/worktrees/w/README.md", "Shop", "Store")
    side.write("mine", "1")
    with claude.shell():
        side.write("made", "1")
        project.write("mine too", "1")
    claude.stop()

    assert owners(side) == [
        ("README.md", "s1", "tool", 1),
        ("mine", "outside", "none", None),
        ("made", "s1", "shell", 1),
    ]
    assert owners(project) == [("mine too", "outside", "none", None)]
    assert turns(side) == turns(project) == [("Work", "completed")]


def test_a_subagent_is_credited_in_a_worktree_that_is_removed_before_the_turn_ends(project):
    claude = Hooked(project)
    claude.prompt("Delegate")
    side = worktree(project)
    claude.common["cwd"] = str(side.root)
    with claude.shell(subagent="x"):
        side.write("made", "1")
    claude.fire("SubagentStop", agent_id="x", agent_type="general-purpose")
    claude.common["cwd"] = str(project.root)
    project.git("worktree", "remove", "--force", "../side")
    claude.stop()
    assert (side.changes()[0].path, side.changes()[0].credit.author) == ("made", "s1.1")
    assert turns(side) == [("Delegate", "completed")]


def test_an_unwrapped_agent_is_recorded_in_a_new_worktree_of_a_recorded_repository(project):
    claude, side = Hooked(project), worktree(project)
    claude.common["cwd"] = str(side.root)
    claude.prompt("Work")
    claude.edit("../side/README.md", "Shop", "Store")
    assert owners(side) == [("README.md", "s1", "tool", 1)]


def test_a_worktree_made_in_a_turn_starts_from_its_commit(project):
    project.write_all({"gone": "1\n", "tool": "1\n"})
    project.commit()
    run(project, "git worktree add -q $HOME/side; cd $HOME/side; echo x > f; echo y >> README.md; rm gone")
    side = Project(project.home, project.home.folder / "side")
    assert sorted(owners(side)) == [(path, "s1", "timing", 1) for path in ("README.md", "f", "gone")]
    side.turnctl("undo", 1)
    assert side.tree() == project.tree()


def test_an_agent_without_hooks_is_followed_by_its_folder_and_no_further(project):
    side, other = worktree(project), worktree(project, "../other")
    other.sync()
    run(project, f"cd $HOME/side; {AWAITING_HISTORY}; echo x > f; echo 1 > $HOME/other/mine")
    assert owners(side) == [("f", "s1", "timing", 1)]
    assert owners(other) == [("mine", "outside", "none", None)]


def test_an_agent_that_was_told_to_make_a_worktree_is_taken_to_work_there(project):
    with subprocess.Popen(["sh", "-c", "read line", "--worktree"], stdin=subprocess.PIPE) as process:
        codex = Wrapper(project, "codex", pid=process.pid)
        side = worktree(project)
        for name in ("first", "second"):
            codex.start(name)
            project.sync()
            side.write(name, "1")
            project.write(f"my {name}", "1")
            codex.end()
        codex.close()
    assert owners(side) == [("first", "s1", "timing", 1), ("second", "s1", "timing", 2)]
    assert {author for _, author, _, _ in owners(project)} == {"outside"}


def test_hooks_with_no_token_from_that_worktree_are_the_wrapped_agents(project):
    with subprocess.Popen(["sh", "-c", "read line", "--worktree"], stdin=subprocess.PIPE) as process:
        wrapper, hooks = Wrapper(project, "codex", pid=process.pid), Hooked(project, agent="codex")
        side = worktree(project)
        hooks.common["cwd"] = str(side.root)
        wrapper.start("Work")
        hooks.prompt("Work")
        with hooks.shell():
            side.write("made", "1")
        hooks.stop()
        wrapper.close()
    assert owners(side) == [("made", "s1", "shell", 1)]
    assert [file["path"] for file in project.json("show", 1)["files"]] == ["../side/made"]


def test_what_a_turn_merges_of_its_own_work_elsewhere_is_its_own_and_the_rest_is_gits(project):
    side, claude = worktree(project), Hooked(project)
    side.write("older", "1\n")
    side.commit()
    claude.prompt("Delegate")
    claude.edit("../side/README.md", "Shop", "Store", subagent="x")
    side.commit()
    with claude.shell():
        project.git("merge", "side")
    assert sorted(owners(project)) == [("README.md", "s1.1", "shell", 1), ("older", "git", "reflog", None)]


def test_a_turn_that_only_looks_leaves_no_turn_there(project):
    side, claude = worktree(project), Hooked(project)
    claude.prompt("Look")
    claude.finish(claude.begin("Bash", {"command": "cat ../side/README.md"}))
    claude.stop()
    claude.prompt("Write")
    call = claude.begin("Bash", {"command": "cd ../side && make"})
    side.write("made", "1")
    claude.finish(call)
    claude.stop()
    assert turns(side) == [("Write", "completed")]
    assert [change.credit.evidence for change in side.changes()] == ["shell"]


def test_a_visit_goes_on_under_a_new_daemon(project):
    side, claude = worktree(project), Hooked(project)
    claude.prompt("Work")
    claude.edit("../side/README.md", "Shop", "Store")
    project.home.kill_daemon()
    claude.edit("../side/README.md", "Store", "Mall")
    claude.stop()
    assert owners(side) == [("README.md", "s1", "tool", 1)] * 2
    assert turns(side) == [("Work", "completed")]


def test_an_edit_in_another_repository_is_credited_there_or_named(home, project):
    known, _ = (home.project(name, {"tax.py": "v = 1\n"}) for name in ("known", "lib"))
    known.sync()
    claude = Hooked(project)
    claude.prompt("Bump")
    claude.edit("../known/tax.py", "1", "2")
    claude.edit("../lib/tax.py", "1", "2")
    claude.stop()
    assert owners(known) == [("tax.py", "s1", "tool", 1)]
    assert not_recorded(project) == {"../lib/tax.py": "outside this workspace"}


def test_ignored_files_that_change_in_a_turn_are_named_and_litter_is_not(home):
    ignore = ".env*\n*.pyc\n*.swp\ndata/\nvendor/\n__pycache__/\n"
    files = {
        ".gitignore": ignore,
        ".env": "1",
        ".env.old": "1",
        ".env.calm": "1",
        "data/a": "1",
        "vendor/a": "1",
    }
    project = home.project("shop", files)
    claude = Hooked(project)
    project.write(".env.calm", "before the turn")
    claude.prompt("Work")
    with claude.shell():
        project.write_all({".env": "2", ".env.new": "1", ".env.tmp1": "1", "a.pyc": "", "__pycache__/a": ""})
        project.run("rm", "-r", ".env.old", "data")
    project.write(".env.tmp1", None)
    claude.edit("vendor/a", "1", "2")
    claude.stop()
    assert not_recorded(project) == {
        ".env": "changed, but ignored",
        ".env.new": "created, but ignored",
        ".env.old": "deleted, but ignored",
        "data/": "deleted, but ignored",
        "vendor/a": "changed, but ignored",
    }


def test_the_ignored_folder_in_which_an_agent_starts_is_recorded_as_well(home):
    project = home.project("shop", {".gitignore": "scratch/\n", "scratch/a": "1\n"})
    run(project, "echo 2 > a; echo 1 > ../b", cwd=project.root / "scratch")
    assert owners(Project(home, project.root / "scratch")) == [("a", "s1", "timing", 1)]
    assert owners(project) == [("b", "s1", "timing", 1)]


def test_a_turn_knows_the_branch_that_its_work_is_on(project):
    run(project, "echo 1 > a; git checkout -qb feature; git add a; git commit -qm a")
    project.git("checkout", "-q", "main")
    with project.open_turn():
        project.git("checkout", "-qb", "other")
        project.write("b", "1")
        until(lambda: project.changes()[-1].path == "b")
        project.commit()
        project.git("checkout", "-q", "main")
    with project.store() as store:
        assert [Reach(store).branch(number) for number in (1, 2)] == ["feature", "other"]
