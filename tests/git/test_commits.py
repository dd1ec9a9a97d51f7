"""`stage` and `commit` do as git would, under the settings of a Mac and in either ref format."""

import pytest

from turnd.git.names import names_in_git
from turnd.git.process import Git
from turnd.workspace import Workspace


@pytest.mark.parametrize("ref_format", ["files", "reftable"], indirect=True)
@pytest.mark.parametrize("operation", ["cherry-pick", "revert", "merge"])
def test_nothing_is_committed_in_the_middle_of(project, operation):
    project.git("switch", "-qc", "theirs")
    project.write("README.md", "theirs\n")
    project.commit()
    project.git("switch", "-q", "main")
    project.write("README.md", "ours\n")
    project.commit()
    project.run("git", operation, "theirs")
    project.git("add", "README.md")
    project.turn({"own": "own\n"})
    head = project.git("rev-parse", "HEAD")

    result = project.turnctl("commit", 1, check=False)
    assert (result.status, project.git("rev-parse", "HEAD")) == (3, head)
    assert f"A {operation} is under way" in result.stderr


@pytest.mark.parametrize("command", ["stage", "commit"])
@pytest.mark.parametrize("ignore_case", ["true", "false"])
def test_new_files_get_the_names_that_git_add_gives(home, command, ignore_case):
    project = home.project("shop", {"src/deep/a.js": "a\n", "É/a.js": "a\n"})
    project.git("config", "core.ignoreCase", ignore_case)
    files = dict.fromkeys(("Src/n.js", "SRC/Deep/Inner/n.js", "é/n.js", "New/a", "new/b"), "new\n")
    project.turn(files)
    start = project.git("write-tree").strip()
    project.git("add", "-A")
    expected = project.git("ls-files", "--stage")
    project.git("read-tree", start)

    project.turnctl(command, 1)
    assert project.git("ls-files", "--stage") == expected
    assert ("src/n.js" in expected) == (ignore_case == "true")


@pytest.mark.parametrize(
    ("platform", "setting", "name"),
    [
        ("darwin", "true", "caf\u00e9/x"),
        ("darwin", "false", "cafe\u0301/x"),
        ("linux", "true", "cafe\u0301/x"),
    ],
)
def test_accents_are_composed_where_git_would(home, project, platform, setting, name):
    project.git("config", "core.precomposeUnicode", setting)
    git = Git(Workspace(project.root), home.environment)

    assert names_in_git(git, ["cafe\u0301/x"], platform=platform) == {"cafe\u0301/x": name}
