"""The lab's own judgement, which needs no agent."""

import pytest

from tests.lab.agent import NAMES, load_agent
from tests.lab.isolation import LabUnavailable
from tests.lab.live import live_faults
from tests.lab.recording import Take, record
from tests.lab.scenarios import SCENARIOS
from tests.lab.score import faults

TRUTH = {
    "started_unix": 1000.0,
    "turns": [
        {"prompt": "Go", "submitted": 1, "ended": 9, "outcome": "completed", "changes": {"a": "a", "b": "b"}}
    ],
    "model": [{"t": 3, "prompt": "Go", "last": True}, {"t": 9, "prompt": "In the background", "last": True}],
    "writes": [{"t": 2, "path": "a"}, {"t": 8, "path": "b"}],
}
FOUND = {"prompt": "Go", "started": 1, "ended": 3, "closed": 3.5, "reopened": 0, "outcome": "completed"}


@pytest.mark.parametrize(
    ("found", "fault"),
    [
        ([FOUND], None),
        ([], "0 turns"),
        ([FOUND, FOUND], "2 turns"),
        ([FOUND | {"started": 3}], "start off by +2.0 s"),
        ([FOUND | {"ended": 2}], "end off by -7.0 s"),
        ([FOUND | {"closed": 12}], "closed 3.0 s late"),
        ([FOUND | {"prompt": None}], "prompt None"),
        ([FOUND | {"outcome": "error"}], "error, not completed"),
    ],
)
def test_the_scorer_names_each_fault(found, fault):
    assert faults(TRUTH, found, late=1.5, boundaries_only=False) == [fault]


@pytest.mark.parametrize(
    ("stored", "hooked", "fault"),
    [
        ({"a": "a", "b": "b"}, True, None),
        ({"a": "a"}, False, None),
        ({"a": "a"}, True, "files ['a'], not ['a', 'b']"),
        ({"a": "a", "c": "c"}, False, "files ['a', 'c'], not ['a']"),
        ({"a": "stale"}, False, "wrong content stored for a"),
    ],
)
def test_a_background_edit_is_required_only_with_hooks(stored, hooked, fault):
    log = [FOUND | {"number": 1, "started": 1001.0, "files": [{"path": path} for path in stored]}]
    assert live_faults(TRUTH, log, {1: stored}, hooked) == [fault]


def test_each_agent_plays_what_its_subagents_allow():
    left_out = {
        name: {title for title, scenario in SCENARIOS.items() if not load_agent(name).can_play(scenario)}
        for name in NAMES
    }
    assert {name: titles for name, titles in left_out.items() if titles} == {
        "gemini": {"background"},
        "aider": {"background", "parallel", "undone"},
    }


def test_no_scenario_is_played_outside_the_isolation(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(LabUnavailable):
        record(Take("no-such-agent", "basic", str(tmp_path)))
