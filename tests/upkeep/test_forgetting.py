import random
from itertools import chain, islice

import pytest

from tests.support.ledger import History, version_of
from tests.support.upkeep import forget
from turnd.model import NOBODY, TURNCTL, Credit, Evidence, Outcome, Turn, TurnKind
from turnd.plans.clashes import Entangled
from turnd.plans.undo import plan_undo
from turnd.store import forgetting
from turnd.store.check import check
from turnd.store.marks import KeptMarks
from turnd.store.meta import MetaKey
from turnd.store.operations import Action, Operation, Operations
from turnd.store.space import Space
from turnd.views.blame import blame
from turnd.views.diff import SelectionDiff
from turnd.views.selection import resolve
from turnd.views.work import ChosenWork


class Story:
    """Edits, renames, deletions and creations in which every line is new, so its writer is known."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.writer = {}
        self.files = {name: self._lines(8, None) for name in "ab"}
        self.history = History({name: b"".join(lines) for name, lines in self.files.items()})
        self.store = self.history.store
        self.history.turn({})
        for _ in range(12):
            self._turn() if self.random.random() < 0.8 else self._act(NOBODY)

    def _lines(self, count, turn):
        lines = [f"line {len(self.writer) + n} {'.' * 150}\n".encode() for n in range(count)]
        self.writer |= dict.fromkeys(lines, turn)
        return lines

    def _turn(self):
        turns, ledger = self.store.turns, self.store.ledger
        turn = turns.save(Turn(0, 1, TurnKind.DETECTED, "work", Outcome.OPEN, 0, ledger.position()))
        for _ in range(self.random.randint(0, 3)):
            self._act(Credit("s1", Evidence.TOOL, turn.number))
        turns.save(turn._replace(outcome=Outcome.COMPLETED, ended=1, end=ledger.position()))

    def _act(self, credit):
        path, other = self.random.sample("abcd", 2)
        lines, roll = list(self.files.get(path, ())), self.random.random()
        if lines and roll < 0.1:
            del self.files[path]
            self.history.change(path, None, credit)
            return
        start = self.random.randint(0, len(lines))
        lines[start : start + self.random.randint(0, 2)] = self._lines(self.random.randint(1, 3), credit.turn)
        content = b"".join(lines)
        if path in self.files and other not in self.files and roll < 0.35:
            self.store.ledger.append_rename(path, other, version_of(content), content, credit, 0)
            del self.files[path]
            self.files[other] = lines
        else:
            self.history.change(path, content, credit)
            self.files[path] = lines

    def views(self, number):
        """A turn's trees, its diff, and what undoing it would write; None if other work is in the way."""
        turn, ledger = self.store.turns.get(number), self.store.ledger
        selection = resolve(self.store, str(number))
        diff = [
            (file.path, [(line.sign, line.text) for line in file.lines])
            for file in SelectionDiff(self.store, selection).files
        ]
        try:
            writes = plan_undo(ChosenWork(self.store, None, selection)).writes
            undone = sorted((write.old_path, write.path, write.after) for write in writes)
        except Entangled:
            undone = None
        return ledger.tree_at(turn.start), ledger.tree_at(turn.end), diff, undone


@pytest.mark.parametrize("seed", range(4))
def test_the_remaining_turns_show_blame_restore_and_undo_as_before(seed):
    undos = 0
    for round_ in range(25):
        story = Story(seed * 1000 + round_)
        store, chance = story.store, story.random
        kept = [turn.number for turn in store.turns.select()]
        before = {number: story.views(number) for number in kept}
        for _ in range(2):
            gone = [number for number in kept if chance.random() < 0.35]
            kept = [number for number in kept if number not in gone]
            outside = [change.id for change in store.ledger.select("author = 'outside'")]
            forget(store, gone, outside[: chance.randint(0, 3)])
            assert [turn.number for turn in store.turns.select()] == kept
            for number in kept:
                *shown, undone = story.views(number)
                assert shown == list(before[number][:3]), (round_, number)
                # Squashing may cancel or join the later work that stood in the way.
                if undone is not None and before[number][3] is not None:
                    assert undone == before[number][3], (round_, number)
                    undos += bool(undone)
            for path, lines in story.files.items():
                turns = [line.change and line.change.credit.turn for line in blame(store, path)]
                assert turns == [story.writer[line] if story.writer[line] in kept else None for line in lines]
        forget(store, kept, [change.id for change in store.ledger.select()])
        assert store.ledger.select() == []
        assert count(store, "blobs") == len(story.files), round_
    assert undos > 25


