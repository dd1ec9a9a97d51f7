import pytest

from tests.support.ledger import History
from tests.support.weaving import diff_of, history_of, owners, rename, signed, text, weave_of
from turnd.errors import TurndError
from turnd.model import GIT, NOBODY, TURNCTL, Credit, Evidence, Skip, not_captured
from turnd.views.blame import blame

CHECKOUT = Credit(GIT, Evidence.REFLOG)
UNDO = Credit(TURNCTL, Evidence.OPERATION)


def test_owners_follow_a_rename_and_a_new_file_of_the_old_name_has_its_own():
    history = history_of("a", "a b")
    rename(history, "f", "g", text("a b c"))
    history.turn({"f": text("b z")}, author="s2")
    assert owners(history.store, "g") == [None, "s1", "outside"]
    assert owners(history.store, "f") == ["s2", "s2"]


def test_a_file_back_under_its_old_name_keeps_its_owners():
    history = history_of("a", "a b")
    rename(history, "f", "g", text("a b"))
    history.change("g", None, CHECKOUT)
    history.change("f", text("a b"), CHECKOUT)
    assert owners(history.store) == [None, "s1"]


def test_a_deleted_file_that_comes_back_keeps_its_owners():
    assert owners(history_of("a", "a b", None, "a b").store) == [None, "s1"]


def test_a_file_that_is_written_anew_is_its_writers_though_it_is_like_the_old():
    assert owners(history_of("a", "a b", None, "a c").store) == ["s3", "s3"]


@pytest.mark.parametrize("line", ["}\n", "\n"])
def test_a_line_that_says_nothing_is_whoever_types_it_again(line):
    history = history_of("a z", f"a\n{line}z\n".encode(), "a z", f"a\n{line}z\n".encode())
    assert owners(history.store) == [None, "s3", None]


def test_a_stash_popped_after_other_edits_brings_back_its_braces_too():
    history = history_of("a m z", "a new } m z }")
    history.change("f", text("a m z"))
    history.turn({"f": text("top a m z")}, author="s2")
    history.turn({"f": text("top a new } m z }")}, author="s3")
    assert owners(history.store) == ["s2", None, "s1", "s1", None, None, "s1"]


def test_a_turn_that_puts_back_an_old_line_shows_it_as_added():
    history = history_of("a old z", "a new z", "a old z")
    assert owners(history.store) == [None, None, None]
    assert signed(diff_of(history.store, 2).files[0]) == ["-new", "+old"]


def test_a_redo_restores_the_owner_but_an_agent_that_writes_undone_work_again_owns_it():
    history = history_of("a", "a b")
    for words in ("a", "a b", "a"):
        history.change("f", text(words), UNDO)
        assert owners(history.store) == [None, "s1"][: len(words.split())]
    history.turn({"f": text("a b")}, author="s2")
    assert owners(history.store) == [None, "s2"]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_appending_after_a_last_line_without_an_end_leaves_its_owner(end):
    history = history_of(None, b"a" + end + b"b", end.join([b"a", b"b", b"c"]))
    assert owners(history.store) == ["s1", "s1", "s2"]
    assert all(line.alive for line in weave_of(history.store, "f").lines)


def test_a_binary_belongs_to_its_last_writer_also_after_a_branch_switch():
    history = history_of("a", b"\0one", b"\0two")
    history.change("f", text("a"), CHECKOUT)
    assert owners(history.store) == [None]
    history.change("f", b"\0two", CHECKOUT)
    assert [(line.text, line.change.credit.author) for line in blame(history.store, "f")] == [(None, "s2")]


def test_entering_the_file_set_and_being_forgotten_make_no_author():
    history = History()
    history.store.files.put("f", not_captured(Skip.IGNORED))
    history.turn({"f": text("a")})
    history.change("f", text("a b"), Credit(None, Evidence.FORGOTTEN))
    history.change("f", text("a b c"), NOBODY)
    assert owners(history.store) == [None, None, "outside"]
    assert not diff_of(history.store, 1).files


def test_a_loss_is_laid_to_the_turn_that_caused_it_and_not_to_a_later_round_trip():
    history = history_of("a z", "a fix z", "a other z")
    history.change("f", text("a fix z"), CHECKOUT)
    history.change("f", text("a other z"), CHECKOUT)
    weave = weave_of(history.store, "f")
    lost = [(line.owner, line.maker, line.text) for line in weave.lines if not line.alive]
    assert lost == [(1, 2, b"fix\n")]


def test_blame_can_see_through_reformatting():
    history = History()
    history.turn({"f.py": b"if x:\n  call('a', b)\n  stop()\n"})
    history.turn({"f.py": 'if x:\n    call(\n        "a",\n        b,\n    )\n    stop(1)\n'}, author="s2")
    seen = [line.change.credit.author for line in blame(history.store, "f.py", through_layout=True)]
    assert seen == ["s1"] * 5 + ["s2"]
    assert owners(history.store, "f.py") == ["s1"] + ["s2"] * 5


@pytest.mark.parametrize(
    ("path", "problem"), [("f", "renamed to src/g"), ("src", "is a folder"), ("h", "no recorded file")]
)
def test_blame_says_why_a_path_has_no_lines(path, problem):
    history = history_of("a")
    rename(history, "f", "src/g", text("a"))
    with pytest.raises(TurndError, match=problem):
        blame(history.store, path)


@pytest.mark.parametrize("reason", [Skip.LOST, Skip.DROPPED, Skip.TOO_LARGE, Skip.UNREADABLE])
def test_a_change_from_a_version_that_was_not_captured_owns_no_line(reason):
    history = History()
    for path in ("f", "picture"):
        history.store.files.put(path, not_captured(reason))
    history.turn({"f": text("a b"), "picture": b"\0"})
    history.turn({"f": text("a b c")}, author="s2")
    assert owners(history.store) == [None, None, "s2"]
    assert owners(history.store, "picture") == ["s1"]
