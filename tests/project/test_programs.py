"""What both programs do with words that they do not know."""

import json

import pytest


@pytest.mark.parametrize(
    ("program", "typed", "meant"), [("turnctl", "shwo", "show"), ("turnd", "rnu", "run")]
)
def test_an_unknown_command_is_a_usage_error_with_a_guess(home, program, typed, meant):
    result = home.run(program, typed)

    assert result.status == 2
    assert f"There is no command `{typed}`. Did you mean `{meant}`?" in result.stderr


def test_the_folder_option_works_before_and_after_the_command(home, project):
    project.turn({"a": ""}, "Found")

    for words in (["-C", "shop", "log"], ["log", "-C", "shop"]):
        assert "Found" in home.run("turnctl", *words).stdout


def test_a_reader_that_leaves_early_is_no_error(project):
    project.turn({"a": "line\n" * 100_000})

    result = project.run("bash", "-o", "pipefail", "-c", "turnctl show | head -n 1")

    assert (result.status, result.stderr) == (0, "")


def test_status_tells_of_the_daemon_even_where_no_workspace_can_be(home, project):
    project.sync()

    assert json.loads(home.run("turnctl", "status", "--json").stdout)["daemon"] == {"pid": home.daemon_pid()}
    assert home.run("turnctl", "status", "--short") == (0, b"", "")
