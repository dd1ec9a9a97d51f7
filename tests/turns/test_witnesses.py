"""Real sessions' terminals and hooks, replayed through the step function alone and together."""

import json
import random

import pytest

from tests.lab.score import begins_with
from tests.support.casts import FOLDER, RECORDINGS, profile, truth_of, unpacked
from tests.support.witnesses import Replay, heard_in, on_time, seen_in, shuffled

EVERYDAY = sorted(f"everyday/{path.name}" for path in (FOLDER / "everyday").iterdir())
HOOKED = [name for name in RECORDINGS + EVERYDAY if (FOLDER / name / "hooks.jsonl.xz").exists()]
# The terminal need not show that a background task works.
IN_VIEW = [name for name in RECORDINGS + EVERYDAY if "background" not in name]


def expectation(recording):
    """The agent, the file writes, and each turn's prompt, outcome and files."""
    if recording in EVERYDAY:
        day = json.loads(unpacked(recording, "day.json"))
        return day["agent"], day["writes"], [(t["prompt"], t["outcome"], t["files"]) for t in day["turns"]]
    truth = truth_of(recording)
    turns = [(turn["prompt"], turn["outcome"], sorted(turn["changes"])) for turn in truth["turns"]]
    return truth["agent"], truth["writes"], turns


def assert_right(recording, replay):
    _, writes, expected = expectation(recording)
    found = replay.summary(writes)
    for place, turn in enumerate([] if recording in EVERYDAY else truth_of(recording)["turns"]):
        if "queued" in turn and len(found) > len(expected):  # The truth has one entry for both prompts.
            (prompt, _, files), (queued, outcome, more) = found[place : place + 2]
            assert queued.split() == turn["queued"]["prompt"].split()
            found[place : place + 2] = [(prompt, outcome, sorted({*files, *more}))]
    assert len(found) == len(expected), found
    for (prompt, *rest), (true_prompt, *true_rest) in zip(found, expected, strict=True):
        assert begins_with(prompt, true_prompt), (
            prompt
        )  # The truth leaves out a paste, and a steering prompt.
        assert rest == true_rest


@pytest.mark.parametrize("recording", IN_VIEW)
def test_the_terminal_alone_gives_each_turn_its_files(recording):
    assert_right(recording, Replay(seen_in(recording, expectation(recording)[0])))


@pytest.mark.parametrize("recording", HOOKED)
def test_both_witnesses_give_each_turn_its_files_in_any_order_of_arrival(recording):
    agent, chance = expectation(recording)[0], random.Random(recording)
    seen, heard = seen_in(recording, agent), heard_in(recording, agent)

    replay = Replay(on_time(seen, heard))

    assert_right(recording, replay)
    for events in [seen + heard, heard + seen, *(shuffled(seen, heard, chance) for _ in range(8))]:
        assert Replay(events).records == replay.records


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode"])
def test_an_answer_that_is_chosen_or_written_is_kept_with_its_question(agent):
    turns = Replay(seen_in(f"everyday/{agent}-question", agent)).turns

    assert [(dialog.text, dialog.reply) for turn in turns for dialog in turn.dialogs] == [
        ("Which rate applies?", "Twenty"),
        ("Which rate applies?", "Seven percent please"),
    ]


def test_feedback_on_a_plan_is_a_dialog_of_its_turn():
    recording = "everyday/claude-plan"
    (turn,) = Replay(on_time(seen_in(recording, "claude"), heard_in(recording, "claude"))).turns

    assert [(dialog.approved, dialog.reply) for dialog in turn.dialogs] == [
        (False, "Be stricter"),
        (True, None),
    ]


@pytest.mark.parametrize("recording", ["everyday/claude-plan", "everyday/claude-question"])
def test_an_open_call_outranks_a_profile_that_misses_its_dialog(recording, monkeypatch):
    monkeypatch.setattr("tests.support.witnesses.profile", without_dialog_rules)
    monkeypatch.setattr("turnd.turns.evidence.generic_profile", lambda: without_dialog_rules("generic"))
    seen = seen_in.__wrapped__(recording, "claude")

    assert len(Replay(seen).turns) > len(expectation(recording)[2])
    assert_right(recording, Replay(on_time(seen, heard_in(recording, "claude"))))


def without_dialog_rules(agent):
    rules = [rule for rule in profile(agent).rules if rule.state != "approval"]
    return profile(agent).model_copy(update={"rules": rules})
