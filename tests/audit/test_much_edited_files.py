"""The audit after a turn spares a much-edited file its weave, and still warns of the same losses."""

import random

import pytest

from tests.support.desk import repository
from turnd.audit import erasures


def text(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("seed", range(3))
def test_the_warnings_are_those_of_the_weave(home, monkeypatch, seed):
    chance, lines = random.Random(seed), [f"committed {n}" for n in range(6)]
    desk = repository(home, {"f": text(lines)})
    warned = 0
    for number in range(25):
        lines[chance.randrange(6)] = f"value {chance.randrange(12)}" + "x" * 3000 * (number == 20)
        desk.turn({"f": text(lines)}, author=chance.choice(["s1", "s1", "s2"]))
        turn, found = desk.store.turns.latest(), []
        for limit in (0, 1000):
            monkeypatch.setattr(erasures, "_QUICK_TO_WEAVE", limit)
            found.append(erasures.destroyed_work(desk.store, desk.git, turn).warnings)
        assert found[0] == found[1]
        warned += bool(found[0])
    assert 0 < warned < 25


def test_a_session_that_edits_its_own_and_committed_lines_needs_no_weave(home, monkeypatch):
    lines = [f"committed {n}" for n in range(40)]
    desk = repository(home, {"f": text(lines)})
    for number in range(30):
        lines[0], lines[number + 1] = f"first {number}", f"value {number}"
        desk.turn({"f": text(lines)})
    monkeypatch.delattr(erasures.HeldWeaves, "through")

    assert erasures.destroyed_work(desk.store, desk.git, desk.store.turns.latest()).warnings == []
