"""Keeping on the move, and acting on single lines, several turns and ambiguous changes."""

from tests.support.reviewing import numbered, recording, review
from turnd.model import OUTSIDE, Credit, Evidence

BEFORE = "def total():\n    return 0\n"
AFTER = "def total():\n    print('debug')\n    tax = 1\n    return tax\n"


def one_hunk(home):
    project = home.project("shop", {"cart.py": BEFORE})
    project.turn({"cart.py": AFTER})
    return project


async def test_keep_goes_to_the_next_pending_hunk_across_files_and_turns_and_round_the_end(home):
    files = {name: numbered(40) for name in "abcdefgh"}
    project = home.project("shop", files)
    project.turn({"a": numbered(40, at5="older")})
    project.turn({name: numbered(40, at20=f"{name}20", at30=f"{name}30") for name in "bcdefgh"})
    project.turnctl("keep", 2, "--", *"cdefg")
    project.turnctl("keep", 2, "--hunk", 13)
    async with review(project) as screen:
        await screen.press("n", "n")
        for kept, then in (("b30", "h30"), ("h30", "older"), ("older", "b20")):
            assert screen.row(f"+ {kept}")
            await screen.press("space", "j")
            assert screen.cursor.endswith(f"+ {then}")
        await screen.press("space")
        assert screen.row("Nothing else here is pending.")
    assert project.json("show", "pending")["files"] == []


async def test_selected_lines_are_undone_kept_and_staged_and_each_shows_its_mark(home):
    project = one_hunk(home)
    async with review(project) as screen:
        await screen.press("n", "j", "x")
        assert "■" in screen.row("print('debug')")
        assert screen.row("keep 1 line")
        await screen.press("u")
        assert project.read("cart.py") == "def total():\n    tax = 1\n    return tax\n"
        assert "↶" in screen.row("print('debug')")
        await screen.press("x", "space")
        assert "✓" in screen.row("tax = 1")
        assert "●" in screen.row("return tax")
        await screen.press("X", "k", "x", "s")
        assert project.git("show", ":cart.py") == "def total():\n    return tax\n"
        assert "◆" in screen.row("return tax")
        assert not screen.row("■")


async def test_a_selection_goes_when_its_lines_change_or_at_escape(home):
    project = home.project("shop", {"cart.py": BEFORE})
    project.turnctl("start")
    project.write("cart.py", AFTER)
    project.sync()
    async with review(project) as screen:
        await screen.press("n", "x", "escape")
        assert not screen.row("■")
        await screen.press("x")
        assert screen.row("■")
        project.write("cart.py", "import os\n" + AFTER)
        project.sync()
        await screen.until("import os")
        assert not screen.row("■")


async def test_staging_a_turn_asks_about_a_line_that_the_user_has_removed(home):
    project = one_hunk(home)
    project.write("cart.py", mine := AFTER.replace("    print('debug')\n", ""))
    async with review(project) as screen:
        await screen.press("s")
        assert screen.row("no longer in your files")
        assert project.git("show", ":cart.py") == BEFORE
        await screen.press("y")
        assert project.git("show", ":cart.py") == mine


async def test_selected_turns_are_committed_together_with_the_users_fixes(home):
    project = home.project("shop", {"f": numbered(40)})
    project.turn({"f": numbered(40, at5="tax = 0.2")}, "Add tax")
    project.turn({"f": numbered(40, at5="tax = 0.2", at20="unrelated")})
    project.turn({"g": "new\n"}, "Add g")
    project.write("f", numbered(40, at5="tax = 0.25", at20="unrelated"))
    async with review(project) as screen:
        await screen.press("x", "G", "x")
        assert screen.row("keep 2 turns")
        await screen.press("C")
        await screen.press("enter")
        await screen.until("Committed")
        assert not screen.row("■")
    assert project.git("show", "HEAD:f") == numbered(40, at5="tax = 0.25")
    assert project.git("show", "HEAD:g") == "new\n"
    for scope in ("1,3", "HEAD"):
        async with review(project, scope) as screen:
            assert list(screen.app.state.tree.outline.groups) == ["3", "1"]


async def test_an_ambiguous_change_has_a_row_and_is_assigned_with_two_keys(project):
    with recording(project, {"a": "a\n", "b": "b\n"}) as history:
        history.turn({"a": "A\n"})
        history.turn({}, author="s2")
        history.change("b", "B\n", Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=("s1", "s2")))
    async with review(project) as screen:
        await screen.press("g")
        assert "? s1 or s2 b" in screen.cursor
        assert screen.row("+ B")
        await screen.press("A")
        assert screen.row("Who changed b?")
        await screen.press("2")
        assert not screen.row("s1 or s2")
        await screen.press("G", "A", *"outside", "enter")
    assert [project.json("blame", name)[0]["author"] for name in "ab"] == ["outside", "s2"]


async def test_by_author_a_key_takes_the_hunk_that_is_drawn_though_others_have_gone(home):
    project = home.project("shop", {"f": numbered(60)})
    project.turn({"f": numbered(60, at5="five", at25="twenty-five", at45="forty-five")})
    async with review(project) as screen:
        await screen.press("a", "n", "u")
        assert not screen.row("+ five"), "it is no longer uncommitted work"
        await screen.press("g", "n", "n")
        assert screen.cursor.endswith("- line 45")
        await screen.press("u")
        assert project.read("f") == numbered(60, at25="twenty-five")


def test_patch_mode_splits_a_hunk_into_runs_and_a_run_into_lines(home):
    project = home.project("shop", {"f": numbered(9)})
    project.turn({"f": numbered(9, at3="three", at6="six\ndebug")})
    asked = project.turnctl("stage", 1, "-p", stdin=b"s\nn\ns\ny\ny\nn\n").stderr
    assert "Stage part 2 of 2 of hunk 1?" in asked
    assert project.git("show", ":f") == numbered(9, at6="six")
    project.turnctl("undo", 1, "-p", stdin=b"s\ny\nq\n")
    assert project.read("f") == numbered(9, at6="six\ndebug")
