import pytest

from tests.support.agents import Hooked
from tests.support.branch import Branch


@pytest.fixture
def shop(home):
    """Turn 2 is a "yes". Its line replaced an old one, was laid out anew, and was committed."""
    shop = home.project("shop", {"a.py": "rate = 1\nold = 0\n"})
    claude = Hooked(shop)
    claude.prompt("Is the rate right?")
    claude.fire("Stop", last_assistant_message="No. Shall I make it 2?", model="opus")
    claude.prompt("yes")
    claude.edit("a.py", "rate = 1", "rate=2")
    claude.finish(claude.begin("Bash", {"command": "pytest -q"}))
    claude.fire("Stop", last_assistant_message="It is \x1b[31m2 now.", model="opus")
    shop.write("a.py", "rate = 2\nold = 0\n")
    shop.sync()
    shop.commit("Raise the rate")
    return shop


def test_why_show_log_and_blame_tell_one_story(shop):
    head = shop.git("rev-parse", "HEAD").strip()
    told = [
        line.split("  ")[0] + line[9:].split("  ")[0]
        for line in shop.turnctl("why", "a.py:1").stdout.splitlines()
    ]
    assert told.pop(-3).endswith("c2)")  # The formatter's change.
    assert told[2:-1] == [
        "Written in turn 2 by s1 claude (opus)",
        "Earlier (turn 1) Is the rate right?",
        "Proposed No. Shall I make it 2?",
        "Prompt yes",
        "Answer It is \\x1b[31m2 now.",
        "Replaced - rate = 1",
        f"Commit {head[:12]} Raise the rate",
    ]
    first, second = shop.json("why", "a.py:1-9")
    assert (first["turn"], first["commit"], first["earlier"]["turn"]) == (2, head, 1)
    assert (second["author"], second["commit"]) == (None, shop.git("rev-parse", "HEAD~").strip())

    shown = shop.json("show", "2")
    assert (shown["state"], shown["commits"], shown["model"], shown["tokens"]) == (
        "committed",
        [head],
        "opus",
        None,
    )
    assert shown["commands"] == [{"command": "pytest -q", "status": 0}]
    assert "$ pytest -q  exit 0" in shop.turnctl("show", "2").stdout
    assert f"yes  [committed {head[:7]}]" in shop.turnctl("log", "--search", "PYTEST").stdout
    assert [line["line"] for line in shop.json("blame", "a.py", "-L", "2,+5")] == [2]


def test_a_wrong_place_is_named(shop):
    for words, status, message in (
        ("why a.py", 2, "names no line"),
        ("why a.py:3", 1, "a.py has 2 lines"),
        ("why a.py:2-1", 2, "no lines from 2 to 1"),
        ("why b.py:1", 1, "no recorded file"),
        ("blame a.py -L x", 2, "no range of lines"),
    ):
        result = shop.turnctl(*words.split(), check=False)
        assert (result.status, message in result.stderr) == (status, True), result.stderr


def test_a_fix_by_hand_names_the_turn_that_it_fixed(home):
    shop = Branch(home, {"a": ""})
    shop.turn({"a": "wrong\n"})
    shop.change("a", "right\n")
    (story,) = shop.api.why("a", 1)
    assert (story.change.credit.author, story.replaced, story.commit) == ("outside", ["wrong"], None)
    assert [turn.number for turn in story.replaced_turns] == [1]
