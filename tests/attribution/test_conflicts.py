"""In a merge or a rebase that stops, git's lines are git's and the resolution is its maker's."""

import pytest

from tests.support.agents import Hooked

TEXT = "".join(f"line {n}\n" for n in range(20))
MAIN = TEXT.replace("line 2\n", "main\n")
FEAT = TEXT.replace("line 2\n", "feat\n").replace("line 18\n", "clean\n")
RESOLVED = FEAT.replace("feat\n", "resolved\n")
RESOLVE = "cp ../resolved ../draft && mv ../draft f && git add f"  # A busy machine may catch `cp` halfway.


@pytest.fixture
def shop(home):
    shop = home.project("shop", {"f": TEXT})
    shop.git("switch", "-qc", "feat")
    shop.write_all({"f": FEAT, "g": "new\n"})
    shop.commit()
    shop.git("switch", "-q", "main")
    shop.write("f", MAIN)
    shop.commit()
    (home.folder / "resolved").write_text(RESOLVED)
    return shop


def run(shop, *commands):
    """One turn, with a shell call for each command."""
    claude = Hooked(shop)
    claude.prompt("Work")
    for command in commands:
        with claude.shell():
            shop.run("sh", "-c", command, env={"GIT_EDITOR": "true"})
    claude.stop()


def added_by(shop, author):
    with shop.store() as store:
        changes = [change for change in store.ledger.select() if change.credit.author == author]
        return [line.decode() for c in changes for edit in store.ledger.line_edits(c) for line in edit.added]


def test_undoing_a_resolution_leaves_what_git_merged(shop):
    run(shop, "git merge feat", f"{RESOLVE} && git commit -qm merged")

    assert added_by(shop, "s1") == ["resolved\n"]
    shop.turnctl("undo", 1)
    assert all(line in shop.read("f") for line in ("<<<<<<< HEAD\n", "clean\n"))
    assert shop.read("g") == "new\n"


@pytest.mark.parametrize(
    "commands",
    [
        ["git rebase main feat", f"{RESOLVE} && git rebase --continue"],
        [f"git pull --no-rebase . feat; {RESOLVE}"],
    ],
)
def test_the_resolution_alone_is_the_agents(shop, commands):
    run(shop, *commands)

    assert (shop.read("f"), added_by(shop, "s1")) == (RESOLVED, ["resolved\n"])


@pytest.mark.parametrize(
    "command",
    [
        f"git merge feat; {RESOLVE} && git commit -qm merged",
        f"git rebase main feat; {RESOLVE} && git rebase --continue",
    ],
)
def test_a_users_conflict_that_turnd_never_saw_is_split_too(home, shop, command):
    shop.sync()
    home.kill_daemon()
    shop.run("sh", "-c", command, env={"GIT_EDITOR": "true"}, check=True)
    shop.sync()

    assert (added_by(shop, "outside"), sorted(added_by(shop, "git"))) == (
        ["resolved\n"],
        ["clean\n", "new\n"],
    )


def test_a_rebase_that_goes_from_one_conflict_to_the_next(shop):
    shop.git("switch", "-q", "feat")
    shop.write("f", FEAT.replace("feat\n", "again\n"))
    shop.commit()
    run(shop, "git rebase main", f"{RESOLVE} && git rebase --continue", "git rebase --skip")

    assert (shop.read("f"), added_by(shop, "s1")) == (RESOLVED, ["resolved\n"])


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_abort_leaves_nothing_in_the_turn(shop, operation):
    run(shop, f"git {operation} feat", f"git {operation} --abort")

    assert {change.credit.author for change in shop.changes()} == {"git"}
    assert shop.read("f") == MAIN


def test_a_new_daemon_knows_of_the_conflict_and_an_abort_loses_the_resolution(home, shop):
    shop.sync()
    home.kill_daemon()
    shop.run("git", "merge", "feat")
    shop.sync()
    shop.write("f", RESOLVED)
    shop.sync()
    home.kill_daemon()
    run(shop, "git add f && git merge --abort")

    assert [c.credit.author for c in shop.changes() if c.path == "f"] == ["git", "outside", "s1", "git"]
