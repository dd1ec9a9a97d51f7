"""Each key that writes, against a real daemon and real git."""

import asyncio
import threading

from textual import events

from tests.support.reviewing import numbered, review
from tests.support.terminal import Terminal
from turnd.api.backend import Backend

TWO_HUNKS = numbered(40, at5="five", at30="thirty")


def two_hunks(home):
    project = home.project("shop", {"a.txt": numbered(40), "b.txt": "b\n"})
    project.turn({"a.txt": TWO_HUNKS, "b.txt": "B\n"}, "Spell them out")
    return project


async def test_one_hunk_is_kept_and_another_undone_and_the_marks_last(home):
    project = two_hunks(home)
    async with review(project, size=(120, 50)) as screen:
        await screen.press("n", "space", "u")
        assert project.read("a.txt") == numbered(40, at5="five")
        assert screen.row("Undid hunk 2 of turn 1 in a.txt")
    async with review(project, size=(120, 50)) as screen:
        assert "✓ kept" in screen.row("1/2")
        assert "↶ undone" in screen.row("2/2")
        assert screen.row("+ five"), "a kept hunk stays visible"
        await screen.press("r")
        assert project.read("a.txt") == TWO_HUNKS
        assert "● pending" in screen.row("2/2")


async def test_a_file_a_turn_and_an_author_are_kept_and_unmarked(home):
    project = two_hunks(home)

    def pending():
        return [file["path"] for file in project.json("show", "pending")["files"]]

    async with review(project) as screen:
        await screen.press("j", "space")
        assert pending() == ["b.txt"]
        await screen.press("k", "space")
        assert screen.cursor.endswith("✓")
        await screen.press("space")
        assert screen.cursor.endswith("●")
        await screen.press("a", "space")
        assert screen.row("Kept the uncommitted work of s1")
        assert pending() == []


async def test_undoing_a_turn_or_an_author_asks_first_and_a_file_does_not(home):
    project = two_hunks(home)
    async with review(project) as screen:
        await screen.press("u")
        assert screen.row("Undo turn 1, in 2 files?")
        await screen.press("n")
        assert project.read("b.txt") == "B\n"
        await screen.press("u", "y")
        assert (project.read("a.txt"), project.read("b.txt")) == (numbered(40), "b\n")
        await screen.press("r", "j", "j", "u")
        assert (project.read("a.txt"), project.read("b.txt")) == (TWO_HUNKS, "b\n")
        project.write("mine.txt", "mine\n")
        await screen.press("a", "u", "y")
        assert (project.read("a.txt"), project.read("mine.txt")) == (numbered(40), "mine\n")


async def test_a_hunk_a_file_a_turn_and_an_author_are_staged(home):
    project = two_hunks(home)
    async with review(project, size=(120, 50)) as screen:
        await screen.press("n", "n", "s")
        assert project.git("show", ":a.txt") == numbered(40, at30="thirty")
        assert "◆ staged" in screen.row("2/2")
        await screen.press("h", "s")
        assert project.git("diff", "--name-only") == "b.txt\n"
        await screen.press("h", "s")
        assert project.git("diff", "--name-only") == ""
        project.git("reset", "-q")
        await screen.settle()
        assert screen.cursor.endswith("●"), "git's own changes show too"
        await screen.press("a", "s")
        assert project.git("diff", "--name-only") == ""


async def test_a_commit_offers_the_prompt_and_a_failed_hook_loses_no_message(home):
    project = two_hunks(home)
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho '[bold]lint failed'; exit 1\n")
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    async with review(project) as screen:
        await screen.press("j", "C")
        assert screen.row("Commit turn 1 in a.txt")
        await screen.type(", twice")
        await screen.until("[bold]lint failed")
        project.write(".git/hooks/pre-commit", None)
        await screen.press("C")
        await screen.press("enter")
        await screen.until("Committed turn 1 in a.txt")
        assert project.git("show", "--format=%s", "--name-only").split("\n")[:3:2] == [
            "Spell them out, twice",
            "a.txt",
        ]
        assert screen.cursor.endswith("◇")


