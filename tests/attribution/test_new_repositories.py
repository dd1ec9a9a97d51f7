"""Whose the files of a repository are that appears inside the workspace."""

from tests.support.agents import owners

LONG_AGO = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}


def authors(project):
    return [entry[:2] for entry in owners(project)]


def test_a_worktree_comes_and_goes_by_git_and_an_edit_in_it_is_the_agents(project):
    with project.open_turn():
        project.run("sh", "-c", "git worktree add -q trees/w && echo more >> trees/w/README.md", check=True)
    assert authors(project) == []
    assert [file["path"] for file in project.json("show", 1)["files"]] == ["trees/w/README.md"]

    project.turnctl("undo", 1)
    assert project.read("trees/w/README.md") == project.read("README.md")
    with project.open_turn():
        project.git("worktree", "remove", "trees/w")
    assert [project.json("show", 2)[field] for field in ("files", "not_recorded")] == [[], []]


def test_a_submodule_that_comes_back_is_gits_and_moving_it_is_not(home, project):
    library = home.project("library", {"lib.py": "pass\n"})
    project.git("submodule", "-q", "add", str(library.root), "sub", env=LONG_AGO)
    project.commit()
    project.git("submodule", "-q", "deinit", "-f", "sub")
    with project.open_turn():
        project.git("submodule", "-q", "update", "--init")
    assert authors(project) == [("sub/lib.py", "git")]

    with project.open_turn():
        project.git("mv", "sub", "moved")
    assert {author for _, author in authors(project)[1:]} == {"s1"}


def test_a_slow_clone_is_gits_and_a_copied_or_freshly_written_repository_is_the_agents(home, project):
    library = home.project("library", {"lib.py": "pass\n"})
    home.run("git", "clone", "-q", "library", "old", env=LONG_AGO)
    with project.open_turn():
        project.git("clone", "-q", "--no-checkout", str(library.root), "cloned")
        project.sync()
        project.git("-C", "cloned", "checkout", "-q", "main")
        project.run("cp", "-R", "../old", "copied", check=True)
        write = (
            "git init -q own && cd own && echo own > a && git add a && git commit -qm a && git switch -c b"
        )
        project.run("sh", "-c", write, check=True)

    assert sorted(authors(project)) == [("cloned/lib.py", "git"), ("copied/lib.py", "s1"), ("own/a", "s1")]
