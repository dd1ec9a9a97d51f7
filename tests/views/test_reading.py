"""The reading commands, as a user runs them."""

import json
import os

import pytest

from tests.support.ledger import History
from turnctl.output import Output
from turnd.model import GIT, OUTSIDE, Credit, Dialog, Evidence, Outcome, Subagent, Turn, TurnKind
from turnd.store.store import Store


@pytest.fixture
def recorded(project):
    """Three turns and a pull, written straight into the project's store. No daemon runs."""
    history = History({"cart.py": "a\nb\n"}, Store.open_for_writing(project.store_folder, project.root))
    store = history.store
    with store.transaction():
        history.turn({"cart.py": "A\nb\n"}, "Fix the total")
        for number in range(3):
            history.change(f"lib/{number}", "x\n", Credit(GIT, Evidence.REFLOG, note="pull: Fast-forward"))
        history.turn({"NOTES.md": "\x1b[2Jnote\n"}, "Write \x1b[31mnotes", "s2.1", Evidence.SHELL)
        history.change("cart.py", "A\nB\n", Credit(OUTSIDE, Evidence.AMBIGUOUS, candidates=("s1", "s2")))
        dialogs = (Dialog("Run make?", 1, 2, True),)
        store.turns.save(store.turns.get(2)._replace(end=6, dialogs=dialogs, warnings=("Erased 2 lines",)))
        store.sessions.save_subagent(Subagent(2, 1, "key", 2, "Document it", "Explore"))
        store.turns.save(Turn(0, 1, TurnKind.DETECTED, "Go on", Outcome.OPEN, history.clock - 2, 6))
    store.close()
    return project


def test_an_empty_history_says_how_to_begin(project):
    result = project.turnctl("log", "--json")
    assert result.stdout == "[]\n"
    assert "turnd run -- claude" in result.stderr


def test_log_lists_turns_and_pulls_without_a_daemon(recorded):
    lines = [
        line.replace("Jan 15 08:00", "-").replace("Jan 15  2027", "-")
        for line in recorded.turnctl("log").stdout.splitlines()
    ]
    assert lines == [
        "3  -  s1 claude  Go on  [open]",
        "2  -  s2 claude  Write \\x1b[31mnotes  [pending]",
        "     ! Erased 2 lines",
        "     A NOTES.md  +1 -0",
        "     ? cart.py  c6, by s1 or s2",
        "   -  git        pull: Fast-forward (3 files)",
        "1  -  s1 claude  Fix the total  [pending]",
        "     M cart.py  +1 -1",
    ]
    first = recorded.json("log")[0]
    assert {key: first[key] for key in ("number", "session", "agent", "prompt", "outcome", "files")} == {
        "number": 1, "session": "s1", "agent": "claude", "prompt": "Fix the total", "outcome": "completed",
        "files": [{"path": "cart.py", "status": "modified", "added": 1, "removed": 1}],
    }  # fmt: skip
    assert recorded.home.daemon_pid() is None


def test_log_filters(recorded):
    for words, numbers in (
        (["-n", "2"], [2, 3]),
        (["--session", "s1", "--agent", "Claude"], [1, 3]),
        (["--grep", "TOTAL", "-n", "1"], [1]),
        (["--since", "2027-01-15 08:00:04", "--until", "2027-01-15"], [2, 3]),
        (["--", "NOTES.md"], [2]),
    ):
        assert [turn["number"] for turn in recorded.json("log", *words)] == numbers


def test_show_tells_all_that_is_known_of_the_latest_turn(recorded):
    result = recorded.turnctl("show")
    assert result.stdout.splitlines() == [
        "Turn 2  s2 claude  Fri 2027-01-15 08:00:05, 2s  completed",
        "> Write \\x1b[31mnotes",
        "! Erased 2 lines",
        "State     pending",
        "Dialog    approved: Run make?",
        "Subagent  s2.1  Document it (Explore subagent)",
        "Overlaps  turn 3, s1 claude: Go on",
        "Meanwhile outside changed cart.py (ambiguous: s1 or s2)",
        "",
        "A NOTES.md  +1 -0  s2.1 (inferred from a shell command)",
        "@@ -0,0 +1 @@ hunk 1",
        "+\\x1b[2Jnote",
    ]
    assert "1 ambiguous change may be part of turn 2: c6 cart.py" in result.stderr


