"""Checks what turnd recorded of a real agent against the truth: turns, prompts, outcomes and files."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.lab.agent import load_agent
from tests.lab.isolation import REPO
from tests.lab.recording import Take, record
from tests.lab.score import begins_with, count_fault, handed_back, label_fault, matched
from turnd.locations import Locations
from turnd.store.store import Store

VERDICT = "verdict.json"
Contents = dict[str, str | None]  # None is a deleted file.


def play_and_check(take: Take) -> int:
    """Runs inside the isolation. Leaves a verdict for each true turn, and turnd's state, in `take.out`."""
    out, locations = Path(take.out), Locations.from_environment(os.environ)
    try:
        status = record(take)
    finally:
        if locations.data.exists():
            shutil.copytree(
                locations.data, out / "turnd", ignore=shutil.ignore_patterns("run"), dirs_exist_ok=True
            )
    log = subprocess.run(["turnctl", "log", "--json"], cwd=REPO, stdout=subprocess.PIPE, check=True).stdout
    (out / "log.json").write_bytes(log)
    turns = json.loads(log)
    store = Store.open_for_reading(locations.store(REPO))
    contents = {turn["number"]: stored_contents(store, turn["number"]) for turn in turns}
    hooked = any(session.hooked for session in store.sessions.select())
    store.close()
    verdicts = live_faults(json.loads((out / "truth.json").read_text()), turns, contents, hooked)
    if take.hooks and load_agent(take.agent).has_hooks and not hooked:
        verdicts = [verdict or "no hook reached the daemon" for verdict in verdicts]
    problems = [f"turn {number}: {fault}" for number, fault in enumerate(verdicts, start=1) if fault]
    summary = f"{len(verdicts)} turns, {'with' if hooked else 'without'} hooks"
    (out / VERDICT).write_text(json.dumps({"summary": summary, "problems": problems}))
    return status


def stored_contents(store: Store, turn: int) -> Contents:
    """What a turn left in each file that it changed."""
    changes = [change for change in store.ledger.of_turn(turn) if not change.crosses_file_set]
    before = {change.path: change.before.digest for change in reversed(changes)}
    after = {change.path: change.after.digest for change in changes}
    return {
        path: digest and store.blobs.read(digest).decode(errors="replace")
        for path, digest in after.items()
        if digest != before[path]
    }


def live_faults(
    truth: dict, log: list[dict], contents: dict[int, Contents], hooked: bool
) -> list[str | None]:
    """What is wrong with each true turn, or None. `log` is what `turnctl log --json` prints."""
    found = [turn | {"started": turn["started"] - truth["started_unix"]} for turn in log]
    verdicts = []
    for turn, mine, events in matched(truth, found):
        unknowable = set() if hooked else _written_in_the_background(truth, turn, events)
        verdicts.append(
            count_fault(turn, mine)
            or label_fault(turn, mine)
            or _queue_fault(turn, mine)
            or _files_fault(turn, mine, contents, unknowable)
        )
    return verdicts


def _written_in_the_background(truth: dict, turn: dict, events: list[dict]) -> set[str]:
    """Files that subagents wrote after the prompt came back, which only hooks can credit."""
    if (start := handed_back(turn, events)) == turn["ended"]:
        return set()
    return {write["path"] for write in truth["writes"] if start < write["t"] <= turn["ended"]}


def _queue_fault(turn: dict, mine: list[dict]) -> str | None:
    if len(mine) == 2 and not begins_with(mine[1]["prompt"], turn["queued"]["prompt"]):
        return f"queued prompt {mine[1]['prompt']!r}"
    return None


def _files_fault(turn: dict, mine: list[dict], contents: dict[int, Contents], skip: set[str]) -> str | None:
    expected = turn["changes"].keys() - skip
    listed = {file["path"] for one in mine for file in one["files"]} - skip
    if listed != expected:
        return f"files {sorted(listed)}, not {sorted(expected)}"
    stored = {path: text for one in mine for path, text in contents[one["number"]].items()}
    wrong = [path for path in sorted(expected) if path not in stored or stored[path] != turn["changes"][path]]
    return f"wrong content stored for {', '.join(wrong)}" if wrong else None
