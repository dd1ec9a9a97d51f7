"""Scores a turn detector against recordings' ground truth.

A true turn is right when exactly one detected turn starts with it, ends with it, is closed in time, and has
its prompt and outcome. A turn detected while the agent was idle spoils the true turn before it.
"""

import json
import shlex
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

EARLY = 0.4
START_BY = 1.2


def faults(truth: dict, found: list[dict], late: float, boundaries_only: bool) -> list[str | None]:
    """What is wrong with each true turn, or None. `found` is what `turnd replay --json` prints."""
    verdicts = []
    for turn, mine, events in matched(truth, found):
        fault = count_fault(turn, mine) or _timing_fault(turn, mine, events, late)
        if not (fault or boundaries_only):
            fault = label_fault(turn, mine) or _reopening_fault(turn, mine, events)
        verdicts.append(fault)
    return verdicts


def matched(truth: dict, found: list[dict]) -> Iterator[tuple[dict, list[dict], list[dict]]]:
    """Each true turn, with the found turns and the model's events from its submit until the next."""
    edges = [float("-inf"), *(turn["submitted"] - EARLY for turn in truth["turns"][1:]), float("inf")]
    for turn, (opens, closes) in zip(truth["turns"], pairwise(edges), strict=False):
        mine = [one for one in found if opens <= one["started"] < closes]
        yield turn, mine, [event for event in truth["model"] if opens <= event["t"] < closes]


def handed_back(turn: dict, events: list[dict]) -> float:
    """When the prompt came back. The terminal need not show a background subagent's work after that."""
    if "queued" in turn or all(event["prompt"] == turn["prompt"] for event in events):
        return turn["ended"]
    return min(event["t"] for event in events if event["prompt"] == turn["prompt"] and event.get("last"))


def count_fault(turn: dict, mine: list[dict]) -> str | None:
    # The terminal need not show where one prompt's work gives way to a queued one's.
    return None if 1 <= len(mine) <= (2 if "queued" in turn else 1) else f"{len(mine)} turns"


def label_fault(turn: dict, mine: list[dict]) -> str | None:
    if not begins_with(mine[0]["prompt"], turn["prompt"]):
        return f"prompt {mine[0]['prompt']!r}"
    if mine[-1]["outcome"] != turn["outcome"]:
        return f"{mine[-1]['outcome']}, not {turn['outcome']}"
    return None


def begins_with(found: str | None, prompt: str) -> bool:
    return " ".join((found or "").split()).startswith(" ".join(prompt.split()))


def _timing_fault(turn: dict, mine: list[dict], events: list[dict], late: float) -> str | None:
    if not -EARLY <= (lag := mine[0]["started"] - turn["submitted"]) <= START_BY:
        return f"start off by {lag:+.1f} s"
    if not handed_back(turn, events) - EARLY <= mine[-1]["ended"] <= turn["ended"] + late:
        return f"end off by {mine[-1]['ended'] - turn['ended']:+.1f} s"
    if mine[-1]["closed"] > turn["ended"] + late:
        return f"closed {mine[-1]['closed'] - turn['ended']:.1f} s late"
    return None


def _reopening_fault(turn: dict, mine: list[dict], events: list[dict]) -> str | None:
    if mine[0]["reopened"] and "queued" not in turn and handed_back(turn, events) == turn["ended"]:
        return "closed too soon, then reopened"
    return None


def score_command(recordings: Path, template: str, late: float, boundaries_only: bool) -> bool:
    """Runs a shell command on every recording under a folder, and prints what it got wrong."""
    right = total = 0
    for path in sorted(recordings.rglob("truth.json")):
        truth = json.loads(path.read_text())
        command = template.format(cast=shlex.quote(str(path.with_name("session.cast"))), agent=truth["agent"])
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True)
        found = json.loads(done.stdout) if done.returncode == 0 else []
        for number, fault in enumerate(faults(truth, found, late, boundaries_only), start=1):
            total += 1
            right += fault is None
            if fault:
                print(f"{path.parent.relative_to(recordings)} turn {number}: {fault}")
    print(f"{right} of {total} turns right")
    return 0 < right == total
