"""The hunks that an editor shows, against a plain model: a list of lines that turns splice."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import project_over
from tests.support.ledger import History
from turnd.api.editing import hunk_id

START = [f"first {n}\n" for n in range(8)]
splices = st.tuples(st.integers(0, 12), st.integers(0, 2), st.integers(0, 2))


@settings(max_examples=60)
@given(turns=st.lists(st.lists(splices, min_size=1, max_size=3), min_size=1, max_size=4))
def test_the_hunks_are_exactly_what_the_turns_changed_and_are_kept_one_by_one(tmp_path, turns):
    history, lines = History({"a.txt": "".join(START)}), list(START)
    for number, edits in enumerate(turns):
        for index, (start, removed, added) in enumerate(edits):
            lines[start : start + removed] = [f"turn {number} edit {index} line {n}\n" for n in range(added)]
        if history.store.ledger.content(history.store.files.version("a.txt")) != "".join(lines).encode():
            history.turn({"a.txt": "".join(lines)}, author=f"s{number % 2 + 1}")
    project = project_over(history.store, tmp_path)
    hunks = project.editing.file("a.txt").hunks

    added = sorted(index for hunk in hunks for index in hunk.added)
    removed = sorted(text.decode() for hunk in hunks for _, run in hunk.removed for text in run)
    assert added == [index for index, line in enumerate(lines) if line not in START]
    assert removed == [line for line in START if line not in lines]

    names = list(map(hunk_id, hunks))
    while names:
        project.keep(project.editing.work("a.txt", [names.pop(0)]))
        assert list(map(hunk_id, project.editing.file("a.txt").hunks)) == names
    assert project.editing.pending_files() == []
