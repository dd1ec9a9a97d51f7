"""Moving about the screen, and what it shows. These histories need no daemon."""

import re
import sqlite3
from pathlib import Path

import pytest

from tests.support.reviewing import numbered, recording, review
from turnctl.review.keys import ALL_KEYS, BY_PRESS
from turnd.locations import DATABASE
from turnd.model import Session, State


@pytest.fixture
def shop(project):
    with recording(project, {"a.py": numbered(200), "b.py": "b\n", "uv.lock": "1\n"}) as history:
        history.turn({"b.py": None, "c.py": "c = 1\n"}, "Replace b", author="s2.1")
        history.turn({}, "Only a question")
        history.turn({"a.py": numbered(200, at20="twenty", at150="one fifty"), "uv.lock": "2\n"}, "Spell")
    return project


async def test_next_and_previous_change_cross_files_and_turns(shop):
    async with review(shop) as screen:
        seen = []
        for key in "nnnnnnppp":
            await screen.press(key)
            seen.append(" ".join(screen.cursor.split()))
        folded = "Folded: lock file. Press o to see its lines."
        assert seen == [
            "20 - line 20", "150 - line 150", folded, "1 - b",
            "1 + c = 1", "1 + c = 1", "1 - b", folded, "150 - line 150",
        ]  # fmt: skip
        await screen.press("]", "o")
        assert screen.row("+ 2")
        await screen.press("[", "G")
        assert screen.cursor.endswith("line 200")
        await screen.press("space")
        assert screen.row("There is no change at the cursor")


@pytest.mark.parametrize("keys", [("j", "k", "h", "l"), ("down", "up", "left", "right")])
async def test_the_tree_has_counts_and_marks_and_takes_vim_keys_and_arrows(shop, keys):
    down, up, left, right = keys
    async with review(shop) as screen:
        assert screen.cursor.split() == ["▾", "3", "s1", "Spell", "+3", "-3", "●"]
        await screen.press(left, down, down, right, down, down, up)
        assert screen.cursor.split()[:4] == ["D", "b.py", "↳s2.1", "-1"]
        await screen.press(right)
        assert screen.app.state.pane is screen.app.state.viewer
        await screen.press(left, left, "enter")
        assert screen.cursor.startswith("▸ 1 s2 Replace b")
        await screen.press("@")
        assert "Spell" in screen.cursor


async def test_paging_side_by_side_zoom_and_theme_keep_the_line(shop):
    async with review(shop, size=(80, 24)) as screen:
        await screen.press("n", "g", "ctrl+d", "pagedown", "pageup", "ctrl+u")
        assert screen.cursor.endswith("line 1")
        await screen.press("n", "n", "v", "z", "t")
        assert re.fullmatch(r"150 - line 150 +│150 \+ one fifty", screen.cursor)
        assert not screen.row("Turns")
        assert not screen.app.current_theme.dark
        await screen.pilot.resize_terminal(130, 30)
        await screen.press("v", "tab")
        top = screen.app.state.viewer.top
        await screen.press("J", "J", "K")
        assert (screen.app.state.viewer.top, screen.app.state.pane) == (top + 3, screen.app.state.tree)


async def test_search_finds_lines_prompts_and_the_paths_of_closed_turns(shop):
    async with review(shop) as screen:
        await screen.press("/", *"QUESTION", "enter")
        assert screen.row("Nothing matches")
        await screen.press("/", *"question", "enter")
        assert "Only a question" in screen.cursor
        await screen.press("/", *"c.py", "enter")
        assert screen.cursor.startswith("A c.py")
        await screen.press("escape", "@", "n", "/", *"line 19", "enter", "n", "n", "N")
        assert screen.cursor.endswith("line 191")


