"""How `show` lays out a diff."""

import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import project_over
from tests.support.ledger import History
from tests.support.reviewing import numbered, recording
from turnctl.render.authors import Authors
from turnctl.render.code.enclosing import enclosing
from turnctl.render.code.folding import Folding
from turnctl.render.code.ink import text_of
from turnctl.render.code.layout import Layout
from turnctl.render.code.listing import listing_of
from turnctl.render.code.palette import EITHER, UNCOLOURED, Background, Role, background_of, tinted
from turnctl.render.code.words import changed_words, partners
from turnctl.render.diff import diff_lines
from turnctl.render.styles import Painter, columns
from turnctl.render.view import View
from turnd.errors import BadInput

DARK = tinted(Background.DARK, exact=True)


def diff_of(before, after, path="a.py"):
    history = History({} if before is None else {path: before})
    history.turn({path: after})
    return project_over(history.store).select(1).diff()


def shown(before, after, path="a.py", width=40, **options):
    """The rows below the file's heading."""
    diff, paint = diff_of(before, after, path), Painter(False)
    view = View(UNCOLOURED, width, Folding({}), **options)
    return [
        row.rstrip()
        for row in diff_lines(diff, Authors(project_over(diff.files[0].store), paint), paint, view)
    ][2:]


def test_a_narrow_diff_has_numbers_the_function_and_wrapped_lines():
    before = (
        "class A:\n    def f(self):\n        if self:\n" + "            pass\n" * 3 + "            go(1)\n"
    )
    assert shown(before, before.replace("go(1)", "go(first, second, third, fourth)")) == [
        "── hunk 1 ─ def f(self): ───────────────",
        " 4               pass",
        " 5               pass",
        " 6               pass",
        " 7 -             go(1)",
        " 7 +             go(first, second,",
        " ↪ +            third, fourth)",
    ]


def test_side_by_side_puts_a_line_beside_its_rewrite():
    assert shown("a\ntotal = 1\n", "a\n# why\ntotal = 2\n", width=61, side_by_side=True)[1:] == [
        " 1   a                        │ 1   a",
        "                              │ 2 + # why",
        " 2 - total = 1                │ 3 + total = 2",
    ]


def test_a_shared_file_names_each_lines_author_even_without_colour():
    history = History({"a.py": "a\nb\n"})
    history.turn({"a.py": "A\nb\n"})
    history.turn({"a.py": "A\nb\nc\n"}, author="s2.1")
    diff, paint = project_over(history.store).select("1..2").diff(), Painter(False)
    rows = list(
        diff_lines(diff, Authors(project_over(history.store), paint), paint, View(UNCOLOURED, 60, None))
    )
    assert rows[3:] == ["s1    1 - a", "s1    1 + A", "      2   b", "s2.1  3 + c"]


def test_full_shows_every_line_once():
    rows = shown(numbered(30), numbered(30, at15="x"), width=None, full=True)
    assert [row[1:] for row in rows if row[0] in " +"] == numbered(30, at15="x").splitlines()


@pytest.mark.parametrize(
    ("before", "after", "rows"),
    [
        (b"caf\xe9\n", b"th\xe9\n", ["café", "thé"]),
        (b"# coding: koi8-r\n\xc4\xc1\n", b"# coding: koi8-r\n\xce\xc5\xd4\n", ["да", "нет"]),
        (b"a\n", "日本".encode("shift-jis") + b"\n", ["a", "日本"]),
        ("a\nb\n".encode("utf-16"), "a\né\n".encode("utf-16"), ["b", "é"]),
        ("\ufeffa\r\n", "\ufeffb\r\n", ["a", "b"]),
        ("a\n", "\ufeffa\n", ["a", r"\ufeffa"]),
        ("a\n", "a\r\n", ["a", r"a\r"]),
        ("\ta\n", "    a\n", ["→   a", "    a"]),
        ("a\n", "漢\tb\x1b[2J\n", ["a", r"漢  b\x1b[2J"]),
    ],
)
def test_what_changed_can_be_seen(before, after, rows):
    assert [row[8:] for row in shown(before, after, width=100) if row[6] in "+-"] == rows


def test_a_very_long_line_is_shown_around_its_change():
    rows = shown("x" * 9000 + "old" + "y" * 9000, "x" * 9000 + "new" + "y" * 9000, width=3000)
    assert re.search(r"\+ \[8,920 characters\]x{80}newy+\[7,083 more\]$", rows[3])


_TEXTS = st.lists(st.text("ab (\t\r\x1b漢é\u0301😀", max_size=70), max_size=8).map("\n".join)