async def test_a_conflict_is_explained_at_its_hunk_and_can_be_taken_along(home):
    project = two_hunks(home)
    project.turn({"a.txt": numbered(40, at5="FIVE", at30="thirty")}, "Shout")
    async with review(project) as screen:
        await screen.press("n", "s")
        assert screen.row("Press ! to take the earlier work along")
        await screen.press("escape", "n", "u")
        rows = screen.text.split("\n")
        rule = rows.index(screen.row("1/2"))
        assert "✗ overwritten" in rows[rule]
        assert any("a.txt:5: turn 2" in row for row in rows[rule + 1 : rule + 4])
        assert "FIVE" in project.read("a.txt")
        await screen.press("!")
        assert project.read("a.txt") == numbered(40, at30="thirty")
        assert not screen.row("┃")


async def test_going_ahead_takes_only_the_work_that_the_conflict_named(home):
    project = two_hunks(home)
    project.turn({"a.txt": numbered(40, at5="FIVE", at30="thirty")})
    async with review(project, "1") as screen:
        await screen.press("n", "u")
        project.turn({"a.txt": numbered(40, at5="V", at30="thirty")})
        await screen.press("!")
        assert project.read("a.txt") == numbered(40, at5="V", at30="thirty")
        assert screen.row("The conflict has changed.")
        assert screen.row("a.txt: turn 3")
        await screen.press("!")
        assert project.read("a.txt") == numbered(40, at30="thirty")


def test_a_commit_hook_has_the_terminal_and_what_it_leaves_unread_does_nothing(home):
    project = two_hunks(home)
    hook = 'exec </dev/tty; echo "Go on?"; read answer; test "$answer" = yes'
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\n{hook}\n")
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    with Terminal.in_project(project, "turnctl", "review", size=(120, 40)) as terminal:
        terminal.expect("Spell them out")
        for answer in ("\x03", "yes\nnu\n"):
            terminal.send("C")
            terminal.expect("Commit turn 1")
            terminal.send("\r")
            terminal.expect("Go on")
            terminal.send(answer)
            if answer == "\x03":
                terminal.expect("Press Enter")
                terminal.send("\r")
                terminal.expect("nothing was committed")
        terminal.expect("Committed turn 1")
        terminal.send("q")
        assert terminal.wait() == 0
    assert (project.read("a.txt"), project.git("status", "--short")) == (TWO_HUNKS, "")


async def test_keys_typed_during_a_slow_keep_wait_their_turn(home, monkeypatch):
    project, release, ask = two_hunks(home), threading.Event(), Backend.ask
    monkeypatch.setattr(Backend, "ask", lambda *args, **fields: release.wait(30) and ask(*args, **fields))
    async with review(project) as screen:
        await screen.press("n")
        screen.app.post_message(events.Key("space", " "))
        async with asyncio.timeout(30):
            while not screen.row("Keeping…"):
                await asyncio.sleep(0.02)
        screen.app.post_message(events.Key("u", "u"))
        release.set()
        await screen.until("Undid hunk 2")
        assert project.read("a.txt") == numbered(40, at5="five")


async def test_an_empty_history_says_how_to_begin_and_comes_alive_with_a_manual_turn(project):
    async with review(project) as screen:
        assert screen.row("turnd run -- claude")
        await screen.press("space", "u", "s", "C", "c", "e", "n", "]", "G", "v", "o", "2", "1", "a", "a")
        assert not project.store_folder.exists()
        await screen.press("m", *"quick sum", "enter")
        assert "● working" in screen.row("s1 manual")
        project.write("new.py", "total = 1\n")
        project.sync()
        await screen.settle()
        assert screen.row("+ total = 1")
        await screen.press("j", "u")
        assert screen.row("Turn 1 is still open")
        await screen.press("m")
        assert screen.row("Ended turn 1, which changed 1 file.")
        assert [(turn["prompt"], turn["outcome"]) for turn in project.json("log")] == [
            ("quick sum", "completed")
        ]
