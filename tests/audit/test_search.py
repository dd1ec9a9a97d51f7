import pytest

from tests.support.ledger import History
from turnd.bisect.search import Result, Verdict, points_to_try, search
from turnd.model import Credit, Evidence


def bisect(history, skips=lambda tree: False, **limits):
    """Fails wherever the file `bug` exists."""
    runs = []

    def test(point, _):
        runs.append(point)
        tree = history.store.ledger.tree_at(point.position)
        return Verdict.SKIPPED if skips(tree) else Verdict.FAILS if "bug" in tree else Verdict.PASSES

    return search(history.store, points_to_try(history.store, **limits), test), len(runs)


def turns(count, culprit):
    history = History()
    for number in range(1, count + 1):
        history.turn({f"f{number}": "x\n"} | ({"bug": "x\n"} if number == culprit else {}))
        history.change("mine", f"{number}\n")
    return history


@pytest.mark.parametrize("culprit", [1, 2, 17, 30, 31, 44, 59, 60])
def test_one_turn_among_sixty_takes_at_most_nine_runs(culprit):
    conclusion, runs = bisect(turns(60, culprit))
    assert (conclusion.turn.number, conclusion.suspects, conclusion.strays) == (culprit, [], [])
    assert runs <= 9


@pytest.mark.parametrize("later_turns", [0, 3])
def test_a_change_outside_any_turn_is_not_laid_on_the_next_one(later_turns):
    history = turns(4, None)
    history.change("bug", "x\n")
    for number in range(later_turns):
        history.turn({"later": f"{number}\n"})
    conclusion, _ = bisect(history)
    assert (conclusion.result, conclusion.turn) == (Result.OUTSIDE, None)
    assert "bug" in [change.path for change in conclusion.strays]


def test_the_ends_are_checked():
    assert bisect(turns(5, None))[0].result is Result.PASSES_AT_END
    assert bisect(turns(5, 4), bad=3)[0].result is Result.PASSES_AT_END
    assert bisect(turns(5, 2), good=2)[0].result is Result.FAILS_AT_START


def test_skips_are_stepped_round_unless_they_hide_the_culprit():
    def skips(tree):
        return "f1" not in tree or ("f9" in tree and "f12" not in tree)

    assert bisect(turns(20, 15), skips)[0].turn.number == 15
    conclusion, _ = bisect(turns(20, 10), skips)
    assert conclusion.result is Result.UNDECIDED
    assert [turn.number for turn in conclusion.suspects] == [9, 10, 11, 12]


def test_overlapping_turns_are_named():
    history = History()
    store = history.store
    long, short = (store.turns.get(history.turn({}, author=author)) for author in ("s1", "s2"))
    history.change("bug", "x\n", Credit("s1", Evidence.TOOL, long.number))
    store.turns.save(short._replace(end=history.change("a", "x\n", Credit("s2", Evidence.TOOL, 2)).id))
    store.turns.save(long._replace(end=history.change("b", "x\n", Credit("s1", Evidence.TOOL, 1)).id))
    conclusion, _ = bisect(history)
    assert (conclusion.turn.number, [turn.number for turn in conclusion.suspects]) == (2, [1])
