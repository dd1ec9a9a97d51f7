"""`turnctl hooks`: installed hooks in the agents' own settings."""

import click

from turnctl.invocation import Invocation, command, dry_run_option, json_option
from turnd.api.setup import AGENTS, HookState
from turnd.text import printable

_agent_argument = click.argument("agent", type=click.Choice(AGENTS))

_AFTER_INSTALLING = {
    "claude": "Claude Code uses them from its next start.",
    "codex": "At its next start Codex will ask you to review them. They run only once you trust them.",
    "gemini": "Gemini CLI uses them from its next start, in folders that you have told it to trust.",
    "opencode": "OpenCode uses them from its next start. With a plugin, it needs the network once to start.",
}


@click.group()
def hooks() -> None:
    """Install turnd's hooks in an agent's settings, or remove them.

    Hooks tell turnd which subagent and tool made each change. Installed hooks also record an agent that is
    started without `turnd run`, in workspaces that have a history.
    """


@hooks.add_command
@command()
@_agent_argument
@dry_run_option
@json_option
def install(invocation: Invocation, agent: str, dry_run: bool, as_json: bool) -> None:
    """Add turnd's hooks to the agent's settings. All else stays as it is."""
    installed = invocation.project.installation.hooks(agent)
    plan, say = installed.plan_install(), invocation.output.say
    path = printable(str(plan.path))
    if not dry_run:
        installed.install(plan)
    if not plan.changes:
        say(f"turnd's hooks are already in {path}")
    elif dry_run:
        say(f"Would add turnd's hooks to {path}")
    else:
        say(f"Added turnd's hooks to {path}")
        say(_AFTER_INSTALLING[agent])
        say("Runs without `turnd run` are recorded in workspaces that you have wrapped or watched.")
    if (now := installed.status()).state is HookState.DISABLED:
        say(printable(f"Warning: {now.problem}. {now.remedy}"))
    if as_json:
        shape = {"agent": agent, "path": str(plan.path), "changed": bool(plan.changes)}
        invocation.output.outcome(shape, dry_run)


@hooks.add_command
@command()
@_agent_argument
@dry_run_option
@json_option
def uninstall(invocation: Invocation, agent: str, dry_run: bool, as_json: bool) -> None:
    """Take turnd's hooks out of the agent's settings."""
    installed = invocation.project.installation.hooks(agent)
    plan = installed.plan_uninstall()
    if not dry_run:
        installed.uninstall(plan)
    done = "Would remove turnd's hooks from" if dry_run else "Removed turnd's hooks from"
    invocation.output.say(f"{done if plan.changes else 'turnd has no hooks in'} {printable(str(plan.path))}")
    if as_json:
        shape = {"agent": agent, "path": str(plan.path), "changed": bool(plan.changes)}
        invocation.output.outcome(shape, dry_run)


@hooks.add_command
@command()
@json_option
def status(invocation: Invocation, as_json: bool) -> None:
    """Say which agents have installed hooks."""
    statuses = invocation.project.installation.hook_statuses()
    if as_json:
        invocation.output.json([{**each._asdict(), "path": str(each.path)} for each in statuses])
        return
    lines = []
    for each in statuses:
        lines.append(f"{each.agent:<9} {each.state:<11} {each.path}")
        if each.problem:
            lines.append(f"{'':<9} {each.problem}. {each.remedy}")
    invocation.output.lines(map(printable, lines))
