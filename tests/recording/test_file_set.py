"""Which files are recorded, and in which workspace."""

import os
import shutil

import pytest

from turnd.model import Skip
from turnd.workspace import Workspace, find_workspace


def touched(project, turn):
    with project.store() as store:
        return sorted({change.path for change in store.ledger.of_turn(turn)})


def test_work_before_and_between_turns_is_in_no_turn(project):
    project.write("README.md", "uncommitted\n")
    first = project.turn({"a.txt": "a\n"})
    project.write("README.md", "by hand\n")
    second = project.turn({"b.txt": "b\n"})

    assert (touched(project, first), touched(project, second)) == (["a.txt"], ["b.txt"])
    assert [(c.credit.author, c.credit.turn) for c in project.changes() if c.path == "README.md"] == [
        ("outside", None)
    ]


def test_tracked_files_belong_even_if_ignored_and_untracked_ones_do_not(home):
    project = home.project("shop", {".gitignore": "build/\n*.log\n", "build/kept": "1", "late.log": "1"})
    project.git("add", "-f", "build/kept")
    project.sync()
    project.git("add", "-f", "late.log")

    turn = project.turn({"build/kept": "2", "build/new": "2", "late.log": "2", "other.log": "2"})

    assert touched(project, turn) == ["build/kept", "late.log"]


def test_files_that_enter_or_leave_through_gitignore_are_neither_added_nor_deleted(home):
    project = home.project("shop", {".gitignore": "data/\nsecret\n", "data/deep/rows": "1", "secret": "s"})
    project.write("notes/draft", "untracked")

    turn = project.turn({".gitignore": "notes/\n", "new": "n"})

    assert touched(project, turn) == [".gitignore", "new"]
    crossing = {change.path for change in project.changes() if change.crosses_file_set}
    assert crossing == {"data/deep/rows", "secret", "notes/draft"}
    assert touched(project, project.turn({"secret": "t", "notes/draft": "x"})) == ["secret"]


def test_a_file_that_was_unignored_while_no_daemon_ran_is_not_added(home):
    project = home.project("shop", {".gitignore": "data/\n", "data/rows": "1"})
    project.sync()
    home.kill_daemon()
    project.write(".gitignore", "")
    project.sync()

    assert [c.before.reason for c in project.changes() if c.path == "data/rows"] == [Skip.IGNORED]


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        ({".gitignore": ".env\n", ".env": "KEY=1\n"}, ".env", "env.txt"),
        ({".gitignore": "data/\n", "data/deep/rows": "1\n"}, "data", "kept"),
    ],
)
def test_an_ignored_file_or_folder_that_is_moved_in_was_made_by_no_turn(home, files, old, new):
    project = home.project("shop", files)
    with project.open_turn() as turn:
        os.rename(project.root / old, project.root / new)

    assert touched(project, turn) == []


def test_the_rules_outside_the_work_tree_are_followed(project):
    project.sync()
    (project.root / ".git/info/exclude").write_text("*.tmp\n")
    project.home.folder.joinpath(".config/git").mkdir(parents=True)
    project.home.folder.joinpath(".config/git/ignore").write_text("*.bak\n")

    assert touched(project, project.turn({"a.tmp": "", "b.bak": "", "c": ""})) == ["c"]


def test_submodules_and_nested_repositories_follow_their_own_rules(home, project):
    library = home.project("library", {"lib.py": "1\n", ".gitignore": "out/\n"})
    project.git("submodule", "add", "-q", str(library.root), "vendor")
    project.write("fresh/draft.py", "1\n")
    project.git("-C", "fresh", "init", "-q")  # It has no commit.
    project.write(".gitignore", "*.py\n")

    turn = project.turn({"vendor/lib.py": "2\n", "vendor/out/x": "", "fresh/draft.py": "2\n", "top.py": ""})

    assert touched(project, turn) == ["fresh/draft.py", "vendor/lib.py"]
    with project.store() as store:
        assert not [path for path in store.files.tree() if ".git" in path.split("/")]


