"""Owners and uncommitted work, with real git and the real daemon."""

from tests.support.weaving import text
from turnd.git.process import Git
from turnd.views.blame import blame
from turnd.views.diff import SelectionDiff
from turnd.views.selection import resolve
from turnd.views.uncommitted import uncommitted_files
from turnd.weave.states import without
from turnd.workspace import Workspace


def git_of(project):
    return Git(Workspace(project.root), project.home.environment)


def turns(project, path):
    project.sync()
    with project.store() as store:
        return [
            line.change and (line.change.credit.turn or line.change.credit.author)
            for line in blame(store, path)
        ]


def uncommitted(project):
    """By path and author: lines added and removed, and those of them that are staged."""
    project.sync()
    with project.store() as store:
        files = uncommitted_files(store, git_of(project))
    return {
        (file.path, author): (share.added, share.removed, share.staged_added, share.staged_removed)
        for file in files
        for author, share in file.shares.items()
    }


def stage(project, path, content):
    name = project.git("hash-object", "-w", "--stdin", stdin=content.encode()).strip()
    project.git("update-index", "--cacheinfo", f"100644,{name},{path}")


def test_owners_survive_what_git_does(home):
    project = home.project("shop", {"f": text("a b c d e f g h")})
    project.turn({"f": text("a one } b c d e f g h")})
    project.write("f", text("a one } b c d mine e f g h"))
    project.turn({"f": text("a one } b c d mine e f g two }")})
    expected = [None, 1, 1, None, None, None, "outside", None, None, None, 2, 2]

    stage(project, "f", text("a b c d e f g two }"))
    assert uncommitted(project) == {("f", "s1"): (4, 1, 2, 1), ("f", "outside"): (1, 0, 0, 0)}
    project.git("commit", "-qm", "part")
    assert uncommitted(project) == {("f", "s1"): (2, 0, 0, 0), ("f", "outside"): (1, 0, 0, 0)}
    assert turns(project, "f") == expected

    project.git("stash", "-q")
    assert uncommitted(project) == {}
    project.write("f", project.read("f") + "later\n")
    project.sync()
    project.commit()
    project.git("stash", "pop", "-q")
    expected.append("outside")
    assert turns(project, "f") == expected

    project.git("mv", "f", "g")
    assert turns(project, "g") == expected
    project.commit()
    project.git("checkout", "-q", "HEAD~3")
    assert turns(project, "f")[:7] == [None] * 7
    project.git("checkout", "-q", "main")
    assert turns(project, "g") == expected
    assert uncommitted(project) == {}


def test_for_writing_an_author_means_only_its_uncommitted_lines(home):
    project = home.project("shop", {"f": text("a b c"), "g": text("a")})
    project.turn({"f": text("A b draft"), "g": text("b")})
    project.turn({"f": text("A b C")})
    stage(project, "f", text("A b c"))
    project.git("commit", "-qm", "part", "--include", "g")
    with project.store() as store:
        selection = resolve(store, "s1", git=lambda: git_of(project), for_writing=True)
        [file] = SelectionDiff(store, selection).files
        assert selection.description == "the uncommitted work of s1"
        assert without(*file.work()).content.decode() == text("A b c")


def test_line_ends_and_filters_are_no_uncommitted_work(home):
    project = home.project("shop", {".gitattributes": "*.cfg filter=hide\n"})
    project.git("config", "core.autocrlf", "true")
    project.git("config", "filter.hide.clean", "sed s/=.*/=hidden/")
    project.write_all({"dos.txt": "a\r\nb\r\nc\r\n", "app.cfg": "key=secret\nx\n"})
    project.commit()
    project.turn({"dos.txt": "a\r\nB\r\nc\r\n", "app.cfg": "key=secret\ny\n"})
    project.git("add", "dos.txt")
    before = {path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()}
    assert uncommitted(project) == {("dos.txt", "s1"): (1, 1, 1, 1), ("app.cfg", "s1"): (1, 1, 0, 0)}
    assert before == {
        path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()
    }


def test_a_submodule_is_compared_with_its_own_commit_and_older_work_has_no_author(home):
    library = home.project("library", {"lib": text("a b")})
    project = home.project("shop", {"old": text("a"), "gone": text("a")})
    project.git("submodule", "-q", "add", str(library.root), "vendor")
    project.commit()
    project.write_all({"old": text("a dirty"), "gone": None})
    project.turn({"vendor/lib": text("a b c")})
    assert uncommitted(project) == {
        ("gone", None): (0, 1, 0, 0),
        ("old", None): (1, 0, 0, 0),
        ("vendor/lib", "s1"): (1, 0, 0, 0),
    }


def test_a_plain_folder_starts_from_its_first_snapshot_and_a_new_repository_from_nothing(home):
    project = home.project("plain", {"f": text("a b")}, git=False)
    project.turn({"f": text("a B")})
    assert uncommitted(project) == {("f", "s1"): (1, 1, 0, 0)}
    project.git("init", "-q")
    assert uncommitted(project) == {("f", "s1"): (1, 0, 0, 0), ("f", None): (1, 0, 0, 0)}
