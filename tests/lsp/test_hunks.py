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
    project = project_over(history.store, tmp_path)
    for number, edits in enumerate(turns):
        before = list(lines)
        for index, (start, removed, added) in enumerate(edits):
            lines[start : start + removed] = [f"turn {number} edit {index} line {n}\n" for n in range(added)]
        if lines != before:
            history.turn({"a.txt": "".join(lines)}, author=f"s{number % 2 + 1}")
        assert shown(project.editing.file("a.txt").hunks) == {
            *(index for index, line in enumerate(lines) if line not in START),
            *(line for line in START if line not in lines),
        }

    while hunks := project.editing.file("a.txt").hunks:
        project.keep(project.editing.work("a.txt", [hunk_id(hunks[0])]))
        assert shown(project.editing.file("a.txt").hunks) == shown(hunks[1:])
    assert project.editing.pending_files() == []


def shown(hunks):
    """The indexes of the added lines, and the texts of the removed ones."""
    removed = {text.decode() for hunk in hunks for _, run in hunk.removed for text in run}
    return removed.union(*(hunk.added for hunk in hunks))
