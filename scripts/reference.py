"""Writes docs/commands.md from the commands themselves: `python -m scripts.reference`."""

from pathlib import Path

import click

from turnctl.cli import turnctl
from turnctl.invocation import shared_options
from turnd.cli import turnd

PAGE = Path(__file__).parents[1] / "docs/commands.md"
INTRODUCTION = """\
# Commands

This page lists every command and option. A command's `--help` explains its options, and gives examples.

- **SEL** is a [selection](review.md#selections) of work, such as `7`, `3..7`, `s2`, `pending` or `main..`.
  Paths after `--` narrow it, and are never patterns.
- Every `turnctl` command takes `-C DIR`, `--color auto|always|never` and `--no-pager`.
- Data goes to stdout, the rest to stderr. In JSON, a byte of a path that is not UTF-8 is written `\\udcXX`.
- Exit status: 0 done, 1 failed, 2 usage, 3 conflict with nothing written.
  `turnd run` exits as its command did.
"""
SHARED = {option.name for option in shared_options()} | {"help"}


def rows(group, context):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, name)
        if isinstance(command, click.Group):
            yield from rows(command, inner)
            continue
        words = [
            inner.command_path,
            *(w for w in command.collect_usage_pieces(inner) if w not in ("", "[OPTIONS]")),
        ]
        options = [
            option
            for option in command.params
            if isinstance(option, click.Option) and option.name not in SHARED
        ]
        flags = [record[0] for option in options if (record := option.get_help_record(inner))]
        cells = [
            f"`{' '.join(words)}`",
            command.get_short_help_str(200),
            " ".join(f"`{flag}`" for flag in flags),
        ]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page():
    lines = [INTRODUCTION]
    for name, group in (("turnd", turnd), ("turnctl", turnctl)):
        lines += [f"## {name}\n", "| Command | Does | Options |", "|---|---|---|"]
        lines += [*rows(group, click.Context(group, info_name=name)), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
