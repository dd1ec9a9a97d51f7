import subprocess
import sys
from pathlib import Path

import pytest

from turnd.textdiff.layout import differ_in_layout_only, is_reformatting, layout_origins, layout_runs


def lines(text):
    return text.encode().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a and b or c:\n", "if (\n    a and b\n    or c\n):\n"),
        ("a.py", "x = a if b else c\n@mark\n", "x = (\n    a\n    if b\n    else c\n)\n@mark\n"),
        ("a.py", "from a import b, c\n", "from a import (\n    b,\n    c,\n)\n"),
        ("a.py", "from a import b\n", "from a import (\n    b,\n)\n"),
        ("a.py", "assert a == b, 'no'\n", 'assert a == b, (\n    "no"\n)\n'),
        ("a.py", "return a, b\n", "return (\n    a,\n    b,\n)\n"),
        ("a.py", "for (a, b) in (c):\n", "for a, b in c:\n"),
        ("a.py", "x = a + \\\n  b; y = 'it\\'s'\n", 'x = a + b\ny = "it\'s"\n'),
        ("a.py", "x = f(a, b)  # why\nif x:\n", "x = (\n    f(a, b)  # why\n)\nif x:\n"),
        ("a.py", "# one two\n# three\n", "# one\n# two three\n"),
        ("a.py", 'f(\n    "one "\n    "two"\n)\n', 'f("one two")\n'),
        ("a.js", "const f = x => a && b || c\n", "const f = (x) => (a && b) || c;\n"),
        ("a.ts", "let o = {'a': 1, b: x * y % z}\n", "let o = {\n  a: 1,\n  b: (x * y) % z,\n};\n"),
        ("a.jsx", "return <A b='c' />\n", 'return (\n  <A b="c" />\n);\n'),
        ("a.md", 'It says "not\nnow".\n', 'It says\n"not now".\n'),
    ],
)
def test_what_formatters_do_is_layout(path, old, new):
    assert differ_in_layout_only(path, lines(old), lines(new))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "x = a + b * c", "x = (a + b) * c"),
        ("a.py", "x = a - b - c", "x = a - (b - c)"),
        ("a.py", "if not a and b:", "if not (a and b):"),
        ("a.py", "x = a if b else c if d else e", "x = (a if b else c) if d else e"),
        ("a.py", "x = await a.b", "x = (await a).b"),
        ("a.py", "x = -a ** 2", "x = (-a) ** 2"),
        ("a.py", "x = (a)", "x = (a,)"),
        ("a.py", "x = t[a]", "x = t[a,]"),
        ("a.py", "f(a, b)", "f((a, b))"),
        ("a.py", "f(k=a, b)", "f(k=(a, b))"),
        ("a.py", "assert a, b", "assert (a, b)"),
        ("a.py", "x = f", "x = f()"),
        ("a.py", "launch()", "# launch()"),
        ("a.py", "a()  # then\nb()", "a()  # then b()"),
        ("a.py", 'say("it\'s")', "say('it\"s')"),
        ("a.js", "for (a;;b) c", "for (a;b;) c"),
        ("a.c", "if (a & b == c)", "if ((a & b) == c)"),
        ("a.sh", "cd build", "(cd build)"),
    ],
)
def test_a_change_of_meaning_is_not(path, old, new):
    assert not differ_in_layout_only(path, lines(old), lines(new))


def test_lines_are_followed_through_an_edit_that_also_changes_some():
    old = lines("if a and b:\n  go(1, 2)\n  stop(3)\n  end()\n")
    new = lines("if (\n    a\n    and b\n):\n    go(1)\n    stop(4)\n    stop(3)\n\n    end(\n    )\n")
    assert layout_origins("a.py", old, new) == {0: 0, 1: 0, 2: 0, 3: 0, 6: 2, 8: 3, 9: 3}
    assert layout_origins("a.py", new, old) == {0: 0, 2: 6, 3: 8}
    assert layout_runs("a.py", old, new)[0] == (range(1), range(4))


def test_a_formatter_may_sort_imports_but_not_add_one():
    body = b"x = 1\n" * 200
    before = b"import b\nfrom a import d, c\n" + body + b"f(1,2)\n" + body
    after = b"from a import (\n    c,\n    d,\n)\nimport b\n" + body + b"f(1, 2)\n" + body
    assert is_reformatting("a.py", before, after)
    assert not is_reformatting("a.py", before, b"import e\n" + after)
    assert not is_reformatting("a.py", before, after.replace(b"f(1, 2)", b"f(1, 3)"))
    assert not is_reformatting("a.py", body, body + b"x = 1\n")


def test_ruff_changes_only_the_layout_of_real_code():
    source = (Path(__file__).parents[2] / "turnd/textdiff/lines.py").read_bytes()
    options = ["--isolated", "--line-length=50", "--config", "format.quote-style='single'", "-"]
    ruff = [sys.executable, "-m", "ruff", "format", *options]
    formatted = subprocess.run(ruff, input=source, capture_output=True, check=True).stdout
    assert formatted.count(b"\n") > source.count(b"\n") * 1.3
    assert differ_in_layout_only("a.py", source.splitlines(), formatted.splitlines())
