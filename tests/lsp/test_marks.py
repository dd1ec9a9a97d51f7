"""What any editor is shown: hints, lenses, inlay hints and hovers."""

import pytest
from markdown_it import MarkdownIt

from tests.support.agents import Hooked
from tests.support.editor import editor_in
from turnctl.lsp.buffers import Buffer, LineMap, editor_lines
from turnctl.lsp.markdown import escaped, fenced

TEXT = "".join(f"line {n}\n" for n in range(12))


async def test_it_is_quiet_without_a_history_and_wakes_when_one_begins(home):
    project = home.project("shop", {"a.txt": TEXT})
    (home.folder / "notes.txt").write_text("not in any workspace\n")
    async with editor_in(project) as editor:
        editor.open("a.txt")
        editor.open("../notes.txt")

        assert [await editor.hover("a.txt", 0), await editor.hover("../notes.txt", 0)] == [None, None]
        assert list(await editor.actions("a.txt", 0)) == []
        assert (editor.diagnostics, editor.messages, home.daemon_pid()) == ({}, [], None)

        project.turn({"a.txt": TEXT.replace("line 3\n", "three\n3\n").replace("line 8\n", "")}, "Count")
        await editor.reload("a.txt")

        await editor.expect_hints("a.txt", [(3, 4), (9, 9)])
        first, second = editor.diagnostics[editor.uri("a.txt")]
        assert (first.severity, first.message) == (4, "Pending: turn 1, s1 manual? · Count (+2 -1)")
        lenses = [(lens.range.start.line, lens.command.title) for lens in await editor.lenses("a.txt")]
        assert lenses == [(3, "Keep"), (3, "Undo"), (9, "Keep"), (9, "Undo")]
        assert "-line 8" in await editor.hover("a.txt", second.range.start.line)

        project.commit()
        await editor.expect_hints("a.txt", [])


async def test_marks_follow_unsaved_edits_in_each_of_several_folders(home):
    one, two = home.project("one", {"a.txt": TEXT}), home.project("two", {"b c%.txt": TEXT}, git=False)
    one.turn({"a.txt": TEXT.replace("line 3\n", "x\ny\nz\n")}, "First")
    two.turn({"b c%.txt": TEXT + "more\n"}, "Second")
    async with editor_in(one, two) as editor:
        editor.open("a.txt")
        editor.open("../two/b c%.txt")
        await editor.expect_hints("../two/b c%.txt", [(12, 12)])

        editor.type("a.txt", "mine\nmine\n" + one.read("a.txt").replace("y\n", "why\n"))

        await editor.expect_hints("a.txt", [(5, 7)])
        assert "First" in await editor.hover("a.txt", 7)
        assert await editor.hover("a.txt", 3) is None
        assert (await editor.request("marks", uri=editor.uri("a.txt")))["hunks"][0]["added"] == [5, 7]


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
async def test_positions_are_in_the_editors_units(home, encoding, width):
    project = home.project("shop", {"a.txt": "\ufeffa\x0cb\u2028c\r\nold mac\rline\r\n"})
    project.turn({"a.txt": project.read("a.txt") + "aé😀\r\n"})
    async with editor_in(project, encoding=encoding) as editor:
        editor.open("a.txt")

        await editor.expect_hints("a.txt", [(3, 3)])

        [hint], [inlay] = editor.diagnostics[editor.uri("a.txt")], await editor.inlay_hints("a.txt")
        assert (hint.range.end.character, inlay.position.character, inlay.label) == (width, width, "← turn 1")


def test_lines_are_matched_in_a_file_that_is_not_utf_8():
    recorded = ["café\n".encode("latin-1"), "thé\n".encode("latin-1")]

    lines = LineMap(recorded, editor_lines("new\ncafé\nthé\n"))

    assert [lines.shown(0), lines.shown(1), lines.recorded(0)] == [[1], [2], None]


def test_an_edit_of_an_accent_is_unsaved_in_a_file_that_is_not_utf_8(tmp_path):
    (file := tmp_path / "a.txt").write_bytes("café\n".encode("latin-1"))
    buffer = Buffer(file.as_uri(), file, "café\n")
    assert not buffer.unsaved

    buffer.change("cafè\n")

    assert buffer.unsaved


async def test_a_hover_tells_the_story_of_a_line_through_reformatting(project):
    agent = Hooked(project)
    agent.prompt("Name the shop")
    agent.edit("README.md", "# Shop\n", "# Shop\nname = pick('Corner', 'Shop')\n")
    agent.fire("Stop", last_assistant_message="I chose Corner Shop.")
    project.write("README.md", project.read("README.md").replace("name", "    name"))
    project.sync()
    project.commit()
    async with editor_in(project) as editor:
        editor.open("README.md")

        hover = await editor.hover("README.md", 1)

    assert hover.startswith("**Turn 1, s1 claude**")
    assert "Name the shop" in hover
    assert "I chose Corner Shop." in hover


@pytest.mark.parametrize(
    "text",
    ["[a](command:x) ![b](http://h/i.png)", "<b>x</b> &amp; *y* _z_ `c` ~~s~~", "```\n# out\n````", "a\\"],
)
def test_users_text_stays_text_in_markdown(text):
    markdown = MarkdownIt("gfm-like", {"linkify": False})
    line = text.replace("\n", " ")

    [block] = markdown.parse(fenced(text))
    [word] = markdown.parseInline(escaped(line))[0].children

    assert (block.type, block.content) == ("fence", text + "\n")
    assert (word.type, word.content) == ("text", line)


async def test_neighbouring_turns_are_two_hunks_unless_one_rewrote_the_other(home):
    project = home.project("shop", {"a.txt": TEXT})
    project.turn({"a.txt": TEXT.replace("line 1\n", "line 1\nfirst\n").replace("line 8\n", "eight\n")})
    project.turn({"a.txt": project.read("a.txt").replace("first\n", "first\nsecond\n").replace("eight", "8")})
    async with editor_in(project) as editor:
        editor.open("a.txt")
        await editor.expect_hints("a.txt", [(2, 2), (3, 3), (10, 10)])

        await editor.act("a.txt", 10, "Undo this hunk (turns 1 and 2")

    assert project.read("a.txt") == TEXT.replace("line 1\n", "line 1\nfirst\nsecond\n")
