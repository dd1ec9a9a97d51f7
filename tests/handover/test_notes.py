import hashlib
import json
import os
import re

import pytest

from tests.support.agents import Hooked
from tests.support.branch import Branch
from tests.support.home import Project, read_tree
from tests.support.waiting import until
from turnd.notes.format import parse_note

ENTRY = re.compile(r"  (s_[0-9a-f]{14})::t_[0-9a-f]{14} ")


def attested(shop, name="HEAD"):
    """The lines of each file that a commit's note would give to an agent."""
    (plan,) = shop.api.notes.plan(name)
    files = parse_note(plan.note or "").files
    return {path: sorted(n for lines, _ in entries for n in lines) for path, entries in files.items()}


def note_of(project, name="HEAD"):
    """Its attestations without their keys, or None."""
    note = project.run("git", "notes", "--ref=ai", "show", name).stdout
    return ENTRY.sub(" ", note.partition("\n---\n")[0]).replace("\n", "") or None


def test_a_note_attests_a_sessions_lines_and_is_never_replaced(home):
    project = home.project("shop", {"a.py": "old\n"})
    project.turn({"a.py": "one\ntwo\nold\nthree\n", "my file": "x\n"}, "A secret prompt")
    project.write("a.py", "mine\none\ntwo\nold\nthree\n")
    project.commit()
    draft = project.turnctl("notes", "--dry-run").stdout
    assert not project.git("for-each-ref", "refs/notes")
    project.turnctl("notes")
    note = project.git("notes", "--ref=ai", "show")
    attestations, metadata = note.split("\n---\n")
    metadata = json.loads(metadata)
    ((key, record),) = metadata["sessions"].items()
    assert ENTRY.sub(r"  \1 ", attestations) == f'a.py\n  {key} 2-3,5\n"my file"\n  {key} 1'
    assert key == "s_" + hashlib.sha256("{tool}:{id}".format(**record["agent_id"]).encode()).hexdigest()[:14]
    assert (metadata["schema_version"], metadata["prompts"]) == ("authorship/3.0.0", {})
    assert metadata["base_commit_sha"] == project.git("rev-parse", "HEAD").strip()
    assert not re.search("secret|messages", note)
    assert project.turnctl("notes", check=False).status == 3
    assert project.git("notes", "--ref=ai", "show") == note == draft
    assert "gets no note" in project.turnctl("notes", "HEAD~").stderr
    project.turn({"b": "x\n"})
    project.commit()
    assert [one["had_note"] for one in project.json("notes", "HEAD~2..")["commits"]] == [True, False]
    assert note_of(project) == "b 1"


def test_only_the_commits_own_lines_count_whatever_came_before_or_after(home):
    shop = Branch(home, {"a": "old\r\n", ".gitattributes": "a text\n"})
    for text in ("old\r\nfirst\r\n", "second\r\nold\r\nfirst\r\n"):
        shop.turn({"a": text})
        shop.commit()
    shop.turn({"a": "gone\r\n"})
    assert (attested(shop, "HEAD~"), attested(shop)) == ({"a": [2]}, {"a": [1]})


def test_a_partial_commit_has_its_own_line_numbers(home):
    shop = Branch(home, {"a": "old\n"})
    shop.turn({"a": "first\nold\n"})
    shop.turn({"a": "first\nold\nsecond\n"}, author="s2")
    shop.commit_current("2")
    assert attested(shop) == {"a": [2]}


def test_reindenting_neither_takes_lines_from_an_agent_nor_gives_it_any(home):
    shop = Branch(home, {"a.py": "person()\n"})
    shop.turn({"a.py": "if x:\n  person()\n  agent()\n"})
    shop.change("a.py", "if x:\n    person()\n    agent()\n")
    shop.commit()
    assert attested(shop) == {"a.py": [1, 3]}


@pytest.mark.parametrize(
    ("turn_began", "action", "expected"), [(5, "commit", {}), (-5, "pull", {}), (-5, "commit", {"a": [2]})]
)
def test_an_edit_recorded_after_a_commit_counts_only_if_its_turn_could_have_made_it(
    home, turn_began, action, expected
):
    home.environment["GIT_REFLOG_ACTION"] = action
    shop = Branch(home, {"a": "old\n"})
    (shop.root / "a").write_text("old\nimport sys\n")
    shop.commit()
    made = int(shop.dated("show", "-s", "--format=%ct"))
    turn = shop.store.turns.get(shop.turn({"a": "old\nimport sys\n"}))
    shop.store.turns.save(turn._replace(started=made + turn_began))
    assert attested(shop) == expected