def count(store, table):
    return store.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_run_of_forgotten_turns_becomes_one_change_with_no_author():
    history = History({"f": "0\n"})
    for number in range(1, 6):
        history.turn({"f": f"{number}\n"})
    forget(history.store, [2, 3, 4])
    steps = history.store.ledger.of_path("f")
    assert [change.credit.author for change in steps] == ["s1", None, "s1"]
    assert (steps[1].before, steps[1].after) == (version_of(b"1\n"), version_of(b"4\n"))
    assert count(history.store, "blobs") == 4


def test_a_kept_delta_pins_no_forgotten_base():
    lines = [f"{random.Random(n).random()}\n" for n in range(400)]
    history = History({"f": "".join(lines)})
    for number in range(20):
        lines[number] = f"changed {number}\n"
        history.turn({"f": "".join(lines)})
    assert count(history.store, "blobs WHERE base NOT NULL") == 20
    forget(history.store, range(1, 20))
    assert (count(history.store, "blobs"), count(history.store, "blobs WHERE base NOT NULL")) == (2, 1)


def test_a_session_goes_with_its_last_turn_and_its_name_with_its_first():
    history = History()
    for author in ("s1", "s1", "s2", "s11"):
        history.turn({"f": f"{author} {history.clock}\n"}, author=author)
    sessions = history.store.sessions
    sessions.save(sessions.get(1)._replace(name="the first prompt"))
    forget(history.store, [1, 3])
    assert [(session.number, session.name) for session in sessions.select()] == [(1, None), (11, None)]
    forget(history.store, [2, 4])
    assert sessions.select() == []
    assert history.turn({}) == 5


def test_an_undo_is_forgotten_whole_and_with_its_redo():
    history = History({"a": "0\n", "b": "0\n"})
    store, operations = history.store, Operations(history.store)
    history.turn({"a": "1\n", "b": "1\n"})
    KeptMarks(store).set({1: None, 2: None})
    for action, back, text in (
        (Action.UNDO, None, "0\n"),
        (Action.REDO, 1, "1\n"),
        (Action.UNDO, None, "0\n"),
    ):
        number = operations.save(Operation(0, action, "turn 1", 0, back)).id
        for path in "ab":
            history.change(path, text, Credit(TURNCTL, Evidence.OPERATION, tool=action, operation=number))
    forget(store, changes=[5, 2])
    assert [undo.id for undo in operations.redoable()] == [3]
    assert [change.id for change in store.ledger.select("author NOT NULL")] == [1, 7, 8]
    assert KeptMarks(store).wholly_kept([1, 2]) == {1: True}
    assert store.turns.get(1).warnings == ("Some of its changes were forgotten",)


def test_forgetting_may_stop_after_any_step_and_be_taken_up_again():
    stop, finished = 0, False
    while not finished:
        store, stop = Story(7).store, stop + 1
        space = Space(store)
        steps = chain(forgetting.forget(space, [2, 3, 4, 7, 8]), forgetting.tidy(space))
        finished = len(list(islice(steps, stop))) < stop
        assert check(store).problems == []
        assert bool(store.meta(MetaKey.TIDYING_OWED)) is not finished
        forget(store)
        assert count(store, "blobs WHERE refs = 0") == 0
    assert stop > 5