def test_a_plain_folder_honours_gitignore_and_default_excludes(home):
    project = home.project("plain", {".gitignore": "*.log\n"}, git=False)

    turn = project.turn({"a.py": "", "a.log": "", "node_modules/x/index.js": ""})

    assert touched(project, turn) == ["a.py"]
    assert sorted(os.listdir(project.root)) == [".gitignore", "a.log", "a.py", "node_modules"]


def test_a_plain_folder_that_becomes_a_repository_keeps_its_history(home):
    project = home.project("plain", {"a": "1"}, git=False)
    project.turn({"a": "2"})
    project.git("init", "-q")
    project.commit()

    assert touched(project, project.turn({"a": "3"})) == ["a"]
    assert len(project.changes()) == 2


def test_configuration_excludes_and_includes(home):
    project = home.project("shop", {".gitignore": ".env\nbuild/\n"})
    home.configure(
        '[files]\nexclude = ["*.csv"]\n[workspaces."~/shop".files]\ninclude = [".env", "build/a/keep"]\n'
    )

    turn = project.turn({".env": "1", "rows.csv": "1", "build/a/keep": "1", "build/a/other": "1"})

    assert touched(project, turn) == [".env", "build/a/keep"]


def test_the_store_inside_the_work_tree_is_left_out(home, project):
    home.environment["TURND_HOME"] = str(project.root / "var/state")

    assert touched(project, project.turn({"a": "1"})) == ["a"]
    with project.store() as store:
        assert sorted(store.files.tree()) == ["README.md", "a"]


def test_a_subfolder_a_linked_worktree_and_git_dir_each_find_their_workspace(home, project):
    project.write("src/deep/a", "1")
    project.git("worktree", "add", "-q", "../linked")
    elsewhere = home.project("elsewhere", {".gitignore": "*.log\n", "kept.log": "1"})
    elsewhere.git("add", "-f", "kept.log")
    shutil.move(elsewhere.root / ".git", home.folder / "hidden.git")
    variables = {"GIT_DIR": str(home.folder / "hidden.git")}

    def found(folder, **more):
        return find_workspace(folder, home.locations, home.environment | more)

    assert found(project.root / "src/deep") == Workspace(project.root)
    assert found(home.folder / "linked") == Workspace(home.folder / "linked")
    assert found(elsewhere.root, **variables) == Workspace(elsewhere.root, home.folder / "hidden.git")

    elsewhere.turnctl("start", env=variables)
    elsewhere.write("kept.log", "2")
    elsewhere.turnctl("end", env=variables)
    assert touched(elsewhere, 1) == ["kept.log"]
    assert touched(project, project.turn({"b": ""})) == ["b"]


def test_the_home_folder_is_refused(home):
    result = home.run("turnctl", "start")

    assert result.status == 1
    assert "home folder cannot be a workspace" in result.stderr
    assert not home.locations.stores.exists()


def test_too_many_files_are_refused_naming_the_limit(home):
    project = home.project("shop", {f"file{n}": "" for n in range(20)})
    home.configure("[limits]\nfiles = 10\n")

    result = project.turnctl("start", check=False)

    assert (result.status, "more than 10 files, the limit `limits.files`" in result.stderr) == (1, True)
    home.configure("")
    assert touched(project, project.turn({"a": ""})) == ["a"]


def test_files_that_are_made_while_an_ignored_one_vanishes_are_in_their_turn(home):
    project = home.project("shop", {".gitignore": "*.tmp\n", "archive.tmp": "packed\n"})
    with project.open_turn() as turn:
        project.write("draft.tmp", "draft\n")
        project.sync()
        project.write_all({"archive.tmp": None, "lib/unpacked": "old\n"})
        os.utime(project.root / "lib/unpacked", (0, 0))
        os.rename(project.root / "draft.tmp", project.root / "final")

    assert touched(project, turn) == ["final", "lib/unpacked"]
