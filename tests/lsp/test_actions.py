"""Code actions, which go through turnd and write to the disk."""

import pytest

from tests.support.editor import editor_in
from turnctl.lsp.folders import spelled_path

TEXT = "".join(f"line {n}\n" for n in range(12))
WORKED = TEXT.replace("line 2\n", "two\n").replace("line 4\n", "four\n").replace("line 9\n", "nine\n")


@pytest.fixture
def project(home):
    project = home.project("shop", {"a.txt": TEXT})
    project.turn({"a.txt": WORKED, "b.txt": "new\n"}, "Spell the numbers")
    return project


@pytest.fixture
async def editor(project):
    async with editor_in(project) as editor:
        editor.open("a.txt")
        await editor.until(lambda: editor.hints("a.txt"))
        yield editor


async def test_each_hunk_is_kept_undone_or_staged_alone_and_redo_takes_an_undo_back(project, editor):
    titles = [action.title.partition(" (")[0] for action in await editor.actions("a.txt", 2)]
    subjects = ("this hunk", "this file", "all of turn 1")
    assert titles[:-1] == [f"{verb} {subject}" for subject in subjects for verb in ("Keep", "Undo", "Stage")]
    assert list(await editor.actions("a.txt", 0)) == []
    assert list(await editor.actions("a.txt", 2, only=["source.fixAll"])) == []
    assert list(await editor.actions("a.txt", 0, only=["quickfix"], last=12)) == []
    assert (await editor.actions("a.txt", 0, last=5))[0].title == "Keep these 2 hunks"

    await editor.act("a.txt", 2, "Keep this hunk")
    await editor.act("a.txt", 4, "Undo this hunk")
    await editor.reload("a.txt")
    await editor.act("a.txt", 9, "Stage this hunk")

    await editor.expect_hints("a.txt", [(9, 9)])
    assert project.read("a.txt") == WORKED.replace("four", "line 4")
    assert project.git("show", ":a.txt") == TEXT.replace("line 9", "nine")
    project.turnctl("redo")
    assert project.read("a.txt") == WORKED


@pytest.mark.slow
async def test_a_file_and_a_turn_are_acted_on_whole(project, editor):
    editor.open("b.txt")
    await editor.act("b.txt", 0, "Undo this hunk")
    assert "b.txt" not in project.tree()
    await editor.command("redo")

    await editor.act("a.txt", 2, "Keep this file")
    assert [file["path"] for file in project.json("show", "pending")["files"]] == ["b.txt"]

    await editor.act("b.txt", 0, "Undo all of turn 1")
    assert project.git("status", "--porcelain") == ""


async def test_a_stale_action_finds_its_hunk_or_does_nothing(project, editor):
    moved, rewritten = [await editor.action("a.txt", line, "Undo this hunk") for line in (4, 9)]
    project.turn({"a.txt": "new\nhead\n" + WORKED.replace("nine", "9")})

    await editor.run(moved)
    await editor.run(moved)
    await editor.run(rewritten)

    assert project.read("a.txt") == "new\nhead\n" + WORKED.replace("nine", "9").replace("four", "line 4")
    assert sum("has changed since it was shown" in message for message in editor.messages) == 2


async def test_nothing_is_written_under_unsaved_edits_without_asking(project, editor):
    editor.type("a.txt", "unsaved\n" + WORKED)

    await editor.act("a.txt", 3, "Undo this hunk")
    assert project.read("a.txt") == WORKED
    assert "unsaved edits in a.txt" in editor.questions[0]

    editor.answers = ["Write Anyway"]
    await editor.act("a.txt", 3, "Undo this hunk")
    assert project.read("a.txt") == WORKED.replace("two", "line 2")

    editor.type("a.txt", WORKED)  # Merely older than the disk.
    await editor.act("a.txt", 4, "Undo this hunk")
    assert len(editor.questions) == 2


async def test_a_conflict_and_an_open_turn_each_have_a_way_on(project, editor):
    with project.open_turn():
        project.write("a.txt", WORKED.replace("nine", "9"))
        await editor.act("a.txt", 2, "Undo all of turn 1")
        assert "turn 2" in editor.questions[0]
        assert "b.txt" in project.tree()

        editor.answers = ["Undo That Too", "Write Anyway"]
        await editor.act("a.txt", 2, "Undo all of turn 1")

    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
async def test_a_comment_is_written_in_a_draft(project, editor):
    await editor.act("a.txt", 4, "Comment for the agent")
    [draft] = map(spelled_path, await editor.until(lambda: editor.shown))

    draft.write_text("Use a digit\n")
    await editor.until(lambda: editor.messages)

    assert "a.txt:5\n> four\nUse a digit" in project.turnctl("review", "--comments").stdout


@pytest.mark.slow
async def test_a_binary_is_one_hunk(project, editor):
    project.turn({"c.txt": "text\n".encode("utf-16")})
    editor.open("c.txt", "utf-16")

    await editor.act("c.txt", 0, "Undo this hunk")

    assert "c.txt" not in project.tree()
