"""Evidence from an ordinary day: two vendors at once, denials, background commands and pastes."""

import re

from tests.support.agents import Hooked, Wrapper, owners, turns
from turnd.turns.events import EventKind


def test_an_edit_during_anothers_command_is_ambiguous_unless_its_screen_names_the_file(project):
    claude, codex = Hooked(project), Wrapper(project, "codex")
    claude.prompt("Run the tests")
    codex.start("Round")
    with claude.shell():
        project.write_all({"src/cart.py": "round\n", "coverage.txt": "90\n"})
        project.sync()
        codex.see(EventKind.EDITED, text="src/cart.py")

    assert sorted(owners(project)) == [
        ("coverage.txt", "outside", "ambiguous", None),
        ("src/cart.py", "s1", "timing", 2),
    ]


def test_a_command_that_auto_mode_denies_has_ended_and_written_nothing(project):
    claude = Hooked(project)
    claude.prompt("Clean up")
    call = claude.begin("Bash", {"command": "rm -r build"})
    project.write("during", "mine")
    claude.fire("PermissionDenied", **call)
    project.write("after", "mine")

    assert owners(project) == [("during", "outside", "none", None), ("after", "outside", "none", None)]


def test_a_background_command_owns_the_file_that_it_names_also_after_its_turn(project):
    claude = Hooked(project)
    claude.prompt("Generate")
    claude.finish(claude.begin("Bash", {"command": "gen > out/table.txt", "run_in_background": True}))
    claude.stop()
    project.write_all({"out/table.txt": "1\n", "other.txt": "2\n"})

    assert sorted(owners(project)) == [
        ("other.txt", "outside", "ambiguous", None),
        ("out/table.txt", "s1", "shell", 1),
    ]


def test_a_long_paste_is_stored_without_claude_codes_tags(project):
    Hooked(project).prompt(
        'Mend this:\n\n<pasted_content id="3d6a">\n<b>trace</b>\n</pasted_content id="3d6a">\n'
    )

    assert turns(project) == [("Mend this:\n\n<b>trace</b>", "open")]


def test_the_log_flags_what_two_agents_without_hooks_may_have_written(project):
    codex, aider = Wrapper(project, "codex"), Wrapper(project, "aider")
    codex.start("Round")
    aider.start("Tax")
    project.write("cart.py", "whose?\n")
    codex.end()
    aider.end()
    codex.start("Rest")

    log = project.turnctl("log")

    assert log.stdout.count("? cart.py  c1, by s1 or s2") == 2
    assert re.findall(r"`(turnctl .*?)`", log.stderr) == [
        "turnctl assign c1 --to AUTHOR",
        "turnctl hooks install codex",
    ]
    assert [len(turn["ambiguous"]) for turn in project.json("log")] == [1, 1, 0]
    assert [file["path"] for file in project.json("show", "pending")["files"]] == ["cart.py"]

    project.turnctl("assign", "c1", "--to", "s1")

    assert project.turnctl("log").stderr == ""
    assert [len(turn["files"]) for turn in project.json("log")] == [1, 0, 0]