async def test_the_mouse_chooses_scrolls_and_presses_the_footer(shop):
    async with review(shop) as screen:
        app = screen.app
        await screen.click("M a.py")
        assert app.state.viewer.page.is_whole_file
        await screen.click("+ twenty")
        assert screen.row("space keep hunk")
        app.state.viewer.scroll_to(y=100, animate=False)
        await screen.settle()
        assert app.state.viewer.cursor in app.state.viewer.in_view
        await screen.click("2 Report")
        assert screen.row("Report on the work of s1")
        assert screen.row("Did not survive")
        await screen.click("? help")
        assert screen.row("Next change, across files")
        await screen.press("escape")
        await screen.press("1", "q")
        assert app.return_code == 0


async def test_new_work_appears_without_moving_the_reader(shop):
    async with review(shop) as screen:
        await screen.press("n", "n", "j")
        row = screen.app.state.viewer.cursor_row
        with recording(shop) as history:
            history.turn({"d.py": "d\n"}, "Something new")
            history.store.sessions.save(Session(0, "key", "codex", 0, state=State.APPROVAL))
            grown = "new\n" * 9 + numbered(200, at20="twenty", at150="one fifty")
            history.change("a.py", grown, history.store.ledger.of_turn(3)[0].credit)
        await screen.settle()
        assert screen.row("4 s1 Something new")
        assert screen.row("Turn 4 ended")
        assert screen.row("s3 codex ▲ waiting for approval")
        assert (screen.cursor, screen.app.state.viewer.cursor_row) == ("159 + one fifty", row)


async def test_an_idle_screen_does_not_hold_the_log_open(shop):
    writer = sqlite3.connect(shop.store_folder / DATABASE, isolation_level=None)
    async with review(shop) as screen:
        await screen.press("n")
        writer.execute("REPLACE INTO meta VALUES ('anything', 1)")
        assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    writer.close()


@pytest.mark.parametrize(
    ("selector", "paths", "groups"),
    [
        ("2..3", (), ["3", "2"]),
        ("s2.1", (), ["s2.1:1"]),
        ("pending", (), ["3", "1"]),
        ("c2", (), ["c2"]),
        ("outside", (), []),
        (None, ("c.py",), ["1"]),
    ],
)
async def test_a_selection_narrows_the_tree(shop, selector, paths, groups):
    async with review(shop, selector, paths) as screen:
        assert list(screen.app.state.tree.outline.groups) == groups
        assert not screen.app.state.painted_message


async def test_users_text_is_neither_markup_nor_escapes(project):
    hostile = "[bold]x[/] \x1b[2J\x07\u202e"
    with recording(project) as history:
        history.turn({f"{hostile[:7]}\x1b\n\udcff.py": f"{hostile}\t漢\n", "a.bin": b"\0\1"}, hostile)
    async with review(project, size=(160, 40)) as screen:
        for keys in ((), ("n", "c", *"[/]", "enter"), ("n",), ("2",)):
            await screen.press(*keys)
            assert screen.text.replace("\n", "").isprintable()
            assert screen.row(r"[bold]x\x1b\n\xff.py")
        await screen.press("1")
        assert screen.row(r"[bold]x[/] \x1b[2J\x07\u202e")


async def test_lost_content_is_an_error_on_its_page(shop):
    with recording(shop) as history:
        store = history.store
        lost = store.ledger.of_turn(3)[0].before.digest
        store.db.execute(
            "UPDATE contents SET data = x'00' WHERE id = (SELECT content FROM blobs WHERE digest = ?)", [lost]
        )
        store.files.put("a.py", store.files.version("c.py"))
    async with review(shop) as screen:
        await screen.press("n")
        assert screen.row("turnctl check")
        await screen.press("]", "]")
        assert screen.row("- b")


def test_no_key_has_two_meanings_and_the_manual_has_them_all():
    assert len(BY_PRESS) == sum(len(key.names) for key in ALL_KEYS)
    manual = (Path(__file__).parents[2] / "docs/review.md").read_text()
    assert [name for key in ALL_KEYS for name in key.names if f"`{name}`" not in manual] == []


def test_without_a_terminal_it_says_what_to_use(shop):
    result = shop.turnctl("review", check=False)
    assert (result.status, result.stdout) == (2, "")
    assert "needs a terminal" in result.stderr
