"""Plays a case of everyday/, and compares turnd's history with what the case expects."""

import json
import os
import shutil
import subprocess
import threading
import time
import traceback
from pathlib import Path

from tests.lab.driver import TMUX_SETTINGS, make_repository, watch_files
from tests.lab.everyday import CASES
from tests.lab.isolation import HOME, REPO, require_isolation
from tests.lab.live import VERDICT
from tests.lab.recording import HOOK_LOG, Take, log_hook, read_lines, since, write_lines
from tests.lab.scenarios import SHOP
from tests.lab.user import Notes, User
from turnd.locations import Locations

_ELSEWHERE = ("../", ".claude/worktrees/")  # Work in other folders may be listed, expected or not.
_LATE_SECONDS = 3


def play_case(take: Take) -> int:
    """Runs inside the isolation. Leaves a verdict, a recording and turnd's state in `take.out`."""
    require_isolation()
    out, started, writes = Path(take.out), time.time(), []
    make_repository(SHOP)
    (HOME / ".tmux.conf").write_text(TMUX_SETTINGS)
    (out / "screens.txt").write_text("")
    threading.Thread(target=watch_files, args=(writes,), daemon=True).start()
    notes = Notes(out, log_hook() if take.log_hooks else None)
    user = User(take.agent, notes, take.hooks, take.wrap)
    try:
        CASES[take.scenario].play(user)
    except Exception:
        traceback.print_exc()
        notes.faults.append("the agent did not do as scripted; lab.log has the reason")
    _save(take, notes, started, writes)
    user.show("turnctl log; turnctl sessions; turnctl changes")
    listed = subprocess.run(["turnctl", "log", "--json"], cwd=REPO, stdout=subprocess.PIPE).stdout or b"[]"
    (out / "log.json").write_bytes(listed)
    if (data := Locations.from_environment(os.environ).data).exists():
        shutil.copytree(data, out / "turnd", ignore=shutil.ignore_patterns("run"), dirs_exist_ok=True)
    faults = notes.faults + day_faults(notes.turns, json.loads(listed))
    (out / VERDICT).write_text(json.dumps({"summary": f"{len(notes.turns)} turns", "problems": faults}))
    return bool(faults)


def day_faults(expected: list[dict], log: list[dict]) -> list[str]:
    """`log` is what `turnctl log --json` prints."""
    left = sorted(log, key=lambda turn: turn["number"])
    faults = [] if len(left) == len(expected) else [f"{len(left)} turns, not {len(expected)}"]
    for wanted in expected:
        turn = next((turn for turn in left if _same_words(turn["prompt"], wanted["prompt"])), None)
        if turn is None:
            faults.append(f"no turn has the prompt {wanted['prompt']!r:.80}")
            continue
        left.remove(turn)
        paths = [file["path"] for file in turn["files"]]
        files = sorted(path for path in paths if path in wanted["files"] or not path.startswith(_ELSEWHERE))
        found = turn | {"files": files, "dialogs": len(turn["dialogs"])}
        for field in sorted(wanted.keys() - {"ended", "prompt"}):
            if found[field] != wanted[field]:
                faults.append(f"turn {turn['number']}: {field} is {found[field]}, not {wanted[field]}")
        if wanted["ended"] and abs(late := (turn["ended"] or time.time()) - wanted["ended"]) > _LATE_SECONDS:
            faults.append(f"turn {turn['number']}: its end is off by {late:+.1f} s")
    return faults


def _same_words(found: str | None, wanted: str) -> bool:
    """Agents put blanks of their own round a paste."""
    return "".join((found or "").split()) == "".join(wanted.split())


def _save(take: Take, notes: Notes, started: float, writes: list[dict]) -> None:
    out, (width, height) = Path(take.out), notes.size
    for number, tap in enumerate(filter(Path.exists, notes.taps), start=1):
        header = {"version": 2, "width": width, "height": height, "timestamp": int(started)}
        name = "session.cast" if number == 1 else f"session-{number}.cast"
        write_lines(out / name, [header, *read_lines(tap)], started)
    if HOOK_LOG.exists():
        write_lines(out / "hooks.jsonl", read_lines(HOOK_LOG), started)
    truth = {"agent": take.agent, "files": SHOP, "turns": notes.turns, "writes": writes}
    (out / "day.json").write_text(json.dumps(since(started, truth), indent=1, ensure_ascii=False))
