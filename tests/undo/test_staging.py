"""Staging and committing, with real git, and what counts as pending."""

import pytest

from tests.support.desk import Desk, Executable, Link, Moved, repository
from tests.support.weaving import diff_of, owners, text
from turnd.errors import BadUsage, Conflict, TurndError
from turnd.plans.clashes import Entangled
from turnd.plans.discard import plan_discard

LONG = " ".join(f"w{n}" for n in range(20))


@pytest.fixture
def desk(home):
    return repository(home, {"f": text("a b c")})


def words(content):
    return " ".join((content.decode() if isinstance(content, bytes) else content).split())


def hook(desk, name, script):
    path = desk.root / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_only_the_selections_lines_go_on_top_of_what_is_staged(desk):
    desk.change("f", text("staged a b c"))
    desk.sh("add", "f")
    desk.turn({"f": text("staged a ONE b c")})
    desk.turn({"f": text("staged a ONE b TWO")})
    tree = desk.tree()
    desk.stage(2)
    assert (words(desk.staged()), desk.tree()) == ("staged a b TWO", tree)
    assert not desk.stage(2).files


def test_missing_dependencies_are_named_or_taken_along(desk):
    desk.turn({"f": text("a ONE c"), "g": "one\n"})
    desk.turn({"f": text("a TWO c"), "h": "two\n"})
    for action in (desk.stage, desk.commit):
        with pytest.raises(Entangled, match=r"f:2: turn 1 \(s1, c1\)"):
            action(2)
    assert desk.sh("diff", "--cached") == ""
    desk.stage(2, with_dependencies=True)
    assert (words(desk.staged()), desk.sh("ls-files")) == ("a TWO c", "f\nh\n")


def test_modes_symlinks_deletions_and_renames(home):
    desk = repository(home, {"mode": "m\n", "gone": "g\n", "old": "o\n", "swap": "s\n"})
    files = {"mode": Executable("m\n"), "gone": None, "new": Moved("old"), "link": Link("mode"), "empty": ""}
    desk.turn(files | {"swap": None, "swap/x": "x\n", "caf\udce9\n": "x\n"})
    desk.stage(1)
    staged = desk.sh("write-tree")
    desk.sh("add", "-A")
    assert desk.sh("write-tree") == staged


def test_a_name_that_two_files_have_had_is_staged_as_the_right_one(home):
    desk = repository(home, {"f": text("a b c"), "g": text("x y")})
    desk.turn({"new": "new\n"})
    desk.turn({"old": Moved("f"), "f": "fresh\n", "g": None})
    desk.turn({"g": Moved("new")})
    desk.stage(1)
    assert (desk.staged("new"), words(desk.staged("g"))) == (b"new\n", "x y")
    desk.stage(2)
    assert (desk.staged("f"), words(desk.staged("old"))) == (b"fresh\n", "a b c")


def test_a_file_does_not_silently_push_a_folder_out_of_the_index(home):
    desk = repository(home, {"d/x": "x\n"})
    desk.turn({"d/x": None})
    desk.turn({"d": "file\n"})
    with pytest.raises(Conflict, match="still has d/x"):
        desk.stage(2)


def test_an_undone_hunk_is_not_staged(home):
    desk = repository(home, {"f": text(LONG)})
    desk.turn({"f": text(f"TOP {LONG} END")})
    desk.undo(1, hunks=[1])
    desk.stage(1)
    assert words(desk.staged()) == f"{LONG} END"


