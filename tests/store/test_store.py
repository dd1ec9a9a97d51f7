import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.ledger import History
from turnd.errors import DamagedStore
from turnd.store.blobs import MAX_DEPTH
from turnd.textdiff.lines import split_lines

TEXTS = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"\xff", b"long" * 400 + b"\n"]), max_size=12).map(
    b"".join
)


@given(TEXTS, TEXTS)
def test_stored_line_edits_take_the_old_text_to_the_new(old, new):
    history = History({"a": old})
    change = history.change("a", new)

    lines = split_lines(old)
    for start, removed, added in reversed(history.store.ledger.line_edits(change)):
        lines[start : start + removed] = added
    assert b"".join(lines) == new


def test_versions_of_a_file_cost_what_changed_and_all_come_back():
    generator = random.Random(1)
    lines = [generator.randbytes(20).hex() + "\n" for _ in range(500)]
    history, texts = History({"a": "".join(lines)}), []
    for _ in range(2 * MAX_DEPTH):
        lines[generator.randrange(len(lines))] = "changed\n"
        texts.append("".join(lines).encode())
        history.change("a", texts[-1])
    store = history.store
    store.blobs.drop_cache()

    assert [store.ledger.content(change.after) for change in store.ledger.select()[::-1]] == texts[::-1]
    assert store.db.execute("SELECT sum(length(data)) FROM contents").fetchone()[0] < 2 * len(texts[0])


def test_reference_counts_follow_files_and_changes():
    history = History({"a": "same", "b": "same"})
    change = history.change("a", "other")

    counts = dict(history.store.db.execute("SELECT digest, refs FROM blobs"))
    assert counts == {change.before.digest: 2, change.after.digest: 2}


@pytest.mark.parametrize("damage", ["DELETE FROM contents", "UPDATE contents SET data = x'28b52ffd00'"])
def test_missing_or_damaged_content_is_an_error_and_new_work_is_still_recorded(damage):
    history = History({"a": "precious\n"})
    history.store.db.execute(damage)
    history.store.blobs.drop_cache()

    change = history.change("a", "new\n")

    assert history.store.ledger.content(change.after) == b"new\n"
    with pytest.raises(DamagedStore):
        history.store.ledger.content(change.before)


def test_paths_select_whole_names_and_are_never_patterns():
    history = History(dict.fromkeys(("a", "a.b", "ab", "a%", "dir/x", "dir/y/z", "dir0"), ""))

    assert sorted(history.store.files.tree(["a", "dir"])) == ["a", "dir/x", "dir/y/z"]
    assert sorted(history.store.files.tree(["a%", *map(str, range(2000))])) == ["a%"]