@settings(max_examples=60)
@given(_TEXTS, _TEXTS, st.integers(20, 90), st.booleans())
def test_rows_fit_and_are_as_many_as_promised(before, after, width, side_by_side):
    for file in diff_of(before, after).files:
        sheet = listing_of(file).sheet
        layout = Layout(sheet, DARK, width, side_by_side)
        pairs = list(layout.pairs(range(len(sheet.lines))))
        assert {index for pair in pairs for index in pair} - {None} == set(range(len(sheet.lines)))
        for pair in pairs:
            rows = list(map(text_of, layout.rows(pair)))
            assert len(rows) == layout.height(pair)
            assert all(row.isprintable() and columns(row) <= width for row in rows)
        assert all(text_of(sheet.painted(i, DARK)) == sheet.text(i) for i in range(len(sheet.lines)))


def test_changed_words_and_syntax_are_coloured_also_deep_in_a_long_file():
    source = 'def f():\n    """One.\n\n    if two\n    """\n    return 1\n\n\n' * 500
    sheet = listing_of(diff_of(source + "x = f(1)\n", source + "x = f(1, True)\n").files[0]).sheet
    inks = {text.strip(): ink for index in (3995, 3997, 4001) for text, ink in sheet.painted(index, DARK)}
    assert inks["if two"] == DARK.syntax[Role.STRING]
    assert inks["return"] == DARK.syntax[Role.KEYWORD]
    assert inks["True"] == DARK.syntax[Role.CONSTANT]._replace(back=DARK.added.words.back)
    assert inks["1"].back == DARK.added.line.back


def test_only_lines_that_are_alike_are_paired():
    assert partners(["import os", "total = a + b"], ["total = a - b", "print(x)"]) == [(1, 0)]
    assert changed_words("a = old.name + 1", "a = new.title + 1") == ([(4, 12)], [(4, 13)])


@pytest.mark.parametrize(
    ("path", "source", "found"),
    [
        ("a.py", "def f(\n    a,\n):\n    for x in a:\n        here", "def f("),
        ("a.py", "def f():\n    pass\nhere", ""),
        (
            "a.rs",
            "impl A {\n    pub(crate) fn f() {\n        if a(b) {\n            here",
            "pub(crate) fn f()",
        ),
        ("A.java", "class A {\n  int f(int a) {\n    while (a) {\n      here", "int f(int a)"),
        ("a.c", "int main(void)\n{\n    here", "int main(void)"),
        ("a.md", "# One\n## Two\ntext\nhere", "## Two"),
    ],
)
def test_the_enclosing_definition(path, source, found):
    *above, line = source.split("\n")
    assert enclosing(path, line, reversed(above)) == found


def test_the_background_is_known_only_from_the_environment():
    settings = [{}, {"COLORFGBG": "15;0"}, {"COLORFGBG": "0;default;15"}, {"COLORFGBG": "7;default"}]
    assert list(map(background_of, settings)) == [None, "dark", "light", None]
    assert background_of({"TURND_THEME": "Light", "COLORFGBG": "15;0"}) == "light"
    with pytest.raises(BadInput, match="TURND_THEME is `blue`"):
        background_of({"TURND_THEME": "blue"})
    assert all(ink.fore for side in (EITHER.added, EITHER.removed) for ink in side[:3] if ink.back)


@pytest.fixture
def shop(project):
    files = {"a.py": "a = 1\n", "yarn.lock": "1\n", "api.go": "// Code generated by x. DO NOT EDIT.\n1\n"}
    files |= {"made.txt": "1\n", ".gitattributes": "made.txt linguist-generated\n"}
    with recording(project, files) as history:
        history.turn({path: text.replace("1", "2") for path, text in files.items() if "1" in text})
    return project


def test_lock_and_generated_files_are_folded_unless_asked_for(shop):
    assert re.findall("Folded: ([a-z]+)", shop.turnctl("show").stdout) == ["generated", "generated", "lock"]
    assert "Folded" not in shop.turnctl("show", "--unfold").stdout
    assert "\n+2\n" in shop.turnctl("show", "--", "yarn.lock").stdout


def test_a_pipe_gets_plain_lines_and_loads_no_highlighter(shop):
    result = shop.run(sys.executable, "-X", "importtime", "-m", "turnctl", "show", "--", "a.py")
    assert result.stdout.endswith("@@ -1 +1 @@ hunk 1\n-a = 1\n+a = 2\n")
    assert not re.search(r"\| +(pygments|rich|textual|rapidfuzz|wcwidth)\b", result.stderr)


def test_a_tool_gets_copies_that_are_gone_afterwards(shop):
    assert shop.turnctl("show", "--tool=cat", "--", "a.py").stdout == "a = 1\na = 2\n"
    assert "no difftool" in shop.turnctl("show", "--tool", check=False).stderr
    assert "Cannot run `nope`" in shop.turnctl("show", "--tool", "nope", check=False).stderr
    shop.git("config", "diff.tool", "mine")
    shop.git("config", "difftool.mine.cmd", 'cat "$REMOTE" "$LOCAL"')
    assert shop.turnctl("show", "--tool", "1", "--", "a.py").stdout == "a = 2\na = 1\n"
    assert list((shop.home.folder / "tmp").iterdir()) == []
