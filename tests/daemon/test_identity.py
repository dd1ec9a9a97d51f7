"""A history belongs to a folder, and not to its path."""

import shutil

from tests.support.home import Project
from tests.support.waiting import until


def prompts(project):
    result = project.turnctl("log", "--json", check=False)
    return [] if "Nothing has been recorded" in result.stderr else [t["prompt"] for t in project.json("log")]


def moved(project, name):
    target = project.home.folder / name
    target.parent.mkdir(exist_ok=True)
    return Project(project.home, project.root.rename(target))


def copied(project, name):
    project.home.run("cp", "-a", project.root, name)
    return Project(project.home, project.home.folder / name)


def test_a_history_follows_a_move_and_a_copy_does_not_take_it(project):
    project.turn({"a": "1"}, "first")
    project.home.kill_daemon()
    copy, store = copied(project, "copy"), moved(project, "far/store")
    assert (prompts(copy), prompts(store)) == ([], ["first"])
    assert (store.turn({"b": "1"}), copy.turn({"b": "1"})) == (2, 1)
    store.turnctl("undo", 1)
    assert sorted(store.tree()) == ["README.md", "b"]
    assert sorted(copy.tree()) == ["README.md", "a", "b"]


def test_a_copy_at_the_old_path_does_not_take_it_either(project):
    project.turn({"a": "1"}, "first")
    project.home.kill_daemon()
    store = moved(project, "store")
    assert copied(store, "shop").turn({"b": "1"}, "other") == 1
    assert (prompts(project), prompts(store)) == (["other"], ["first"])


def test_a_running_agent_is_followed_through_a_move(project):
    script = "echo 1 > before; mkdir ../far; mv ../shop ../far/store; echo 2 > after"
    project.run("turnd", "run", "--", "sh", "-c", script, check=True)
    store = Project(project.home, project.home.folder / "far/store")
    [turn] = store.json("log")
    assert (turn["outcome"], sorted(file["path"] for file in turn["files"])) == (
        "completed",
        ["after", "before"],
    )


def test_a_watch_goes_on_after_a_move(project):
    project.ask("watch", on=True)
    store = moved(project, "store")
    store.write("a", "1")
    assert until(lambda: [change.path for change in store.changes()]) == ["a"]


def test_an_unrelated_clone_at_the_same_path_gets_a_history_of_its_own(home, project):
    stranger = home.project("stranger", {"README.md": "# Other\n", "theirs": "1"})
    project.turn({"a": "1"}, "first")
    shutil.rmtree(project.root)
    home.run("git", "clone", "-q", "stranger", "shop")
    assert project.turnctl("restore", "--before", 1, check=False).status == 1
    assert project.tree() == stranger.tree()
    assert project.turn({"b": "1"}, "second") == 1
    assert prompts(project) == ["second"]


def test_a_new_clone_of_the_same_repository_and_an_empty_folder_go_on(home, project):
    home.run("git", "clone", "-q", "--bare", "shop", "origin")
    project.turn({"a": "1"}, "first")
    home.kill_daemon()
    shutil.rmtree(project.root)
    home.run("git", "clone", "-q", "origin", "shop")
    assert project.turn({"b": "1"}) == 2
    home.kill_daemon()
    shutil.rmtree(project.root)
    project.root.mkdir()
    project.turnctl("restore", "--after", 1)
    assert sorted(project.tree()) == ["README.md", "a"]


def test_an_agent_that_starts_over_can_be_undone(project):
    with project.open_turn():
        script = "rm -rf shop; git init -q shop; cd shop; echo 1 > new; git add new; git commit -qm new"
        project.home.run("sh", "-c", script)
    project.turnctl("undo", 1)
    assert sorted(project.tree()) == ["README.md"]


def test_a_new_worktree_does_not_inherit_from_a_removed_one(home, project):
    side = Project(home, home.folder / "side")
    project.git("worktree", "add", "-q", "../side")
    side.turn({"a": "1"}, "first")
    project.git("worktree", "remove", "--force", "../side")
    project.git("worktree", "add", "-q", "../side", "side")
    assert prompts(side) == []
    assert side.turn({"b": "1"}) == 1


def test_a_history_that_knew_only_its_path_is_taken_up_and_then_follows_a_move(home, project):
    project.git("worktree", "add", "-q", "../side")
    side = Project(home, home.folder / "side")
    side.turn({"a": "1"}, "first")
    home.kill_daemon()
    (side.store_folder / "identity.json").unlink()
    assert [turn["prompt"] for turn in project.json("log", "--all")] == prompts(side) == ["first"]
    assert side.turn({"b": "1"}) == 2
    project.git("worktree", "move", "../side", "../aside")
    assert prompts(Project(home, home.folder / "aside")) == ["first", "work"]


def test_a_worktree_keeps_its_history_through_moves_of_itself_and_its_repository(home, project):
    project.git("worktree", "add", "-q", "../side")
    Project(home, home.folder / "side").turn({"a": "1"}, "first")
    project.git("worktree", "move", "../side", "../aside")
    store, aside = moved(project, "store"), Project(home, home.folder / "aside")
    assert aside.turn({"b": "1"}) == 2
    store.git("worktree", "repair")
    assert aside.turn({"c": "1"}) == 3