@pytest.mark.parametrize(
    ("encoding", "ends", "last", "setting"),
    [
        ("utf-8", ["\r\n"], True, "autocrlf"),
        ("utf-8", ["\r\n"], True, "autocrlf, committed before it"),
        ("utf-8", ["\r\n"], True, "text=auto, committed before it"),
        ("utf-8", ["\r\n"], True, "text eol=crlf"),
        ("utf-8", ["\r\n", "\n"], True, None),
        ("utf-8", ["\r\n", "\n"], True, "autocrlf"),
        ("latin-1", ["\n"], True, None),
        ("utf-8-sig", ["\r\n"], True, None),
        ("utf-8", ["\n"], False, None),
        ("utf-16", ["\r\n"], True, None),
        ("utf-16", ["\n"], True, "working-tree-encoding=UTF-16"),
        ("utf-8", ["\n"], True, "filter=shout"),
    ],
)
def test_line_ends_and_encodings_come_through_undo_and_stage(home, encoding, ends, last, setting):
    def saved(first, fourth):
        lines = [first, "é1", "é2", fourth, "end"]
        whole = "".join(line + ends[index % len(ends)] for index, line in enumerate(lines))
        return (whole if last else whole.rstrip()).encode(encoding)

    name, _, late = (setting or "").partition(",")
    desk = repository(home, {"f": saved("é", "d")}, commit=bool(late))
    desk.sh("config", "core.autocrlf", str(name == "autocrlf"))
    desk.sh("config", "filter.shout.clean", "tr a-z A-Z")
    (desk.root / ".git/info").mkdir()
    (desk.root / ".git/info/attributes").write_text(f"f {name}\n" if name not in ("", "autocrlf") else "")
    desk.sh("add", "f")
    start = desk.sh("write-tree").strip()

    def as_git_adds(content):
        desk.sh("read-tree", start)
        (desk.root / "f").write_bytes(content)
        desk.sh("add", "f")
        return desk.staged()

    desk.turn({"f": saved("ünë", "d")})
    by_lines = encoding != "utf-16"  # Which is binary, to git and to turnd.
    if by_lines:
        desk.turn({"f": saved("ünë", "twö")})
    desk.stage(1 + by_lines)
    staged = desk.staged()
    desk.undo(1)
    assert (desk.root / "f").read_bytes() == saved("é", "twö" if by_lines else "d")
    assert staged == as_git_adds(saved("é", "twö") if by_lines else saved("ünë", "d"))


def test_a_commit_holds_the_selection_alone_and_the_rest_stays_staged(desk):
    desk.change("f", text("staged a b c"))
    desk.change("mine", "mine\n")
    desk.sh("add", "-A")
    desk.turn({"f": text("staged a b ONE"), "g": "new\n"}, prompt="Add one\n\n#1 is wanted")
    desk.turn({"f": text("staged a TWO b ONE")})
    tree = desk.tree()
    desk.commit(1)
    assert desk.sh("log", "-1", "--format=%B").strip() == "Add one\n\n#1 is wanted"
    assert (words(desk.sh("show", "HEAD:f")), words(desk.staged())) == ("a b ONE", "staged a b ONE")
    assert (desk.sh("status", "--porcelain"), desk.tree()) == ("MM f\nA  mine\n", tree)
    assert desk.commit(1).name is None


def test_a_commit_does_not_take_staged_work_that_it_builds_on(desk):
    desk.turn({"f": text("a ONE c")})
    desk.turn({"f": text("a TWO c")})
    desk.stage(1)
    with pytest.raises(Entangled, match="not in the last commit"):
        desk.commit(2)
    desk.commit(2, with_dependencies=True)
    assert desk.sh("status", "--porcelain") == ""


def test_the_first_commit_of_a_repository(home):
    desk = repository(home, {"mine": "mine\n"}, commit=False)
    desk.turn({"f": "one\n"})
    desk.turn({"g": "two\n"})
    desk.stage(2)
    desk.commit(1)
    assert (desk.sh("ls-tree", "--name-only", "HEAD"), desk.sh("ls-files")) == ("f\n", "f\ng\n")


def test_a_failing_hook_leaves_everything_as_it_was(desk):
    desk.turn({"f": text("a ONE c")})
    hook(desk, "pre-commit", "git diff --cached --name-only; echo no >&2; exit 1")
    index = (desk.root / ".git/index").read_bytes()
    with pytest.raises(TurndError, match="nothing was committed or staged:\nf\nno"):
        desk.commit(1)
    assert ((desk.root / ".git/index").read_bytes(), desk.sh("rev-list", "--count", "HEAD")) == (index, "1\n")


def test_a_commit_that_lands_meanwhile_is_not_reverted(desk):
    desk.turn({"f": text("a ONE c")})
    other = "unset GIT_INDEX_FILE; echo x > other; git add other; git commit -qnm other"
    hook(desk, "pre-commit", other)
    with pytest.raises(TurndError, match="nothing was committed"):
        desk.commit(1)
    assert (desk.sh("log", "-1", "--format=%s"), desk.sh("status", "--porcelain")) == ("other\n", " M f\n")


