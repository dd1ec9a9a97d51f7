import difflib
import os
import random

import pytest

from tests.support.transcripts import Script, install_recorded
from turnd.agents.transcripts import records
from turnd.agents.transcripts.history import TranscriptHistory
from turnd.agents.transcripts.shell import looks_like_a_write
from turnd.audit.overwritten import findings


@pytest.fixture
def config(tmp_path):
    return tmp_path / "claude"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my shop"


@pytest.fixture
def script(config, root):
    script = Script(config, root)
    script.prompt("first")
    return script


@pytest.fixture
def read(config, root):
    def read(recorded=None):
        if recorded:
            install_recorded(recorded, config, root)
        found = records.find_transcripts(config, root)
        return TranscriptHistory(root, [path for paths in found.values() for path in paths])

    return read


def edits(history):
    return [
        (c.credit.turn, c.credit.author, c.path, c.added, c.removed)
        for c in history.store.ledger.select("author IS NOT NULL")
    ]


def fates(history):
    found = findings(history.store, history.store.ledger.select())
    return [(f.path, f.change.credit.turn, f.kind, f.by.credit.turn) for f in found]


def turns(history):
    return [(turn.prompt, turn.outcome) for turn in history.store.turns.select()]


def test_approved_edits_are_decided_and_a_denied_command_is_absent(read):
    history = read("approvals")
    assert [c.credit.approval for c in history.store.ledger.select("turn")] == ["decided", "decided"]
    assert [(w.turn, w.approval) for w in history.shell_writes] == [(1, "decided")]
    assert [outcome for _, outcome in turns(history)] == ["completed", "denied", "completed"]


def test_subagents_work_in_the_turn_that_asked_for_them(read):
    history = read("parallel")
    assert edits(history) == [(1, "s1.1", "src/cart.py", 1, 0), (1, "s1.2", "src/cart.py", 1, 1)]
    assert [s.task for s in history.store.sessions.subagents(1)] == ["Add discount codes", "Count quantities"]
    assert len(turns(history)) == 1


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("background", ["completed"]),
        ("interrupt", ["interrupted", "error", "completed"]),
        ("queued", ["completed", "completed"]),
    ],
)
def test_the_turns_of_recorded_sessions(read, name, outcomes):
    assert [outcome for _, outcome in turns(read(name))] == outcomes


def test_large_files_failed_edits_and_a_commands_effect(read):
    history = read("large")
    assert fates(history) == [
        ("big.py", 1, "reverted", 2),
        ("big.py", 1, "reverted", 3),
        ("a.py", 2, "reverted", None),
        ("a.py", 2, "overwritten", 3),
    ]
    (gap,) = history.store.ledger.select("author = 'outside'")
    assert gap.credit.note == "perhaps by turn 2: sed -i /fix/d a.py"


