import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnd.textdiff.lines import diff_texts, split_lines

texts = st.lists(st.sampled_from([b"a\n", b"\n", b"}\n", b"  b\r\n", b"c", b"\r", b"\x0c"])).map(b"".join)


def changed_lines(old, new):
    """Checks that the edits lead from `old` to `new`, and counts their lines."""
    edits, lines = diff_texts(old, new), split_lines(old)
    for start, removed, added in reversed(edits):
        lines[start : start + removed] = added
    assert lines == split_lines(new)
    return sum(edit.removed + len(edit.added) for edit in edits)


@given(texts)
def test_only_a_line_feed_ends_a_line(content):
    assert split_lines(content) == re.findall(rb"[^\n]*\n|[^\n]+", content)


@given(texts, texts, st.booleans(), st.booleans())
def test_edits_lead_from_one_text_to_the_other(old, new, long_start, long_end):
    filler = b"a long line that both sides have\n" * 600
    start, end = filler * long_start, filler * long_end
    assert bool(changed_lines(start + old + end, start + new + end)) == (old != new)


@pytest.mark.parametrize("distinct", [300, 10**9])
def test_a_few_edits_in_a_long_file_stay_few(distinct):
    chance = random.Random(1)
    old = [b"%d\n" % chance.randrange(distinct) for _ in range(50_000)]
    new = old.copy()
    for _ in range(60):
        new[chance.randrange(len(new))] = chance.choice(old)
    assert changed_lines(b"".join(old), b"".join(new)) <= 120


def test_a_long_insertion_among_repeated_lines_leaves_the_rest_matched():
    chance = random.Random(2)
    old, inserted = ([b"%d\n" % chance.randrange(300) for _ in range(n)] for n in (30_000, 6000))
    new = [b"7\n", *old[:10_000], *inserted, *old[10_000:], b"7\n"]
    assert changed_lines(b"".join(old), b"".join(new)) < 6100


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("@r\ndef a:\n  x\n\n@r\ndef c:\n", "@r\ndef a:\n  x\n\n@r\ndef b:\n  x\n\n@r\ndef c:\n"),
        ("/*\n * a\n */\nint a;\n", "/*\n * b\n */\nint b;\n\n/*\n * a\n */\nint a;\n"),
        ("f() {\n\tx\n}\n", "f() {\n\tx\n}\n\ng() {\n\tx\n}\n"),
        ("[\n {\n  1\n },\n {\n  2\n },\n {\n  3\n }\n]\n", "[\n {\n  1\n },\n {\n  3\n }\n]\n"),
        ("a\n\n\nb\nc\n", "a\n\nB\nc\n"),
    ],
)  # fmt: skip
def test_edits_lie_where_git_puts_them(home, old, new):
    (home.folder / "old").write_text(old)
    (home.folder / "new").write_text(new)
    diff = home.run("git", "diff", "--no-index", "-U0", "old", "new").stdout
    headers = re.findall(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", diff, re.MULTILINE)
    expected = [(int(at) - (gone != "0"), int(gone or 1), int(come or 1)) for at, gone, come in headers]
    assert [(e.start, e.removed, len(e.added)) for e in diff_texts(old.encode(), new.encode())] == expected
