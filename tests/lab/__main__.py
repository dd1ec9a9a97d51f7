"""The lab's command line. docs/contributing.md describes it."""

import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tests.lab.agent import NAMES, load_agent
from tests.lab.everyday import CASES
from tests.lab.isolation import LabUnavailable, check_requirements, install_agents, run_isolated
from tests.lab.live import VERDICT
from tests.lab.recording import SCENARIOS_FILE, Take, load_scenarios
from tests.lab.score import score_command

FOLDER = click.Path(file_okay=False, resolve_path=True)
scenarios_option = click.option(
    "--scenarios",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    default=str(SCENARIOS_FILE),
    help="A Python file that defines SCENARIOS in the words of script.py.",
)
hooks_option = click.option("--hooks", is_flag=True, help="Run `turnctl hooks install AGENT` first.")


@click.group()
def lab():
    """Run real coding agents against a scripted model, in isolation."""


@lab.command()
def install():
    """Install the agents into $LAB_AGENTS."""
    install_agents()


@lab.command()
@click.argument("agent", type=click.Choice(NAMES))
@click.argument("scenario")
@click.option("--out", type=FOLDER, required=True, help="The folder for the recording.")
@scenarios_option
@click.option("--wrap", default="", help="Words to put before the agent's command: 'turnd run --'.")
@hooks_option
@click.option("--log-hooks", is_flag=True, help="Log what the agent's hooks are given.")
@click.option("--status-protocol", is_flag=True, help="Answer the agent's OSC 7501 probe.")
@click.option("--before", help="A shell command to run in the repository before the agent.")
@click.option("--after", help="A shell command to run in the repository after the agent.")
@click.option("--requests", is_flag=True, help="Keep the agent's requests to the model.")
def record(**options):
    """Play one scenario, and write down what happened."""
    take = Take(**options)
    known = load_scenarios(take.scenarios)
    if take.scenario not in known:
        raise click.UsageError(f"There is no scenario {take.scenario}. Choose from {', '.join(known)}.")
    if not load_agent(take.agent).can_play(known[take.scenario]):
        raise click.UsageError(f"{take.agent} lacks the subagents that {take.scenario} needs.")
    sys.exit(play("record", take).returncode)


@lab.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
def execute(command):
    """Run any command in the lab's isolation."""
    sys.exit(run_isolated(command).returncode)


@lab.command()
@click.argument("recordings", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("command", default="turnd replay {cast} --agent {agent} --json")
@click.option("--late", default=1.5, show_default=True, help="Seconds by which an end may lag.")
@click.option("--boundaries-only", is_flag=True, help="Ignore prompts and outcomes.")
def score(recordings, command, late, boundaries_only):
    """Score a turn detector on a folder of recordings."""
    sys.exit(0 if score_command(recordings, command, late, boundaries_only) else 1)


@lab.command()
@click.argument("names", nargs=-1, metavar="[AGENT|SCENARIO|CASE|day]...")
@click.option("-j", "--jobs", type=click.IntRange(1), default=1, help="How many to run at once.")
@hooks_option
@click.option("--no-hooks", is_flag=True, help="Use `turnd run --no-hooks`: the terminal alone.")
@scenarios_option
@click.option("--out", type=FOLDER, help="Keep every run here. By default only failures are kept.")
@click.option("--log-hooks", is_flag=True, help="Log what the agent's hooks are given.")
def live(names, jobs, hooks, no_hooks, scenarios, out, log_hooks):
    """Run every agent, scenario and everyday case under `turnd run`, and check the history.

    `day` stands for all the everyday cases.
    """
    known = load_scenarios(scenarios)
    choices = [*NAMES, *known, *CASES, "day"]
    if unknown := set(names) - set(choices):
        raise click.UsageError(f"There is no {min(unknown)}. Choose from {', '.join(choices)}.")
    day = [name for name, case in CASES.items() if case.by_default and (case.without_hooks or not no_hooks)]
    named = [name for name in [*known, *CASES] if name in names or (name in day and "day" in names)]
    check_requirements()
    folder = Path(out or tempfile.mkdtemp(prefix="turnd-live-"))
    wrap = "turnd run --no-hooks --" if no_hooks else "turnd run --"
    takes = [
        Take(agent, scenario, str(folder / f"{agent}-{scenario}"), scenarios, wrap, hooks, log_hooks)
        for agent in [name for name in NAMES if name in names] or NAMES
        for scenario in named or [*known, *day]
        if (
            load_agent(agent).can_play(known[scenario])
            if scenario in known
            else agent in CASES[scenario].agents
        )
    ]
    with ThreadPoolExecutor(jobs) as pool:
        passed = list(
            pool.map(lambda take: check("live" if take.scenario in known else "day", take, bool(out)), takes)
        )
    print(f"{sum(passed)} of {len(takes)} runs right")
    if all(passed) and not out:
        folder.rmdir()
    sys.exit(0 if takes and all(passed) else 1)


def check(action: str, take: Take, keep: bool) -> bool:
    out = Path(take.out)
    (out / VERDICT).unlink(missing_ok=True)
    done = play(action, take, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    (out / "lab.log").write_bytes(done.stdout)
    if (out / VERDICT).exists():
        verdict = json.loads((out / VERDICT).read_text())
        problems, summary = verdict["problems"], verdict["summary"]
    else:
        problems, summary = ["lab.log has the reason"], "the run did not finish"
    lines = [f"{'FAIL' if problems else 'ok':4}  {take.agent:8}  {take.scenario:18}  {summary}"]
    print("\n      ".join([*lines, *problems, f"see {out}"] if problems else lines), flush=True)
    if not (problems or keep):
        shutil.rmtree(out)
    return not problems


def play(action: str, take: Take, **options) -> subprocess.CompletedProcess:
    Path(take.out).mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "tests.lab.inside", action, json.dumps(dataclasses.asdict(take))]
    return run_isolated(command, reads=[Path(take.scenarios).parent], writes=[Path(take.out)], **options)


if __name__ == "__main__":
    try:
        lab(prog_name="python -m tests.lab")
    except LabUnavailable as error:
        sys.exit(str(error))
