"""One scenario against one agent, written down as a recording. This runs inside the lab's isolation."""

import json
import os
import runpy
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.lab.agent import load_agent
from tests.lab.driver import TAP_LOG, Driver, make_repository
from tests.lab.isolation import HOME, REPO, require_isolation
from tests.lab.script import Scenario

SCENARIOS_FILE = Path(__file__).with_name("scenarios.py")

HOOK_LOG = HOME / "hooks.jsonl"
_HOOK_SCRIPT = """#!/bin/sh
printf '{"t": %s, "payload": %s}\\n' "$(date +%s.%N)" "$(cat)" >> ~/hooks.jsonl
"""


@dataclass(frozen=True)
class Take:
    """The arguments of `record`, as they cross into the isolation."""

    agent: str
    scenario: str
    out: str
    scenarios: str = str(SCENARIOS_FILE)
    wrap: str = ""
    hooks: bool = False
    log_hooks: bool = False
    status_protocol: bool = False
    before: str | None = None
    after: str | None = None
    requests: bool = False


def load_scenarios(path: Path | str) -> dict[str, Scenario]:
    return runpy.run_path(str(path))["SCENARIOS"]


def record(take: Take) -> int:
    """Returns the exit status of `take.after`."""
    require_isolation()
    agent = load_agent(take.agent)
    scenario = agent.adapt(load_scenarios(take.scenarios)[take.scenario])
    make_repository(scenario.files)
    driver = Driver(agent, scenario)
    command, variables = agent.launch(driver.model.url, scenario.ask, log_hook() if take.log_hooks else None)
    os.environ.update(variables, **({"LAB_STATUS_PROTOCOL": "1"} if take.status_protocol else {}))
    version = subprocess.run([command[0], "--version"], capture_output=True, text=True).stdout.strip()
    if take.hooks and agent.has_hooks:
        subprocess.run(["turnctl", "hooks", "install", take.agent], cwd=REPO, check=True)
        agent.review_hooks()
    if take.before:
        subprocess.run(take.before, shell=True, cwd=REPO, check=True)
    out = Path(take.out)
    try:
        driver.play([*shlex.split(take.wrap), *command])
    finally:
        _save(driver, out, {"agent": take.agent, "version": version})
        if take.requests:
            (out / "requests.json").write_text(json.dumps(driver.model.requests, indent=1))
    return subprocess.run(take.after, shell=True, cwd=REPO).returncode if take.after else 0


def log_hook() -> Path:
    hook = HOME / "log-hook"
    hook.write_text(_HOOK_SCRIPT)
    hook.chmod(0o755)
    return hook


def _save(driver: Driver, out: Path, header: dict) -> None:
    width, height = driver.scenario.size
    events = sorted(read_lines(TAP_LOG) + driver.resizes, key=lambda event: event[0])
    cast = {"version": 2, "width": width, "height": height, "timestamp": int(driver.started)}
    write_lines(out / "session.cast", [cast, *events], driver.started)
    write_lines(out / "screens.jsonl", driver.screens, driver.started)
    if HOOK_LOG.exists():
        write_lines(out / "hooks.jsonl", read_lines(HOOK_LOG), driver.started)
    truth = header | {
        "files": driver.scenario.files,
        "turns": driver.turns,
        "writes": driver.writes,
        "user_edits": driver.user_edits,
        "model": driver.model.events,
    }
    truth = {"started_unix": driver.started, **since(driver.started, truth)}
    (out / "truth.json").write_text(json.dumps(truth, indent=1, ensure_ascii=False))
    for path in (path for pattern in driver.agent.transcripts for path in HOME.glob(pattern)):
        target = out / "home" / path.relative_to(HOME)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def since(start: float, value):
    """`value`, with each Unix time in it made into seconds from `start`."""
    if isinstance(value, float) and value > 1e9:
        return round(value - start, 3)
    if isinstance(value, dict):
        return {key: since(start, item) for key, item in value.items()}
    return [since(start, item) for item in value] if isinstance(value, list) else value


def write_lines(path: Path, rows: list, start: float) -> None:
    path.write_text("".join(json.dumps(since(start, row), ensure_ascii=False) + "\n" for row in rows))


def read_lines(path: Path) -> list:
    return [json.loads(line) for line in path.read_text().split("\n") if line.strip()]
