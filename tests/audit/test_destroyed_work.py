import pytest

from tests.support.ledger import History
from tests.support.waiting import until
from turnd.audit import erasures
from turnd.audit.erasures import destroyed_work
from turnd.git.process import Git
from turnd.workspace import Workspace

COMMITTED = "first()\nsecond()\n"


@pytest.fixture
def project(home):
    return home.project("shop", {"a.py": COMMITTED, "b.py": COMMITTED})


def warnings(project, history, files, author="s2"):
    turn = history.store.turns.get(history.turn(files, author=author))
    return destroyed_work(
        history.store, Git(Workspace(project.root), project.home.environment), turn
    ).warnings


def test_each_other_author_whose_uncommitted_lines_are_wiped_is_named(project):
    history = History({"a.py": COMMITTED + "early()\n", "b.py": COMMITTED})
    history.turn({"a.py": "one()\n" + COMMITTED + "early()\n", "b.py": COMMITTED + "two()\n"})
    history.change("b.py", "mine()\n" + COMMITTED + "two()\n")
    assert warnings(project, history, {"a.py": COMMITTED, "b.py": COMMITTED}) == [
        "erased 1 uncommitted line from before recording began, in a.py",
        "erased 1 uncommitted line written outside any agent, in b.py",
        "erased 2 uncommitted lines written by s1, in a.py and 1 other file",
    ]


def test_committed_moved_and_own_lines_raise_no_warning(project):
    history = History({"a.py": COMMITTED, "b.py": COMMITTED})
    history.turn({"a.py": COMMITTED + "kept_by_git()\n"})
    project.write("a.py", COMMITTED + "kept_by_git()\n")
    project.commit()
    history.turn({"b.py": COMMITTED + "moved()\n"})
    history.turn({"b.py": "own()\n" + COMMITTED + "moved()\n"}, author="s2.1")
    assert warnings(project, history, {"a.py": "first()\n", "b.py": "  moved()\n" + COMMITTED}) == []


def test_a_turn_that_commits_its_own_edit_has_destroyed_nothing(project):
    history = History({"a.py": COMMITTED})
    history.clock = 0
    project.write("a.py", "first()\nthird()\n")
    project.commit()
    assert warnings(project, history, {"a.py": "first()\nthird()\n"}) == []


def test_a_huge_turn_is_sampled_where_others_have_worked(project, monkeypatch):
    monkeypatch.setattr(erasures, "_MOST_FILES", 1)
    history = History({"a.py": COMMITTED, "b.py": COMMITTED})
    history.turn({"b.py": COMMITTED + "theirs()\n"})
    assert warnings(project, history, {"a.py": None, "b.py": None}) == [
        "erased at least 1 uncommitted line written by s1, in b.py"
    ]


def test_no_filter_is_run_and_its_files_are_not_judged(project):
    project.write(".gitattributes", "a.py filter=loud\n")
    for side in ("clean", "smudge"):
        project.git("config", f"filter.loud.{side}", "touch ran; cat")
    history = History({"a.py": "as_on_disk()\n"})
    assert warnings(project, history, {"a.py": "other()\n"}) == []
    assert not (project.root / "ran").exists()


def test_the_daemon_flags_a_turn_that_wipes_the_users_work(project):
    project.write("a.py", COMMITTED + "mine()\n")
    with project.open_turn():
        project.git("checkout", "--", ".")
    until(lambda: "erased 1 uncommitted line" in project.turnctl("log").stdout, "the flag")
