"""`turnctl doctor`."""

import click

from turnctl.invocation import Invocation, command, json_option
from turnd.text import counted, printable

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@command()
@json_option
def doctor(invocation: Invocation, as_json: bool) -> int:
    """Look for what keeps turnd from working, and say how to mend it.

    It changes nothing, and exits with 1 if it finds a problem. `turnctl check` verifies the history itself.
    """
    output, findings = invocation.output, invocation.project.installation.diagnose()
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        output.json({"ok": not problems, "findings": [{"topic": f.topic, **f._asdict()} for f in findings]})
        return int(bool(problems))
    for level, message, remedy, topic in findings:
        mark = click.style(f"{level:<7}", fg=_COLOURS[level]) if output.color else f"{level:<7}"
        output.lines([f"{mark}  {topic:<13}  {printable(message)}"])
        output.lines([f"{'':<24}{printable(remedy)}"] if remedy else [])
    output.say(f"Found {counted(problems, 'problem')}." if problems else "Found no problems.")
    return int(bool(problems))
