"""Random turns, fixes, formatting and commits. Each statement is unique, so its writer is known."""

import random
import re
from contextlib import suppress

import pytest

from tests.support.branch import Branch
from turnd.errors import Conflict

STYLES = ("{}={}\n", "{} = {}\n", "{} = (\n    {}\n)\n")


def statements(text):
    return re.findall(r"(v\d+)\W+(\d+)", text)


@pytest.mark.parametrize("seed", range(4))
def test_undo_and_current_move_exactly_a_turns_statements(home, seed):
    chance = random.Random(seed)
    rows = [[f"v{n}", n, STYLES[0], None] for n in range(4)]  # A name, a value, a style and the turn.

    def text():
        return "".join(style.format(name, value) for name, value, style, _ in rows)

    shop = Branch(home, {"a.py": text()})
    committed, waiting = {row[0] for row in rows}, []
    for step in range(10, 24):
        action = chance.choice(["turn", "turn", "turn", "format", "format", "undo", "commit"])
        if action == "turn":
            rows.insert(chance.randrange(len(rows) + 1), row := [f"v{step}", step, STYLES[0], None])
            row[3] = shop.turn({"a.py": text()})
            waiting.append(row)
        elif action == "format":
            before, style = text(), chance.choice(STYLES[1:])
            for row in rows:
                row[2] = style
            if text() != before:
                shop.change("a.py", text())
        elif waiting:
            row = chance.choice(waiting)
            with suppress(Conflict):
                if action == "undo":
                    shop.undo(row[3])
                    rows.remove(row)
                else:
                    shop.commit_current(row[3])
                    committed.add(row[0])
                waiting.remove(row)
        assert shop.read("a.py") == text()
        in_git = shop.committed("a.py")
        compile(in_git, "a.py", "exec")
        assert statements(in_git) == [(name, str(value)) for name, value, _, _ in rows if name in committed]
    states = {turn.number: turn.progress.state for turn in shop.api.turns()}
    for row in (row for row in rows if row[3]):
        assert states[row[3]] == ("pending" if row in waiting else "committed")
        line = text()[: text().index(row[0])].count("\n") + 1
        (story,) = shop.api.why("a.py", line)
        assert (story.turn.number, bool(story.commit)) == (row[3], row not in waiting)