def test_hooks_and_signing_run_and_the_index_follows_what_a_hook_adds(desk, home):
    desk.turn({"f": text("a ONE c")})
    hook(desk, "pre-commit", "echo made > extra; git add extra")
    hook(desk, "commit-msg", 'echo "Checked: yes" >> "$1"')
    hook(desk, "sign", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo the-signature")
    desk.sh("config", "gpg.program", str(desk.root / ".git/hooks/sign"))
    desk.sh("config", "commit.gpgSign", "true")
    desk.commit(1)
    commit = desk.sh("cat-file", "commit", "HEAD")
    assert "Checked: yes" in commit
    assert "gpgsig the-signature" in commit
    assert desk.sh("status", "--porcelain") == ""


@pytest.mark.parametrize(("marker", "words"), [("MERGE_HEAD", "merge is under way"), ("index.lock", "holds")])
def test_no_commit_while_git_is_busy(desk, marker, words):
    desk.turn({"f": text("a ONE c")})
    (desk.root / ".git" / marker).touch()
    with pytest.raises(TurndError, match=words):
        desk.commit(1)


def test_a_nested_repository_has_its_own_index_and_commits(home, desk):
    inner = repository(home, {}, name="shop/lib")
    desk.turn({"lib/x": "x\n", "f": text("a ONE c")})
    desk.stage(1)
    assert (inner.sh("ls-files"), desk.sh("ls-files")) == ("x\n", "f\n")
    with pytest.raises(TurndError, match="belongs to one repository"):
        desk.commit(1)
    assert desk.commit(1, "lib").plan.repository == "lib"
    assert inner.sh("ls-tree", "--name-only", "HEAD") == "x\n"


def test_a_plain_folder_has_no_index(tmp_path):
    desk = Desk(tmp_path)
    desk.turn({"f": "x\n"})
    assert desk.pending() == [1]
    with pytest.raises(TurndError, match="not a git repository"):
        desk.stage(1)
    with pytest.raises(TurndError, match="not a git repository"):
        plan_discard(desk.store, desk.git, (), 1 << 20)


def test_the_offered_message(desk):
    desk.turn({"f": "1\n"}, prompt="word " * 30)
    desk.turn({}, prompt="only a question")
    desk.turn({"f": "2\n"}, prompt="then \x1b[2J this")
    desk.turn({"g": "3\n"}, prompt=None)
    subject, *body = desk.api.plan_commit(desk.work("1..3")).message.strip().split("\n\n")
    assert len(subject) <= 72
    assert body == [("word " * 30).strip(), "then \\x1b[2J this"]
    with pytest.raises(BadUsage, match="no message"):
        desk.commit(4)


def test_discard_returns_to_the_index_and_can_be_redone(home):
    files = {"f": "a\r\n", "gone": Executable("g\r\n"), "link": Link("f"), ".gitignore": "*.log\n"}
    desk = repository(home, files, autocrlf="true")
    desk.change("f", "staged\r\n")
    desk.sh("add", "f")
    (desk.root / "kept.log").write_text("ignored\n")
    repository(home, {"x": "x\n"}, name="shop/lib")
    clean, index = desk.tree(), desk.sh("ls-files", "--stage")
    desk.turn({"f": "agent\r\n", "gone": None, "link": "file\n", "new/deep/n": "untracked\n"})
    dirty = desk.tree()
    plan = desk.run(plan_discard(desk.store, desk.git, (), 1 << 20))
    assert (desk.tree(), desk.sh("ls-files", "--stage")) == (clean, index)
    assert ([left.path for left in plan.left_out], (desk.root / "new").exists()) == (["lib"], False)
    assert desk.pending() == []
    desk.redo()
    assert (desk.tree(), desk.pending()) == (dirty, [1])


def test_pending_is_what_is_not_kept_undone_or_committed(desk):
    for name in "klmn":
        desk.turn({name: f"{name}\n"})
    desk.turn({"n": "rewritten\n"})
    desk.change("f", "my own\n")
    desk.keep(1)
    desk.undo(5)
    desk.commit(2)
    desk.stage(3)
    assert desk.pending() == [3, 4]
    desk.keep(1, kept=False)
    desk.redo()
    assert desk.pending() == [1, 3, 4, 5]


def test_each_hunk_has_its_own_standing_and_undo_pending_spares_the_settled(home):
    def file(*marks):
        return text(" ".join(f"{LONG.replace('w', f'p{n}w')} {mark}" for n, mark in enumerate(marks)))

    desk = repository(home, {"f": file(*"abcde")})
    desk.turn({"f": file(*"ABCDE")})
    desk.keep(1, hunks=[1])
    desk.commit(1, hunks=[2])
    desk.stage(1, hunks=[3])
    desk.undo(1, hunks=[4])
    (changed,) = diff_of(desk.store, 1).files
    assert desk.standings(changed) == ["kept", "committed", "staged", "undone", "pending"]
    desk.undo("pending")
    assert (desk.read("f"), desk.pending()) == (file(*"ABcde"), [])


def test_an_author_means_its_uncommitted_work(desk):
    desk.turn({"f": text("ONE a b c")})
    desk.commit(1)
    desk.turn({"f": text("ONE a b c TWO")})
    desk.undo("s1")
    assert desk.words() == "ONE a b c"


def test_an_ignored_file_is_left_out_unless_git_tracks_it(home):
    desk = repository(home, {"f": text("a"), "tracked.env": text("a")})
    desk.turn({"f": text("b"), "tracked.env": text("b"), ":secret.env": "KEY\n"})
    desk.change(".gitignore", "*.env\n")

    assert [left.path for left in desk.stage(1).left_out] == [":secret.env"]
    desk.commit(1, message="work")
    assert desk.sh("ls-files").split() == ["f", "tracked.env"]
    assert desk.sh("show", "--format=", "--name-only").split() == ["f", "tracked.env"]


@pytest.mark.parametrize("action", ["stage", "commit"])
@pytest.mark.parametrize(("flag", "tag"), [("--skip-worktree", "S"), ("--assume-unchanged", "h")])
def test_a_flag_that_hides_private_edits_stays(desk, action, flag, tag):
    desk.sh("update-index", flag, "f")
    desk.change("f", text("a b c PRIVATE"))
    desk.turn({"f": text("ONE b c PRIVATE")})

    getattr(desk, action)(1)

    assert (words(desk.staged()), desk.sh("ls-files", "-v")) == ("ONE b c", f"{tag} f\n")


def test_a_turn_is_committed_without_a_file_whose_deletion_is_in_git(desk):
    desk.turn({"f": text("a b c d"), "g": "new\n"})
    desk.turn({"f": None})
    desk.commit(2, message="deletion")

    assert [left.path for left in desk.commit(1, message="the rest").plan.left_out] == ["f"]
    assert desk.sh("ls-files") == "g\n"


def test_a_hook_that_changes_the_commit_is_reported(desk):
    hook(desk, "pre-commit", "git add f")
    desk.change("f", text("MINE b c"))
    desk.turn({"f": text("MINE b TWO"), "g": "new\n"})

    assert desk.commit(1).altered == ["f"]


def test_a_conflicted_file_is_refused_even_where_the_work_adds_nothing_to_our_side(desk):
    desk.sh("checkout", "-qb", "other")
    desk.change("f", text("a THEIRS c"))
    desk.sh("commit", "-qam", "theirs")
    desk.sh("checkout", "-q", "main")
    desk.change("f", text("a OURS c"))
    desk.sh("commit", "-qam", "ours")
    desk.git.run("merge", "other", accept=(1,))
    desk.change("f", desk.read("f"))
    desk.turn({"f": text("a OURS c")})

    with pytest.raises(Conflict, match="unresolved merge conflict"):
        desk.stage(1)


def test_committing_a_rename_keeps_what_was_staged_in_the_file(desk):
    desk.change("f", text("a b c STAGED"))
    desk.sh("add", "f")
    desk.change("f", text("a b c"))
    desk.turn({"g": Moved("f")})

    desk.commit(1)

    assert (words(desk.sh("show", "HEAD:g")), words(desk.staged("g"))) == ("a b c", "a b c STAGED")


@pytest.mark.parametrize("committed", [False, True])
def test_the_half_of_a_rename_that_git_lacks_is_still_to_do(desk, committed):
    desk.turn({"g": Moved("f")})
    desk.sh("add", "g")
    if committed:
        desk.sh("commit", "-qm", "half")

    assert desk.pending() == [1]
    desk.commit(1)
    assert desk.sh("status", "--porcelain") == ""


def test_a_path_finds_the_work_on_its_file_under_an_earlier_name(desk):
    desk.turn({"f": text("ONE b c"), "other": "new\n"})
    desk.turn({"new/g": Moved("f")})

    desk.undo(1, "new")

    assert (desk.words("new/g"), desk.read("other")) == ("a b c", "new\n")


@pytest.mark.parametrize("way_back", ["discard", "by hand"])
def test_a_file_that_returns_to_its_old_name_and_content_keeps_its_authors(desk, way_back):
    desk.turn({"f": text("ONE b c")})
    desk.commit(1)
    desk.turn({"f": text("ONE b TWO")}, author="s2")
    desk.turn({"g": Moved("f")}, author="s2")
    if way_back == "discard":
        desk.run(plan_discard(desk.store, desk.git, [], 1 << 20))
    else:
        desk.change("f", text("ONE b c"))

    assert owners(desk.store) == ["s1", None, None]


def test_what_a_sparse_checkout_hides_is_not_committed_as_deleted(home):
    desk = repository(home, {"a/x": "1\n", "b/y": "2\n"})
    desk.turn({"a/x": "one\n", "b/y": None})
    desk.sh("update-index", "--skip-worktree", "b/y")

    assert [left.path for left in desk.commit(1).plan.left_out] == ["b/y"]
    assert desk.sh("ls-tree", "-r", "--name-only", "HEAD").split() == ["a/x", "b/y"]
