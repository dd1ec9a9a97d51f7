import pytest

from tests.support.ledger import History
from tests.support.weaving import rename
from turnd.errors import BadUsage, TurndError
from turnd.model import OUTSIDE, Credit, Evidence, Outcome, Turn, TurnKind
from turnd.views.selection import resolve


@pytest.fixture
def history():
    history = History()
    history.turn({"src/a": "1\n"}, author="s1")
    history.turn({"src/b": "2\n", "srcs": "2\n"}, author="s2")
    history.turn({"c": "3\n"}, author="s2.1")
    history.change("c", "mine\n")
    history.turn({"d": "4\n"}, author="s21")
    history.turn({}, author="s1")
    return history


@pytest.mark.parametrize(
    ("text", "paths", "ids", "description"),
    [
        ("2", [], [2, 3], "turn 2"),
        ("1..3", ["src"], [1, 2], "turns 1 to 3 in src"),
        ("s2", [], [2, 3, 4], "the work of s2"),
        ("s2.1", [], [4], "the work of s2.1"),
        ("s2:3..5", [], [4], "the work of s2 in turns 3 to 5"),
        ("c3", [], [3], "change c3"),
        ("outside", [], [5], "the work of outside"),
        ("git", [], [], "the work of git"),
        ("@", [], [6], "turn 4"),
        ("@", ["src/a"], [1], "turn 1 in src/a"),
    ],
)
def test_selections(history, text, paths, ids, description):
    selection = resolve(history.store, text, paths)
    assert ([change.id for change in selection.changes], selection.description) == (ids, description)


@pytest.mark.parametrize("text", ["", "x", "3..", "7..3", "s", "s2:", "s2:@", "c", "-1", "٣", "9" * 30])
def test_what_is_no_selection_is_a_usage_error(history, text):
    with pytest.raises(BadUsage):
        resolve(history.store, text)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("9", "no turn 9; the latest is 5"),
        ("2..9", "no turn 9"),
        ("0", "no turn 0"),
        ("s9", "no session s9"),
        ("s2.4", "no subagent s2.4"),
        ("s2:4..5", "no part in turns 4 to 5"),
        ("c99", "no change c99"),
    ],
)
def test_what_does_not_exist_is_named(history, text, problem):
    with pytest.raises(TurndError, match=problem):
        resolve(history.store, text)


def test_the_latest_turn_is_never_a_burst(history):
    burst = history.store.turns.save(Turn(0, None, TurnKind.BURST, None, Outcome.COMPLETED, 0, 6, 1, 7))
    history.change("c", "again\n", Credit(OUTSIDE, Evidence.NONE, burst.number))
    assert resolve(history.store, "@").turn.number == 4


def test_either_half_of_a_rename_selects_both(history):
    rename(history, "d", "e", "4\n")
    for text, paths in (("c7", []), ("c8", []), ("outside", ["d"]), ("outside", ["e"])):
        assert [change.id for change in resolve(history.store, text, paths).changes] == [7, 8]


def test_ambiguous_changes_are_offered_to_their_candidates(history):
    history.store.turns.save(Turn(0, 2, TurnKind.DETECTED, "go", Outcome.OPEN, 0, 6))
    change = history.change("c", "who\n", Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=("s1", "s2.1")))
    for text in ("6", "s1", "s2", "s2.1"):
        assert resolve(history.store, text).ambiguous == [change]
    for text in ("3", "s21", "outside"):
        assert not resolve(history.store, text).ambiguous
