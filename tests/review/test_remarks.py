"""Comments, and the editor."""

import pytest

from tests.support.reviewing import numbered, recording, review
from turnctl.review.outside import editor_command
from turnd.api.comments import COMMENTS_FILE


@pytest.fixture
def shop(project):
    """The line that turn 1 wrote as line 20 is now line 23."""
    with recording(project, {"a.py": numbered(40)}) as history:
        history.turn({"a.py": numbered(40, at20="secret")})
        history.turn({"a.py": "new\n" * 3 + numbered(40, at20="secret")})
    return project


def program(home, name, script):
    path = home.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


async def test_comments_outlast_the_screen_and_become_a_prompt(shop, home):
    prompt = (
        "Please address these review comments.\n\n"
        "a.py:23, on a line that was removed\n> line 20\nwhy?\n\n"
        "a.py:23\n> secret\nuse a constant"
    )
    async with review(shop, "1") as screen:
        await screen.press(
            "n", "c", *"why?", "enter", "j", "j", "c", *"use it", "backspace", "backspace", "a", "enter"
        )
        await screen.press("c", *" constant", "enter", "c", *"dropped", "escape")
    assert "secret" not in (shop.store_folder / COMMENTS_FILE).read_text()
    assert shop.turnctl("review", "--comments").stdout == prompt + "\n"
    copier = program(home, "pbcopy", f"cat > {home.folder}/copied")
    async with review(shop, "1", env={"PATH": f"{copier.parent}:{home.environment['PATH']}"}) as screen:
        assert screen.row("┃ use a constant")
        await screen.press("y")
        assert screen.app.clipboard == (home.folder / "copied").read_text() == prompt
        await screen.press("d")
        await screen.until("keep turn", without="┃")


async def test_the_editor_opens_where_the_line_is_now(shop, home):
    editor = program(home, "my editor", f'echo "$@" > {home.folder}/opened')
    async with review(shop, "1", env={"EDITOR": str(editor)}) as screen:
        await screen.press("n", "j", "e")
        assert (home.folder / "opened").read_text() == f"+23 {shop.root}/a.py\n"
        editor.unlink()
        await screen.press("e")
        assert screen.row("Cannot find the editor")


def test_editors_are_told_the_line_in_their_own_way(home):
    code = program(home, "code", "")
    environment = {"VISUAL": "code --wait", "EDITOR": "vi", "PATH": str(code.parent)}
    assert editor_command(environment, home.folder, 7) == ["code", "--wait", "--goto", f"{home.folder}:7"]


async def test_a_damaged_comments_file_is_named_and_left_alone(shop):
    (shop.store_folder / COMMENTS_FILE).write_text("[[1")
    async with review(shop) as screen:
        await screen.press("n", "c", "x", "enter")
        assert screen.row("Mend or delete that file")
    assert (shop.store_folder / COMMENTS_FILE).read_text() == "[[1"
