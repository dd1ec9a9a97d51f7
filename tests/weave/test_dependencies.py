"""Turn N is change N here, as each turn makes one change."""

import random

import pytest

from tests.support.ledger import History
from tests.support.weaving import diff_of, history_of, located, rename, text, weave_of
from turnd.weave.dependencies import Reason, dependencies
from turnd.weave.dependents import dependents
from turnd.weave.states import with_work, without


def first_turn(*versions):
    weave = weave_of(history_of(*versions).store, "f")
    return weave, weave.atoms_of([1])


@pytest.mark.parametrize(
    ("versions", "left"),
    [
        (["a x z", "a X z", "A X Z"], "A x Z"),
        (["a x z", "a X z", "a m X n z"], "a m x n z"),
        (["a x z", "a z", "A z"], "A x z"),
        (["a m z", "a p m q z", "a p M q z"], "a M z"),
        (["a z", "a p z", "a z", "a p z n"], "a z n"),
        (["a", b"a\np", b"a\np\nq\n"], "a q"),
    ],
)
def test_adjacent_edits_are_no_dependency(versions, left):
    weave, part = first_turn(*versions)
    assert not dependents(weave, part)
    assert without(weave, part).content.decode() == text(left)


@pytest.mark.parametrize(
    ("versions", "reason"),
    [
        (["a z", "a p z", "a P z"], Reason.REMOVED),
        (["a z", "a p q z", "a p n q z"], Reason.INSIDE),
        (["a x z", "a z", "A Z"], Reason.AROUND),
        (["a x z", "a z", "A B C"], Reason.AROUND),
        ([None, "a", "a b"], Reason.FILE),
        (["a x", "a", None], Reason.FILE),
        (["a", None, "b"], Reason.FILE),
        (["a x", "a", b"\0"], Reason.FILE),
        (["a", b"\0one", b"\0two"], Reason.REMOVED),
    ],
)
def test_later_work_depends_on_a_turn(versions, reason):
    weave, part = first_turn(*versions)
    assert {(found.other, found.reason) for found in dependents(weave, part)} == {(2, reason)}
    both = weave.atoms_of([1, 2])
    assert not dependents(weave, both)
    assert without(weave, both).content.decode() == text(versions[0] or "")


def test_a_rename_and_a_mode_are_taken_out_apart_from_later_edits():
    history = history_of("a")
    rename(history, "f", "g", text("a"))
    history.change("g", text("a"), mode=0o755)
    history.change("g", text("a b"), mode=0o755)
    weave = weave_of(history.store, "g")
    assert not dependents(weave, weave.atoms_of([2, 3]))
    state = without(weave, weave.atoms_of([2, 3]))
    assert (*state.names, state.mode, state.content) == ("f", 0o644, b"a\nb\n")


def test_one_hunk_is_taken_out_alone():
    history = history_of("a 1 2 3 4 5 6 7 z", "A 1 2 3 4 5 6 7 Z", "top A 1 2 3 4 5 6 7 ZZ")
    [file] = diff_of(history.store, 1).files
    weave, part = file.work({0: None})
    assert not dependents(weave, part)
    assert without(weave, part).content.decode() == text("top a 1 2 3 4 5 6 7 ZZ")
    assert [found.other for found in dependents(*file.work({1: None}))] == [2]


@pytest.mark.parametrize(
    ("versions", "index", "needed"),
    [
        (["a z", "a p z", "a P z"], "a z", 1),
        (["a z", "a p q z", "a p n q z"], "a z", 1),
        ([None, "a", "a b"], None, 1),
        (["a dirty", "top a dirty", "top a clean"], "a", None),
    ],
)
def test_a_turn_needs_the_lines_that_it_built_on(versions, index, needed):
    weave = weave_of(history_of(*versions).store, "f")
    found = dependencies(weave, located(weave, index and text(index)), weave.atoms_of([2]))
    assert [one.other or None for one in found] == [needed]


def test_a_turn_goes_into_content_that_the_file_never_had():
    weave = weave_of(history_of("a dirty m z", "a dirty M z", "a dirty M z end").store, "f")
    base = located(weave, text("a staged m z"))
    assert not dependencies(weave, base, weave.atoms_of([2]))
    assert with_work(weave, base, weave.atoms_of([2])).content.decode() == text("a staged m z end")


def test_putting_in_work_that_was_since_replaced_there_changes_nothing():
    weave, part = first_turn("a x", "a p", "a q")
    assert with_work(weave, located(weave, text("a q")), part).content.decode() == text("a q")


def test_blocks_of_repeated_lines_are_staged_in_any_order():
    for seed in range(40):
        chance = random.Random(seed)
        blocks = [(0, f"base{n} {{\n  x\n}}\n\n") for n in range(3)]
        history = History({"f": "".join(block for _, block in blocks)})
        for turn in range(1, 6):
            blocks.insert(chance.randint(0, len(blocks)), (turn, f"new{turn} {{\n  x\n}}\n\n"))
            history.turn({"f": "".join(block for _, block in blocks)})
        weave, staged = weave_of(history.store, "f"), {0}
        for turn in chance.sample(range(1, 6), 5):
            base = located(weave, "".join(block for owner, block in blocks if owner in staged))
            staged.add(turn)
            result = with_work(weave, base, weave.atoms_of([turn])).content.decode()
            assert result == "".join(block for owner, block in blocks if owner in staged), seed


@pytest.mark.parametrize("versions", [["x a", "a", None, "new"], ["x a", None, "new"]])
@pytest.mark.parametrize("moved", [False, True])
def test_no_line_returns_into_a_file_that_was_deleted_and_written_anew(versions, moved):
    history = history_of(*versions)
    if moved:
        rename(history, "f", "g", text("new"))
    weave = weave_of(history.store, "f")
    assert [found.other for found in dependents(weave, weave.atoms_of([1]))] == [len(versions) - 1]
