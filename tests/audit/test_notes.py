import hashlib
import json

import pytest

from tests.support.ledger import History
from turnd.audit.notes import authorship_of, find_commit
from turnd.git.process import Git
from turnd.workspace import Workspace


def attested(project, history, name="HEAD"):
    git = Git(Workspace(project.root), project.home.environment)
    shares = authorship_of(history.store, git, find_commit(git, name)).shares
    return {session.author: share.lines for session, share in shares.items()}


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
    ((key, record),) = metadata["prompts"].items()
    assert attestations == f'a.py\n  {key} 2-3,5\n"my file"\n  {key} 1'
    assert key == hashlib.sha256("{tool}:{id}".format(**record["agent_id"]).encode()).hexdigest()[:16]
    assert metadata["schema_version"] == "authorship/3.0.0"
    assert metadata["base_commit_sha"] == project.git("rev-parse", "HEAD").strip()
    assert (record["accepted_lines"], record["messages"]) == (4, [])
    assert "secret" not in note
    assert project.turnctl("notes", check=False).status == 3
    assert project.git("notes", "--ref=ai", "show") == note == draft
    assert "gets no note" in project.turnctl("notes", "HEAD~").stderr


def test_only_the_commits_own_lines_count_whatever_came_before_or_after(home):
    project, history = home.project("shop", {"a": "old\n"}), History({"a": "old\r\n"})
    history.clock = 0
    for author, text in (("s1", "old\nfirst\n"), ("s2.1", "second\nold\nfirst\n")):
        history.turn({"a": text.replace("\n", "\r\n")}, author=author)
        project.write("a", text)
        project.commit()
    history.turn({"a": "gone\r\n"}, author="s3")
    assert attested(project, history, "HEAD~") == {"s1": {"a": [2]}}
    assert attested(project, history) == {"s2": {"a": [1]}}


def test_a_partial_commit_has_its_own_line_numbers(home):
    project, history = home.project("shop", {"a": "old\n"}), History({"a": "old\n"})
    history.clock = 0
    history.turn({"a": "first\nold\n"})
    history.turn({"a": "first\nold\nsecond\n"}, author="s2")
    project.write("a", "old\nsecond\n")
    project.commit()
    assert attested(project, history) == {"s2": {"a": [2]}}


@pytest.mark.parametrize(
    ("turn_began", "made_here", "expected"), [(5, True, {}), (-5, False, {}), (-5, True, {"s1": {"a": [2]}})]
)
def test_an_edit_recorded_after_a_commit_counts_only_if_its_turn_could_have_made_it(
    home, turn_began, made_here, expected
):
    project, history = home.project("shop", {"a": "old\n"}), History({"a": "old\n"})
    project.write("a", "old\nimport sys\n")
    project.git("commit", "-qam", "work", env={} if made_here else {"GIT_REFLOG_ACTION": "pull"})
    made = int(project.git("show", "-s", "--format=%ct"))
    history.clock = made + 10
    turn = history.store.turns.get(history.turn({"a": "old\nimport sys\n"}))
    history.store.turns.save(turn._replace(started=made + turn_began))
    assert attested(project, history) == expected
