import pytest

from tests.support.ledger import History, version_of
from turnd.audit.overwritten import findings
from turnd.model import GIT, TURNCTL, Credit, Evidence

TOP, BOTTOM = "def first():\n    one()\n", "def last():\n    two()\n"
FIX = "    validate(email)\n"
BLOCK = "if ready:\n    launch(rocket)\n}\n"


def between(text):
    return TOP + text + BOTTOM


def story(*texts, start=""):
    history = History({"a": between(start)})
    for text in texts:
        history.turn({"a": between(text)})
    return history


def found(history, changes=None):
    changes = history.store.ledger.select() if changes is None else changes
    return [
        (f.change.credit.turn, ("partly " if f.partly else "") + f.kind, f.by.credit.turn)
        for f in findings(history.store, changes)
    ]


@pytest.mark.parametrize(
    ("start", "texts", "expected"),
    [
        ("", [FIX, ""], [(1, "reverted", 2)]),
        ("", [FIX, "loose()\n"], [(1, "overwritten", 2)]),
        ("", [FIX + "more()\n", FIX], [(1, "partly overwritten", 2)]),
        ("a()\n", ["b()\n", "c()\n", "a()\n"], [(1, "reverted", 3), (2, "overwritten", 3)]),
        ("", [FIX, "loose()\n", ""], [(1, "reverted", 3), (2, "overwritten", 3)]),
        ("a()\n", ["b()\n", "", "a()\n"], [(1, "reverted", 3)]),
        ("guard()\n", ["", "guard()\n"], [(1, "reverted", 2)]),
        ("a()\n", ["b()\n", "a()\n", "b()\n"], [(2, "reverted", 3)]),
        ("", [FIX, FIX + "other()\n", "other()\n"], [(1, "reverted", 3)]),
        ("", [FIX, FIX + "other()\n", ""], [(1, "reverted", 3), (2, "reverted", 3)]),
        ("old()\n", ["old()\n" + FIX, ""], [(1, "overwritten", 2)]),
        ("", ["a()\nb()\n", "a()\n", "c()\n"], [(1, "partly overwritten", 2), (1, "partly overwritten", 3)]),
        ("", [FIX, FIX + "more()\n"], []),
        ("old()\n", ["new()\n"], []),
        ("", [FIX + "\n", FIX], []),
    ],
)
def test_the_fate_of_a_change(start, texts, expected):
    assert found(story(*texts, start=start)) == expected


def test_a_finding_has_the_lost_lines_and_those_that_are_back():
    history = story("new()\n", "old()\n", start="old()\n")
    (finding,) = findings(history.store, history.store.ledger.select())
    assert (finding.path, finding.lost, finding.restored) == ("a", [b"new()\n"], [b"old()\n"])


@pytest.mark.parametrize(
    "after",
    [
        {"a": TOP + BOTTOM + BLOCK},
        {
            "a": between(
                "try:\n" + "".join(f"\t{line}\n" for line in BLOCK.splitlines()) + "finally: stop()\n"
            )
        },
        {"a": between("if ready:\n    launch(\n        rocket,\n    )\n}\n")},
        {"a": between(BLOCK).replace("\n", "\r\n")},
        {"a": between(""), "b": "import os\n" + BLOCK},
        {"b": BLOCK, "a": between("")},
    ],
    ids=["moved", "reindented", "rewrapped", "line ends", "cut then pasted", "pasted then cut"],
)
def test_lines_that_live_on_are_not_lost(after):
    history = story(BLOCK)
    history.turn(after)
    assert found(history) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "lost"),
    [
        ("a.py", '" ".join(parts)', '"".join(parts)', True),
        ("a.py", "say(f'a  {b}')", "say(f'a {b}')", True),
        ("a.sh", 'rm -r "$tmp/build"', "rm -r '$tmp/build'", True),
        ("a.sh", "rm old file", "rm oldfile", True),
        ("a.py", "say( 'a b',c )", 'say(\n    "a b", c,\n)', False),
        ("a.py", "f(a)  # don't, it's odd", "f( a ) # don't,  it's odd", False),
        ("a.md", 'It says "not\nnow", and stops.', 'It says\n"not now", and stops.', False),
    ],
)
def test_spaces_and_quotes_are_layout_only_where_they_mean_nothing(path, old, new, lost):
    history = History({path: between("")})
    for text in (old, new):
        history.turn({path: between(f"{text}\n")})
    assert found(history) == [(1, "overwritten", 2)] * lost


def test_a_moved_line_is_still_its_writers_to_lose():
    history = story(FIX)
    history.turn({"a": between(""), "b": FIX + "rest()\n"})
    history.turn({"b": "rest()\n"})
    assert (1, "reverted", 3) not in found(history)
    assert (1, "overwritten", 3) in found(history)


def test_a_common_line_in_other_work_is_no_move():
    history = story("import os\nfirst_step()\nsecond_step()\n")
    history.turn({"a": between(""), "b": "import os\nx = 1\ny = 2\nz = 3\n"})
    assert found(history) == [(1, "reverted", 2)]


@pytest.mark.parametrize("credit", [Credit(TURNCTL, Evidence.OPERATION), Credit(GIT, Evidence.REFLOG)])
def test_an_undo_or_a_checkout_is_no_finding(credit):
    history = story(FIX)
    history.change("a", between(""), credit)
    assert found(history) == []


def test_the_users_lines_count_but_not_their_own_typing():
    history = story()
    history.change("a", between("draft()\n"))
    history.change("a", between("mine()\n"))
    history.turn({"a": between("agents()\n")})
    history.change("a", between("mine_again()\n"))
    assert found(history) == [(None, "overwritten", 1), (1, "overwritten", None)]


def test_a_loss_inside_one_turn_is_found_but_a_stash_and_its_pop_is_none():
    history = story(FIX)
    credit = Credit("s1", Evidence.SHELL, history.turn({}))
    for text in ("", FIX, FIX + "debug()\n", FIX):
        history.change("a", between(text), credit)
    assert found(history) == [(2, "reverted", 2)]


def test_a_selection_has_both_what_it_lost_and_what_it_took():
    history = story("a()\n", "b()\n", "c()\n", "d()\n")
    assert found(history, history.store.ledger.of_turn(2)) == [(1, "overwritten", 2), (2, "overwritten", 3)]


def test_binaries_deleted_files_and_renames():
    history = History({"old": between("")})
    history.turn({"image": b"\0one", "scratch": "print(1)\n", "old": between(FIX)})
    text = between(FIX).encode()
    history.store.ledger.append_rename("old", "new", version_of(text), text, Credit("s1", Evidence.TOOL), 1.0)
    history.turn({"image": b"\0two", "scratch": None, "new": between("")})
    assert [(f.path, f.kind) for f in findings(history.store, history.store.ledger.of_turn(1))] == [
        ("image", "overwritten"),
        ("scratch", "reverted"),
        ("new", "reverted"),
    ]