def test_show_as_a_patch_as_json_and_in_colour(recorded):
    assert recorded.turnctl("show", 1, "--patch").stdout.endswith("@@ -1,2 +1,2 @@\n-a\n+A\n b\n")
    [hunk] = recorded.json("show", "s1")["files"][0]["hunks"]
    assert [(line["sign"], line.get("turn")) for line in hunk["lines"]] == [("-", 1), ("+", 1), (" ", None)]
    assert "\x1b[32m+1\x1b[0m" in recorded.turnctl("show", "1..2", "--stat", "--color=always").stdout


def test_blame_and_changes_see_the_disk_as_it_is(project):
    project.turn({"README.md": "# Shop\nOpen\n"}, "Say so")
    project.write("README.md", "# Shop\nOpen\ndaily\n")
    assert [
        (row["line"], row["text"], row["author"], row["turn"]) for row in project.json("blame", "README.md")
    ] == [
        (1, "# Shop", None, None),
        (2, "Open", "s1", 1),
        (3, "daily", "outside", None),
    ]
    assert "1 s1 manual Say so 2 │ Open" in project.turnctl("blame", "README.md").stdout
    assert "  M README.md  +1 -0  shared with outside" in project.turnctl("changes").stdout.splitlines()
    assert [group["author"] for group in project.json("changes")] == ["s1", "outside"]


def test_blame_falls_back_to_the_store_when_the_daemon_cannot_record(recorded):
    recorded.home.configure("not toml")
    result = recorded.turnctl("blame", "cart.py")
    assert "as last recorded" in result.stderr
    assert "Fix the total" in result.stdout


def test_a_turns_change_is_marked_if_it_was_made_while_turnd_was_down(project):
    with project.open_turn():
        project.home.kill_daemon()
        project.write("a", "unseen\n")
    for words in (["show"], ["show", "--json"], ["file", "a"]):
        assert "while turnd was not running" in project.turnctl(*words).stdout


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("turnctl log >&-", 0, ""),
        ("turnctl log >/dev/full", 1, "Error: Cannot write the output: No space left on device"),
        ("mkdir x; cd x; rmdir ../x; turnctl log", 1, "Error: The current folder no longer exists"),
        ("mkdir x; cd x; rmdir ../x; turnctl status --short", 0, ""),
        ("turnctl log -C x", 2, "Error: There is no folder"),
        ("turnctl discard -y -- ''", 2, "Error: The path is empty"),
        ("turnctl blame ''", 2, "Error: The path is empty"),
    ],
)
def test_a_missing_stream_folder_or_path_gets_one_message_at_most(recorded, line, status, said):
    if "/dev/full" in line and not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full here")
    result = recorded.run("sh", "-c", line)
    messages = [
        text[: len(said) or None] for text in result.stderr.splitlines() if not text.startswith("Hint")
    ]
    assert (result.status, result.stdout, messages) == (status, "", [said] if said else [])


@pytest.mark.parametrize("is_terminal", [False, True])
@pytest.mark.parametrize("files", [[], [{"lines": ["a\n", "\udcff"], "none": {}}, [], 2]])
def test_json_with_an_iterator_reads_like_json_with_a_list(capsys, is_terminal, files):
    output, shape = Output({}), {"turns": [{"number": 1}], "files": files, "last": None}
    output.is_terminal = is_terminal

    output.json(shape | {"files": iter(files)})

    assert capsys.readouterr().out == json.dumps(shape, indent=2 if is_terminal else None) + "\n"
