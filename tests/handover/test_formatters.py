"""Undoing and committing work that has since been fixed or laid out anew."""

import pytest

from tests.support.branch import Branch
from tests.support.desk import Desk
from tests.support.ledger import History
from turnd.audit.overwritten import findings
from turnd.audit.report import summarise_sessions
from turnd.errors import Conflict
from turnd.views.blame import blame

WRAPPED = "if (\n    a\n    and b\n):\n    go()\n"


@pytest.mark.parametrize(
    ("start", "turn", "formatted", "undone"),
    [
        (
            "a='1'\nb='2'\nc='3'\n",
            "a='1'\nb='9'\nc='3'\n",
            'a = "1"\nb = "9"\nc = "3"\n',
            'a = "1"\nb=\'2\'\nc = "3"\n',
        ),
        ("a=1\nc=3\n", "a=1\nb=2\nc=3\n", "a = 1\nb = 2\nc = 3\n", "a = 1\nc = 3\n"),
        ("a=1\nb=2\nc=3\n", "a=1\nc=3\n", "a = 1\nc = 3\n", "a = 1\nb=2\nc = 3\n"),
        ("x=1\n", "x=1\nif a and b:\n    go()\n", f"x = 1\n{WRAPPED}", "x = 1\n"),
        ("if a:\n    go()\n", "if a and b:\n    go()\n", WRAPPED, "if a:\n    go()\n"),
        ("x = [\n    1,\n]\n", "x = [\n    1,\n    2\n]\n", "x = [1, 2]\n", "x = [\n    1,\n]\n"),
        (
            "x = 1\n",
            "x = 1\ndef f(): pass\ndef g(): pass\n",
            "x = 1\ndef f():\n    pass\n\n\ndef g():\n    pass\n",
            "x = 1\n",
        ),
        (
            "def f():\n  a()\n  b()\n\n  c()\n",
            "def f():\n  a()\n  B()\n\n  c()\n",
            "def f():\n    a()\n    B()\n\n    c()\n",
            "def f():\n    a()\n    b()\n\n    c()\n",
        ),
        (
            "b = g(\n    2\n)\n",
            "a = (\n    long\n    + longer\n)\nb = g(\n    2\n)\n",
            "a = (\n    long + longer\n)\nb = g(2)\n",
            "b = g(2)\n",
        ),
        (None, "x=1\ny=2", "x = 1\ny = 2\n", None),
    ],
    ids=[
        "changed",
        "added",
        "removed",
        "wrapped",
        "rewrapped",
        "joined",
        "spaced",
        "reindented",
        "bracket",
        "new file",
    ],
)
def test_undo_goes_through_later_layout_and_redo_takes_it_back(tmp_path, start, turn, formatted, undone):
    desk = Desk(tmp_path, {"a.py": start} if start else {})
    desk.turn({"a.py": turn})
    formatter = desk.change("a.py", formatted)

    assert desk.plan(1).laid_out == [formatter]
    desk.undo(1)
    assert (desk.read("a.py") if desk.tree() else None) == undone
    desk.redo()
    assert desk.read("a.py") == formatted


@pytest.mark.parametrize(
    "later", ["if x:\n    a()\n    b(2)\n", "if x:\n    a()\nb(1)\n"], ids=["another value", "another block"]
)
def test_a_change_of_meaning_is_still_a_conflict_and_shows_both_sides(tmp_path, later):
    desk = Desk(tmp_path, {"a.py": "if x:\n    a()\n"})
    desk.turn({"a.py": "if x:\n    a()\n    b(1)\n"})
    desk.change("a.py", later)
    with pytest.raises(Conflict) as raised:
        desk.plan(1)
    assert raised.value.message.splitlines()[2:] == ["    - b(1)", f"    + {later.split()[-1]}"]


def test_a_fix_after_the_formatter_is_a_conflict(tmp_path):
    desk = Desk(tmp_path, {"a.py": "a = 1\n"})
    desk.turn({"a.py": "a = 1\nb=2\n"})
    desk.change("a.py", "a = 1\nb = 2\n")
    desk.change("a.py", "a = 1\nb = 3\n")
    with pytest.raises(Conflict):
        desk.plan(1)


def test_wrapping_in_parentheses_erases_nothing_and_keeps_the_writer():
    history = History({"a.py": "x = 1\n"})
    history.turn({"a.py": "x = 1\nif a and b:\n    go()\n"})
    history.turn({"a.py": f"x = 1\n{WRAPPED}"}, author="s2")
    assert findings(history.store, history.store.ledger.select()) == []
    assert [line.change.credit.turn for line in blame(history.store, "a.py", True)[1:]] == [1] * 5


