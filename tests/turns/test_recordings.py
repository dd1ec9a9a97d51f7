"""Real agents' sessions, replayed against the truth that the lab wrote down."""

import json
import random

import pytest

from tests.lab.score import faults
from tests.support.casts import (
    NOWHERE,
    RECORDINGS,
    UNKNOWN_AGENTS,
    cast_of,
    profile,
    replay,
    truth_of,
    unpacked,
    without_titles,
)
from turnd.agents.recognise import recognise
from turnd.terminal.screen import Screen
from turnd.turns.detector import Detector
from turnd.turns.events import EventKind

AGENTS = ["aider", "claude", "codex", "gemini", "opencode"]
LATE, GENERIC_LATE = 1.5, 5


def wrong(recording, turns, late=LATE, boundaries_only=False):
    return [fault for fault in faults(truth_of(recording), turns, late, boundaries_only) if fault]


def kinds(events):
    return [event.kind for event in events]


def test_every_agent_has_recordings():
    assert sorted({recording.split("/")[0] for recording in RECORDINGS}) == AGENTS


@pytest.mark.parametrize("recording", RECORDINGS)
def test_a_profile_finds_every_turn_and_dialog(recording):
    events, turns = replay(recording)

    assert wrong(recording, turns) == []
    assert EventKind.NOTICE not in kinds(events)
    truth = [dialog for turn in truth_of(recording)["turns"] for dialog in turn["approvals"]]
    found = [dialog for turn in turns for dialog in turn["dialogs"]]
    assert [one["approved"] for one in found] == [one["answer"] == "approve" for one in truth]
    # The lab may take a dialog that lingers for the next one, so only the first is sure to be timed rightly.
    assert not found or found[0]["shown"] <= truth[0]["shown"] + 0.5
    for one, true in zip(found, truth, strict=True):
        assert one["about_change"] is (one["question"] != "Add file to the chat?")
        assert one["shown"] < true["answered"]
        assert one["answered"] == pytest.approx(true["answered"], abs=0.2)


@pytest.mark.parametrize("recording", [r for r in RECORDINGS if r.startswith(("claude", "codex", "gemini"))])
def test_a_profile_needs_no_title_or_status(recording):
    assert wrong(recording, replay(recording, change=without_titles)[1]) == []


@pytest.mark.parametrize("agent", ["aider", "opencode"])
def test_the_other_profiles_read_no_title(agent):
    assert not any(rule.title for rule in profile(agent).rules)
    assert wrong(f"{agent}/approvals", replay(f"{agent}/approvals", change=without_titles)[1]) == []


@pytest.mark.parametrize("recording", UNKNOWN_AGENTS)
def test_an_agent_with_no_profile_has_its_prompts_and_outcomes(recording):
    assert wrong(recording, replay(recording, "generic")[1], GENERIC_LATE) == []


@pytest.mark.parametrize("recording", UNKNOWN_AGENTS)
def test_the_further_agents_profiles_find_every_turn_and_dialog(recording):
    program = recording.removeprefix("generic/").partition("-")[0]
    events, turns = replay(recording, recognise([program], NOWHERE, None, {"PATH": ""}).agent)

    assert wrong(recording, turns, late=2.5) == []  # Copilot CLI shows work for 1.7 s after a long answer.
    assert EventKind.NOTICE not in kinds(events)
    answers = [
        one["answer"] == "approve" for turn in truth_of(recording)["turns"] for one in turn["approvals"]
    ]
    assert [(one["approved"], one["about_change"]) for turn in turns for one in turn["dialogs"]] == [
        (answer, True) for answer in answers
    ]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_screen_names_the_files_that_the_agent_edits(agent):
    named = [event.text for event in replay(f"{agent}/basic")[0] if event.kind is EventKind.EDITED]

    # Aider has no shell of its own, so it also makes the rename by an edit.
    assert {name.rpartition("/")[2] for name in named} - {"cart.py"} == {"checkout.py", "tax.py"}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_generic_rules_find_the_boundaries(recording):
    assert wrong(recording, replay(recording, "generic")[1], GENERIC_LATE, boundaries_only=True) == []


