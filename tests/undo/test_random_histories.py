"""The promises of undo, redo and stage, over seeded random histories."""

import os
import random
from itertools import count

import pytest

from tests.support.desk import Desk, Executable, Link, Moved, repository
from turnd.errors import Conflict
from turnd.plans.undo import OnConflict

SCALE = int(os.environ.get("TURND_TEST_SCALE", "1"))
NAMES = ["a", "b", "c", "d/e", "d/f"]


class Story:
    """Random turns. A line names its turn, unless `common` lets lines repeat."""

    def __init__(self, seed, common):
        self.random = random.Random(seed)
        self.common = common
        self.numbers = count()
        self.start = {name: "".join(self.line(0) for _ in range(8)) for name in NAMES[:2]}

    def line(self, turn):
        if self.common and self.random.random() < 0.5:
            return self.random.choice(["}\n", "\n", "x\n", "x\r\n"])
        return f"t{turn}-{next(self.numbers)}\n"

    def play(self, desk, turns=6):
        for turn in range(1, turns + 1):
            self.turn(desk, turn)
        return list(range(1, turns + 1))

    def turn(self, desk, turn):
        tree, files = desk.tree(), {}
        for name in self.random.sample(NAMES[:2] if self.random.random() < 0.6 else NAMES, 2):
            if name not in files.values():
                files[name] = self.content(turn, name, tree, files)
        return desk.turn(files, author=f"s{self.random.randint(1, 2)}")

    def content(self, turn, name, tree, files):
        roll = self.random.random()
        if name not in tree:
            sources = [other for other in sorted(tree) if other not in (*files, *files.values())]
            return Moved(self.random.choice(sources)) if sources and roll < 0.4 else self.line(turn) * 2
        if roll < 0.1:
            return None if roll < 0.06 else Link(f"to-{turn}") if roll < 0.08 else b"\0%d" % turn
        old, mode = tree[name]
        lines = [] if old == "link" or b"\0" in old else old.decode().splitlines(keepends=True)
        lines[-1:] = [line.rstrip("\n") + "\n" for line in lines[-1:]]
        for _ in range(self.random.randint(1, 2)):
            at = self.random.randint(0, len(lines))
            lines[at : at + self.random.randint(0, 2)] = [
                self.line(turn) for _ in range(self.random.randint(0, 2))
            ]
        text = "".join(lines).removesuffix("\n" * (roll > 0.9))
        return Executable(text) if (mode == 0o755) != (0.1 < roll < 0.16) else text


def stories(number, *awkward):
    seeds = sorted({*range(number * SCALE), *awkward})
    return pytest.mark.parametrize(("seed", "common"), [(seed, seed % 2) for seed in seeds])


def named_lines(desk):
    contents = (content for content, _ in desk.tree().values() if content != "link")
    return {line for content in contents for line in content.split() if line.startswith(b"t")}


@stories(40)
def test_undo_then_redo_is_the_identity(tmp_path, seed, common):
    story = Story(seed, common)
    desk = Desk(tmp_path, story.start)
    turns, trees = story.play(desk), []
    for turn in story.random.sample(turns, 4):
        tree = desk.tree()
        try:
            trees += [tree] * bool(desk.undo(turn, on_conflict=story.random.choice(list(OnConflict))).writes)
        except Conflict:
            assert desk.tree() == tree
    for tree in reversed(trees):
        desk.redo()
        assert desk.tree() == tree


@stories(40, 406, 417, 435, 443)
def test_undoing_every_turn_newest_first_gives_each_earlier_tree(tmp_path, seed, common):
    story = Story(seed, common)
    desk = Desk(tmp_path, story.start)
    trees = []
    for turn in range(1, 8):
        trees.append(desk.tree())
        story.turn(desk, turn)
    for turn in range(7, 0, -1):
        desk.undo(turn)
        assert desk.tree() == trees[turn - 1]


@stories(60, 465, 707)
def test_an_undo_leaves_every_line_of_the_others_and_happens_once(tmp_path, seed, common):
    story = Story(seed, common)
    desk = Desk(tmp_path, story.start)
    for turn in story.random.sample(story.play(desk), 5):
        before = named_lines(desk)
        try:
            desk.undo(turn)
        except Conflict:
            continue
        own = {line for line in before if line.startswith(b"t%d-" % turn)}
        after = named_lines(desk)
        assert before - own <= after
        assert not own & after
        assert turn not in desk.pending()
        assert not desk.undo(turn).writes


@stories(8)
def test_staging_every_change_in_order_makes_the_index_equal_the_work_tree(home, seed, common):
    story = Story(seed, common)
    desk = repository(home, story.start)
    desk.undo(story.play(desk, 4)[-1])
    story.turn(desk, 5)
    for change in desk.store.ledger.select():
        desk.stage(f"c{change.id}")
    assert desk.sh("diff", "--name-status") + desk.sh("ls-files", "--others") == ""


@stories(6, 7, 15, 16, 27, 41, 43, 63, 74, 77)
@pytest.mark.parametrize("action", ["commit", "undo"])
def test_pending_is_all_that_the_agents_did_also_after_an_undo_and_its_redo(home, seed, common, action):
    story = Story(seed, common)
    desk = repository(home, story.start)
    if desk.undo(story.random.choice(story.play(desk, 3)), on_conflict=OnConflict.SKIP).writes:
        desk.redo()
    story.turn(desk, 4)
    getattr(desk, action)("pending")
    assert desk.sh("status", "--porcelain") == ""