def test_a_file_born_and_gone_in_a_turn_is_no_work(tmp_path):
    desk = Desk(tmp_path, {})
    number = desk.turn({"a.tmp": "1\n" * 1000, "a.py": "x\n"})
    desk.change("a.tmp", None, desk.store.ledger.of_turn(number)[0].credit)
    ((_, _, _, total, _),) = summarise_sessions(desk.store)
    assert (total.added, total.removed, total.paths) == (1, 0, {"a.py"})
    assert "a.tmp" not in str(desk.api.select(number).report().to_json())


def test_current_takes_fixes_and_layout_of_its_own_lines_and_no_other_work(home):
    shop = Branch(home, {"a.py": "top = 0\n"})
    shop.turn({"a.py": "top = 0\none=1\n"}, "One")
    shop.turn({"a.py": "top = 0\none=1\ntwo=2\n"}, "Two")
    shop.turn({"a.py": "top = 0\none=1\ntwo=2\nthree=3\n", "b.py": "b=1\nd=3\n"}, "Three")
    fix = shop.change("a.py", "top = 0\none=11\ntwo=2\nthree=3\n")
    guest = shop.change("b.py", "b=1\nc=2\nd=3\n")
    shop.change("a.py", "top = 5\none=11\ntwo=2\nthree=3\n")
    formatter = shop.change("a.py", "top = 5\none = 11\ntwo = 2\nthree = 3\n")

    plan = shop.commit_current("1,3")

    assert shop.committed("a.py") == "top = 0\none = 11\nthree = 3\n"
    assert shop.committed("b.py") == "b=1\nc=2\nd=3\n"
    assert set(plan.taken_along) == {fix, guest, formatter}
    assert (plan.subject, plan.message) == ("turns 1 and 3", "One\n\nThree\n")
    head = shop.dated("rev-parse", "HEAD").strip()
    assert shop.states() == [("committed", [head]), ("pending", []), ("committed", [head])]
    shop.commit_current("2")
    assert shop.committed("a.py") == "top = 0\none = 11\ntwo = 2\nthree = 3\n"


def test_lines_that_were_only_laid_out_anew_still_wait_for_review(home):
    shop = Branch(home, {"a.py": "a=0\nz=0\n"})
    shop.turn({"a.py": "a=0\nb=1\nz=0\n"})
    shop.change("a.py", "a = 0\nb = 1\nz = 0\n")
    (file,) = shop.api.select("pending").diff().files
    assert [(line.sign, line.text) for line in file.hunks[0].changed] == [("+", b"b = 1\n")]
    shop.undo("pending")
    assert (shop.read("a.py"), shop.states()) == ("a = 0\nz = 0\n", [("undone", [])])
    shop.redo()
    assert shop.states() == [("pending", [])]
    shop.keep(1)
    assert (shop.pending(), shop.states()) == ([], [("kept", [])])


def test_current_takes_the_blank_lines_that_a_formatter_put_between_its_lines(home):
    shop = Branch(home, {"a.py": ""})
    shop.turn({"a.py": "x=1\ndef f(): pass\n"})
    shop.change("a.py", "x = 1\n\n\ndef f():\n    pass\n")
    shop.commit_current("1")
    assert shop.committed("a.py") == shop.read("a.py")


def test_current_keeps_a_reindented_block_whole(home):
    shop = Branch(home, {"a.py": "def f():\n  a()\n\n  c()\n"})
    shop.turn({"a.py": "def f():\n  a()\n  b()\n\n  c()\n"})
    shop.change("a.py", "def f():\n    a()\n    b()\n\n    c()\n")
    shop.commit_current("1")
    assert shop.committed("a.py") == shop.read("a.py")


def test_current_refuses_where_a_formatter_joined_it_to_other_work(home):
    shop = Branch(home, {"a.py": "x = [\n]\n"})
    shop.turn({"a.py": "x = [\n  1,\n]\n"})
    shop.turn({"a.py": "x = [\n  1,\n  2,\n]\n"})
    shop.change("a.py", "x = [1, 2]\n")
    with pytest.raises(Conflict, match="turn 2"):
        shop.commit_current("1")


def test_a_commit_message_has_what_yes_meant_and_no_credential(home):
    shop = Branch(home, {"a.py": ""})
    shop.turn({}, "Connect with DB_PASSWORD=swordfish")
    shop.turn({"a.py": "connect()\n"}, "Yes, go ahead!")
    assert shop.commit_current("2").message == "Connect with DB_PASSWORD=[masked]\n"
