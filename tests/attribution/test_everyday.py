"""Evidence from an ordinary day: two vendors at once, denials, background commands and pastes."""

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
