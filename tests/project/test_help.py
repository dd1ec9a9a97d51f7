"""What a newcomer meets at the command line."""

import shlex

import click
import pytest

from turnctl.cli import turnctl
from turnd.cli import turnd


def commands(group, *words):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, *words, name)
        else:
            yield pytest.param([*words, name], command, id=" ".join([*words, name]))


@pytest.mark.parametrize(("words", "command"), [*commands(turnctl, "turnctl"), *commands(turnd, "turnd")])
def test_each_command_has_examples_that_it_accepts(words, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.cast").touch()
    examples = command.get_help(click.Context(command)).partition("  Example")[2].splitlines()[1:]
    assert examples
    for example in (shlex.split(line, comments=True) for line in examples):
        assert example[: len(words)] == words
        command.make_context(words[-1], example[len(words) :]).close()


def test_the_help_leads_with_everyday_commands_and_names_all(home):
    everyday, _, rest = home.run("turnctl", "--help").stdout.partition("More commands")
    described = [line.split()[0] for line in everyday.split("Everyday commands:\n")[1].splitlines() if line]
    assert {"log", "show", "blame", "undo", "commit"} <= set(described)
    assert "purge" not in everyday
    assert all(name in everyday + rest for name in turnctl.list_commands(None))


def test_a_mistyped_selection_is_answered_with_the_right_one(project):
    project.turn({"cart.py": "one\n"})
    meanings = {
        "pendng": "pending", "#1": "1", "turn1": "1", "1-2": "1..2", "S1": "s1", "last": "@",
        "mine": "outside", "manual": "s1", "cart.py": "@ -- cart.py",
    }  # fmt: skip
    for typed, meant in meanings.items():
        result = project.turnctl("show", typed, check=False)
        assert (result.status, result.stderr.splitlines()[-1]) == (2, f"Hint: Did you mean `{meant}`?")
    assert "SEL is one of" in project.turnctl("show", "qqq", check=False).stderr


@pytest.mark.parametrize("flag", ["--with-later-work", "--with-dependents"])
def test_both_spellings_take_later_work_out_too(project, flag):
    project.turn({"f": "one\n"})
    project.turn({"f": "two\n"})
    project.turnctl("undo", 1, flag)
    assert not (project.root / "f").exists()