@pytest.mark.parametrize(
    "text", ["", "---", "a\n  k 1\n---\n[]", 'a\n  k 1-99999999999\n---\n{"prompts": 1}']
)
def test_a_note_that_breaks_the_format_attests_nothing(text):
    assert parse_note(text).files == {}


def test_a_note_with_the_earlier_keys_is_read():
    record = {"agent_id": {"tool": "cursor", "id": "1", "model": "big"}}
    metadata = json.dumps({"schema_version": "authorship/3.0.0", "prompts": {"0123456789abcdef": record}})
    note = parse_note(f'"my file"\n  0123456789abcdef 2-3\n  h_0123456789abcd 4\n---\n{metadata}')
    assert [who and who.model for who in (note.attester("my file", n) for n in (1, 3, 4))] == [
        None,
        "big",
        None,
    ]


def test_notes_follow_a_commit_an_amend_and_a_squash_into_a_teammates_clone(home):
    shop = home.project("shop", {"a.py": "old = 0\n"})
    heard = home.folder / "heard"
    shop.write(".git/hooks/post-rewrite", f"#!/bin/sh\ncat >>{heard}\nexit 0\n")
    (shop.root / ".git/hooks/post-rewrite").chmod(0o755)
    claude = Hooked(shop)
    shop.turnctl("notes", "--auto")
    for old, new, commit, expected in (
        ("old = 0\n", "old = 0\none = 1\n", ["-m", "One"], "a.py 2"),
        ("old = 0\n", "two = 2\nold = 0\n", ["--amend", "--no-edit"], "a.py 1 3"),
        ("one = 1\n", "one = 1\nthree = 3\n", ["--fixup", "HEAD"], "a.py 4"),
    ):
        claude.prompt("Work")
        claude.edit("a.py", old, new)
        claude.fire("Stop", model="opus")
        shop.git("commit", "-qa", *commit)
        until(lambda expected=expected: note_of(shop) == expected, f"the note {expected}")
    assert len(heard.read_text().split()) == 2

    shop.git("clone", "-q", ".", "../clone")
    clone = Project(home, home.folder / "clone")
    clone.git("fetch", "-q", "origin", "refs/notes/ai:refs/notes/ai")
    clone.turnctl("notes", "--auto")
    clone.git("rebase", "-qi", "--autosquash", "HEAD~2", env={"GIT_SEQUENCE_EDITOR": "true"})
    until(lambda: note_of(clone) == "a.py 1 3 4", "the note of the squash")
    clone.write("a.py", "mine\n" + clone.read("a.py"))

    blamed = [(line["agent"], line["model"]) for line in clone.json("blame", "a.py")]
    assert blamed == [(None, None), ("claude", "opus"), (None, None), ("claude", "opus"), ("claude", "opus")]
    assert "by claude (opus), as the commit's git note says" in clone.turnctl("why", "a.py:2").stdout
    assert "claude opus (git note)" in clone.turnctl("blame", "a.py").stdout
    assert not clone.store_folder.exists()


@pytest.mark.parametrize("kind", ["shell", "no first line", "another language", "link", "not executable"])
def test_the_users_own_hook_runs_as_before_and_is_put_back_exactly(home, kind):
    shop = home.project("shop", {"a": ""})
    shop.git("config", "core.hooksPath", "my hooks")
    hook, script = shop.root / "my hooks/post-commit", 'basename "$0" >>ran\n'
    scripts = {
        "no first line": script,
        "another language": '#!/usr/bin/env python3\nopen("ran", "a").write("post-commit\\n")',
    }
    target = hook.with_name("dispatch") if kind == "link" else hook
    shop.write(target, scripts.get(kind, f"#!/bin/sh -e\n{script}"))
    target.chmod(0o644 if kind == "not executable" else 0o755)
    if kind == "link":
        os.symlink("dispatch", hook)
    before = read_tree(hook.parent)

    for _ in range(2):
        shop.turnctl("notes", "--auto")
    (shop.root / ".git/turnd-notes").write_text("exit 1\n")  # As after turnd has been uninstalled.
    assert shop.run("git", "commit", "-qm", "x", "--allow-empty") == (0, b"", "")
    shop.turnctl("notes", "--auto", "--off")

    assert shop.tree().get("ran", [None])[0] == (None if kind == "not executable" else b"post-commit\n")
    assert read_tree(hook.parent) == before