@pytest.mark.parametrize(
    ("agent", "other"), [("claude", "gemini"), ("opencode", "claude"), ("aider", "codex")]
)
def test_a_profile_that_does_not_fit_falls_back_and_says_so(agent, other):
    events, turns = replay(f"{agent}/basic", other)

    assert wrong(f"{agent}/basic", turns, GENERIC_LATE, boundaries_only=True) == []
    assert kinds(events).count(EventKind.NOTICE) == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_turns_are_found_without_keys_as_in_an_attached_pane(agent):
    _, turns = replay(f"{agent}/interrupt", change=lambda events: [e for e in events if e.code != "i"])

    assert wrong(f"{agent}/interrupt", turns) == []


@pytest.mark.parametrize("change", [list, without_titles])
@pytest.mark.parametrize("agent", ["aider", "claude", "gemini"])
def test_a_queued_prompt_is_a_turn_of_its_own(agent, change):
    events, turns = replay(f"{agent}/queued", change=change)

    truth = truth_of(f"{agent}/queued")
    first, second = truth["turns"][0]["prompt"], truth["turns"][0]["queued"]["prompt"]
    assert [turn["prompt"] for turn in turns] == [first, second]
    assert [event.text for event in events if event.kind is EventKind.QUEUED] == [second]
    written = {write["path"]: write["t"] for write in truth["writes"]}
    assert written["src/checkout.py"] - 0.2 < turns[0]["ended"] <= turns[1]["started"] < written["src/tax.py"]


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_steering_prompt_joins_its_turn(agent):
    assert [turn["steered"] for turn in replay(f"{agent}/queued")[1]] == [["Then add a tax module"]]


@pytest.mark.parametrize(
    ("agent", "queued", "completed"),
    [
        ("claude", ["Alpha work", "Gamma work", "Delta work\nOmega work"], "Look at @src/car"),
        (
            "codex",
            ["Alpha work", "Beta work", "Gamma work", "Delta work", "Omega work"],
            "Look at src/cart.py",
        ),
        (
            "gemini",
            ["Alpha work", "Beta work", "Gamma work", "Delta work\nOmega work"],
            "Look at @src/cart.py",
        ),
    ],
)
def test_queues_history_editing_and_commands_in_real_agents(agent, queued, completed):
    """The user queues Beta during a tool call, then two prompts at once, and ends with /help and !echo."""
    _, turns = replay(f"{agent}/keys")

    recalled = "againOmega work" if agent == "gemini" else "Omega work again"
    edited = [recalled, "Hello world here", "one line\ntwo line", completed]
    assert [turn["prompt"] for turn in turns] == queued + edited
    assert turns[0]["steered"] == ([] if "Beta work" in queued else ["Beta work"])


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_screen_equals_tmuxs(recording):
    header, events = cast_of(recording)
    screen, events = Screen(header.columns, header.rows), events[::-1]
    for line in unpacked(recording, "screens.jsonl").splitlines():
        seen = json.loads(line)
        while events and events[-1].time <= seen["t"]:
            event = events.pop()
            if event.code == "o":
                list(screen.feed(event.text.encode()))
            elif event.code == "r":
                screen.resize(*reversed(event.size))
        if seen["state"] != "working":
            assert screen.display == [row.rstrip() for row in seen["text"].split("\n")[:-1]]


def events_when_split(recording, agent, size):
    header, cast = cast_of(recording)
    detector, events = Detector(profile(agent), header.columns, header.rows, 0), []
    for event in cast:
        data = event.text.encode()
        while data and event.code in "io":
            cut = size()
            events += (detector.output if event.code == "o" else detector.input)(event.time, data[:cut])
            data = data[cut:]
        if event.code == "r":
            events += detector.resize(event.time, *event.size)
    return events


@pytest.mark.parametrize("scenario", ["decoys", "approvals"])
@pytest.mark.parametrize("agent", AGENTS)
def test_any_split_into_reads_gives_the_same_events(agent, scenario):
    recording, chance = f"{agent}/{scenario}", random.Random(1)
    agent = "generic" if scenario == "decoys" else agent

    whole = events_when_split(recording, agent, lambda: 1 << 30)

    assert EventKind.ENDED in kinds(whole)
    assert events_when_split(recording, agent, lambda: chance.choice([1, 1, 2, 3, 7, 60])) == whole