def hunks_between(old, new):
    return [
        {
            "oldStart": group[0][1] + 1,
            "newStart": group[0][3] + 1,
            "lines": [
                sign + line
                for tag, a, b, c, d in group
                for sign, lines in (
                    [(" ", old[a:b])] if tag == "equal" else [("-", old[a:b]), ("+", new[c:d])]
                )
                for line in lines
            ],
        }
        for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_patches_alone_give_exact_counts_and_invent_no_loss(script, read, seed):
    chance, lines, expected = random.Random(seed), [f"old {n}" for n in range(150)], []
    for step in range(25):
        if seed % 2 and chance.random() < 0.3:
            lines[:0] = [f"theirs {step} {n}" for n in range(chance.randint(1, 30))]
        at = chance.choice([index for index, line in enumerate(lines) if line.startswith("old")])
        added = [f"new {step} {n}" for n in range(chance.randint(0, 3))]
        changed = [*lines[:at], *added, *lines[at + 1 :]]
        script.edit("big", None, lines[at], "\n".join(added), hunks_between(lines, changed))
        lines = changed
        expected.append((1, "s1", "big", len(added), 1))
    script.edit("big", "\n".join([*lines, "end\n"]), "end", "the end")
    expected.append((1, "s1", "big", 1, 1))
    history = read()
    assert [edit for edit in edits(history) if edit[1] == "s1"] == expected
    assert fates(history) == []
    assert seed % 2 or len(edits(history)) == len(expected)


def test_a_change_between_two_patches_is_an_outside_one(script, read):
    lines = [f"line {n}" for n in range(60)]
    script.edit("big", None, "line 30", "x", hunks_between(lines, [*lines[:31], "fix()", *lines[31:]]))
    script.edit("big", None, "line 31", "y", hunks_between(lines, [*lines[:31], "y", *lines[32:]]))
    assert fates(read()) == [("big", 1, "reverted", None)]


@pytest.mark.parametrize(
    ("mode", "approval"),
    [
        ("default", "decided"),
        ("acceptEdits", "auto"),
        ("bypassPermissions", "auto"),
        (None, "unknown"),
        ("new", "unknown"),
    ],
)
def test_without_a_recorded_decision_the_mode_gives_the_route(config, root, read, mode, approval):
    script = Script(config, root, mode=mode)
    script.prompt("go")
    script.edit("a", "x\n", "x", "y")
    assert read().store.ledger.of_turn(1)[0].credit.approval == approval


def test_a_resumed_session_counts_repeated_records_once(config, root, script, read):
    script.edit("a", "x\n", "x", "y")
    os.utime(script.path, (1, 1))
    resumed = Script(config, root, "two")
    resumed.append(script.path.read_bytes().replace(b'"one"', b'"two"'))
    resumed.prompt("second")
    resumed.edit("a", "y\n", "y", "z")
    history = read()
    assert edits(history) == [(1, "s1", "a", 1, 1), (2, "s2", "a", 1, 1)]
    assert fates(history) == [("a", 1, "overwritten", 2)]


def test_sessions_in_subfolders_belong_and_those_in_namesakes_do_not(config, root, read):
    for name, cwd in (("inner", root / "src"), ("other", root.with_name("my shop-src"))):
        script = Script(config, cwd, name)
        script.prompt(name)
        script.edit("a", "x\n", "x", "y")
        script.edit("/etc/elsewhere", "x\n", "x", "y")
    history = read()
    assert edits(history) == [(1, "s1", "src/a", 1, 1)]
    assert "Not counted: 1 edit outside this workspace." in history.unseen([1])


def test_damage_and_strange_records_lose_nothing_else(script, read, monkeypatch):
    monkeypatch.setattr(records, "LONGEST_RECORD", 50_000)
    script.append(b'[1]\n{"type": 3}\n\xff\xfe\n' + b"[" * 40_000 + b"\n" + b"x" * 120_000 + b"\n\n")
    script.append(b'{"type":"user","message":7,"isMeta":true,"timestamp":"soon"}\n{"type":"novel"}\n')
    script.call("Edit", {"file_path": 5}, [])
    script.call("Edit", {"file_path": "a", "old_string": "x", "new_string": "no"}, error="rejected")
    script.edit("\ud800", "x\n", "x", "y")
    script.edit("a", "x\ud800\n", "x", "y", [{"oldStart": "1", "lines": 2}])
    script.append(b'{"type": "user", "mess')
    history = read()
    assert edits(history) == [(1, "s1", "a", 1, 1)]
    unseen = " ".join(history.unseen([1]))
    assert "3 records cut off or damaged" in unseen
    assert "1 record over" in unseen


def test_edits_with_no_result_recorded_go_by_their_arguments(root, script, read):
    inside = {"isSidechain": True, "agentId": "x"}
    for old, new in (("slow()", "fast()"), ("fast()", "slow()")):
        script.call("Edit", {"file_path": str(root / "a"), "old_string": old, "new_string": new}, **inside)
    history = read()
    assert edits(history) == [(1, "s1.1", "a", 1, 1)] * 2
    assert fates(history) == [("a", 1, "reverted", 1)]


def test_only_what_the_model_is_asked_is_a_turn(script, read):
    script.prompt("<command-name>/model</command-name>")
    script.prompt("<local-command-stdout>Set</local-command-stdout>")
    script.prompt("Summary so far", isCompactSummary=True)
    script.prompt("<command-name>/fix</command-name>\n<command-args>7</command-args>")
    script.edit("a", "x\n", "x", "y")
    script.record("attachment", None, attachment={"type": "queued_command", "prompt": "and hurry"})
    script.append(b'{"type":"custom-title","customTitle":"Mine"}\n{"type":"ai-title","aiTitle":"Made"}\n')
    history = read()
    assert [prompt for prompt, _ in turns(history)] == ["first", "/fix 7\n\nand hurry"]
    assert history.store.sessions.get(1).name == "Mine"


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/a/b/' x", "sed -E -i.bak s/a/b/ x", "cd src && rm -r old", "echo hi >> 'my notes'",
        "cat > a <<EOF\nx\nEOF", "git checkout .", "ruff check --fix", "ls | xargs rm",
        "npx prettier --write .", "python - <<'E'\nopen('a', 'w').write('x')\nE",
        'bash -lc "rm -rf src"', "FOO='a b' rm x", "env A=1 sed -i s/a/b/ f", "timeout 5 mv a b",
        "prettier -w .", "gofmt -l -w .", "curl -sSLo a.py URL", "wget URL", "tar xf a.tgz",
        "tar -C d -xzf a", "xargs -0 rm",
    ],
)  # fmt: skip
def test_commands_that_look_like_writes(command):
    assert looks_like_a_write(command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q 2>&1 | tail", "ls > /dev/null", "grep -rn 'a > b' .", "sed -n 1,5p x", "git stash list",
        'git commit -m "rm old; mv new"', "ruff format --check", "python - <<E\nprint(1 > 0)\nE",
        "grep -i rm x", "sh -c 'grep \"a > b\" x'", "A=rm ls", "gofmt -l .", "curl -s -o /dev/null URL",
        "wget -qO- URL", "tar tf x.tgz", "tar --exclude=a -tf x", "command -v rm",
    ],
)  # fmt: skip
def test_commands_that_do_not(command):
    assert not looks_like_a_write(command)
