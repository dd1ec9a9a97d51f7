import pytest

from tests.support.agents import Wrapper, owners, turns


def test_start_and_end_say_what_they_did(project):
    assert (
        project.turnctl("start", "-m", "Tidy").stderr == "Started turn 1 in s1. End it with `turnctl end`.\n"
    )
    project.write_all({"a": "", "b": "text"})
    again = project.turnctl("start", check=False)
    assert (again.status, again.stderr.splitlines()[0]) == (1, "Error: Turn 1 is still open")
    assert project.turnctl("end").stderr == "Ended turn 1, which changed 2 files.\n"

    again = project.turnctl("end", check=False)
    assert (again.status, again.stderr) == (
        1,
        "Error: No turn is open\nHint: Start one with `turnctl start`.\n",
    )
    assert turns(project) == [("Tidy", "completed")]


def test_a_cancelled_turn_leaves_its_files_and_its_number_is_not_used_again(project):
    project.turnctl("start")
    project.write("a", "kept")
    project.turnctl("cancel")

    assert (project.read("a"), owners(project)) == ("kept", [("a", "outside", "none", None)])
    assert project.turn({}) == 2
    assert "cancelled, merged or forgotten" in project.turnctl("show", 1, check=False).stderr


def test_merge_joins_one_sessions_turns_and_leaves_others_between_them(project):
    project.turn({"a": "1"}, "First")
    wrapper = Wrapper(project)
    wrapper.start("Another's")
    wrapper.close()
    project.turn({"b": "1"}, "Third")

    assert "not of one session" in project.turnctl("merge", "1..2", check=False).stderr
    assert project.turnctl("merge", "3", check=False).status == 2
    project.turnctl("merge", "1..3", "--dry-run")
    assert len(turns(project)) == 3
    project.turnctl("merge", "1..3")

    assert turns(project) == [("First\n\nThird", "completed"), ("Another's", "exited")]
    assert [entry[3] for entry in owners(project)] == [1, 1]


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_a_manual_turn_overrides_detection_in_a_wrapped_session(project, mode):
    wrapper = Wrapper(project)
    project.turnctl("mode", mode)
    project.turnctl("start", "-m", "Both prompts")
    for name in "ab":
        wrapper.start(name)
        project.write(name, "")
        wrapper.end()
    project.turnctl("end")
    wrapper.start("Next")
    wrapper.end()

    assert owners(project) == [("a", "s1", "timing", 1), ("b", "s1", "timing", 1)]
    assert [prompt for prompt, _ in turns(project)] == ["Both prompts", *["Next"] * (mode == "auto")]


def test_with_several_live_sessions_one_must_be_named_or_be_the_one_around_us(project):
    one, _other = Wrapper(project), Wrapper(project, name="tests")

    refused = project.turnctl("start", check=False)
    assert (refused.status, "--session" in refused.stderr) == (2, True)
    assert "in s2" in project.turnctl("start", "--session", "tests").stderr
    assert "in s1" in project.turnctl("start", env={"TURND_SESSION": one.key}).stderr
    assert "in s3" in project.turnctl("start", "--session", "manual").stderr
    assert "turn 1" in project.turnctl("end", "--session", "s2").stderr
