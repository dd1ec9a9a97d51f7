import pytest

from tests.support.ledger import History
from tests.support.weaving import diff_of, history_of, rename, signed, text
from turnd.errors import BadUsage
from turnd.model import Credit, Evidence


def interleaved(start, first, between, last):
    history = history_of(start, first, between)
    history.turn({"f": text(last)}, author="s1")
    [file] = diff_of(history.store, "s1").files
    return file


def test_what_another_did_in_between_is_left_out():
    file = interleaved("a b c", "A b c", "A B c", "A B C")
    assert (signed(file), file.counts) == (["-a", "+A", "-c", "+C"], (2, 2))
    assert (file.old_content(), file.new_content(), file.built_on) == (b"a\nb\nc\n", b"A\nb\nC\n", [])


def test_a_line_is_shown_even_if_another_has_since_rewritten_it():
    assert signed(interleaved("a b c", "A b c", "other b c", "other b C")) == ["-a", "+A", "-c", "+C"]


def test_only_the_edit_that_it_built_on_is_shown_and_marked():
    file = interleaved("a b m z", "A b m z", "A b p q m Z", "A b p Q m Z")
    assert signed(file) == ["-a", "+A", "+p", "+Q"]
    assert [(line.text, line.change.credit.author) for line in file.lines if line.foreign] == [(b"p\n", "s2")]
    assert [(edit.change.id, edit.added) for edit in file.built_on] == [(2, [b"p\n", b"q\n"])]


def test_a_rename_by_another_in_between_does_not_split_the_file():
    history = history_of("a b", "A b")
    rename(history, "f", "g", text("A b"))
    history.turn({"g": text("A B")})
    [file] = diff_of(history.store, "s1").files
    assert (file.path, file.status, file.new_content()) == ("f", "modified", b"A\nB\n")


def test_a_rename_with_an_edit_is_one_file():
    history = history_of("a b", "a b c")
    rename(history, "f", "g", text("a b c d"), Credit("s1", Evidence.TOOL, 1))
    [file] = diff_of(history.store, 1).files
    assert (file.old_path, file.path, file.status, file.counts) == ("f", "g", "renamed", (2, 0))


@pytest.mark.parametrize("versions", [("a }", "a", "a }"), (None, "a", None), ("a", b"\0", "a")])
def test_changes_that_cancel_out_are_no_diff(versions):
    assert not diff_of(history_of(*versions).store, "1..2").files


def test_hunks_are_numbered_across_files():
    history = History({"a": text("a 1 2 3 4 5 6 7 z"), "c": text("a 1 2 3 4 5 6 z")})
    history.turn({"c": text("A 1 2 3 4 5 6 Z"), "b": b"\0", "a": text("A 1 2 3 4 5 6 7 Z")})
    diff = diff_of(history.store, 1)
    assert [(first, file.path) for first, file in diff.numbered()] == [([1, 2], "a"), ([3], "b"), ([4], "c")]
    assert [hunk.header for hunk in diff.files[0].hunks] == ["@@ -1,4 +1,4 @@", "@@ -6,4 +6,4 @@"]
    assert [(file.path, list(hunks)) for file, hunks in diff.choose({2: None, 3: None})] == [
        ("a", [1]),
        ("b", [0]),
    ]
    with pytest.raises(BadUsage, match="no hunk 5; turn 1 has 4 hunks"):
        diff.choose({5: None})
