"""Random histories, checked against models that know nothing of diffs."""

import random

import pytest

from tests.support.ledger import History
from tests.support.weaving import diff_of, located, owners, weave_of
from turnd.model import GIT, NOBODY, TURNCTL, Credit, Evidence
from turnd.store.links import Links
from turnd.views.diff import file_diffs
from turnd.weave.dependencies import dependencies
from turnd.weave.dependents import dependents
from turnd.weave.states import state_at, with_work, without

CHECKOUT = Credit(GIT, Evidence.REFLOG)
UNDO = Credit(TURNCTL, Evidence.OPERATION)


class Team:
    """Every line is unique, so its owner is simply whoever first wrote it."""

    def __init__(self, seed, stale=False):
        self.actions = ["edit"] * 5 + ["stale"] * stale + ["commit", "stash", "switch"]
        self.random = random.Random(seed)
        self.lines = [f"base {n}\n" for n in range(12)]
        self.writer = dict.fromkeys(self.lines)
        self.history = History({"f": "".join(self.lines)})
        self.copies = [self.lines]
        self.head, self.other_branch = self.lines, self.lines

    def put(self, lines, author):
        if lines == self.lines:
            return
        self.lines = lines
        self.copies.append(lines)
        if author.startswith("s"):
            self.history.turn({"f": "".join(lines)}, author=author)
        else:
            self.history.change("f", "".join(lines), CHECKOUT if author == GIT else NOBODY)

    def fresh(self, author, count):
        lines = [f"line {len(self.writer) + n}\n" for n in range(count)]
        self.writer |= dict.fromkeys(lines, author)
        return lines

    def edited(self, lines, author):
        start = self.random.randint(0, len(lines))
        stop = start + self.random.randint(0, 2)
        return lines[:start] + self.fresh(author, self.random.randint(0, 3)) + lines[stop:]

    def act(self):
        author = self.random.choice(["s1", "s2", "s2.1", "outside"])
        action = self.random.choice(self.actions)
        if action == "edit":
            self.put(self.edited(self.lines, author), author)
        elif action == "stale":
            self.put(self.edited(self.random.choice(self.copies[-4:]), author), author)
        elif action == "commit":
            self.head = self.lines
        elif action == "stash":
            stashed = self.lines
            self.put(self.head, author)
            top = self.fresh("outside", self.random.randint(0, 1))
            self.put(top + self.lines, "outside")
            self.put(top + stashed, author)
        else:
            self.head, self.other_branch = self.other_branch, self.lines
            self.put(self.head, GIT)


@pytest.mark.parametrize("seed", range(4))
def test_every_line_belongs_to_whoever_first_wrote_it(seed):
    for round_ in range(40):
        team = Team(seed * 1000 + round_)
        for _ in range(25):
            team.act()
        assert owners(team.history.store) == [team.writer[line] for line in team.lines], round_


def test_a_line_from_a_stale_copy_is_its_first_writers_or_the_copiers():
    for seed in range(80):
        team, writers = Team(seed, stale=True), {}
        for _ in range(20):
            team.act()
        for change in team.history.store.ledger.select():
            for edit in team.history.store.ledger.line_edits(change):
                for text in edit.added:
                    writers.setdefault(text.decode(), set()).add(change.credit.author)
        for line, owner in zip(team.lines, owners(team.history.store), strict=True):
            assert owner == team.writer[line] or owner in writers[line], seed


def test_a_sessions_diff_and_its_undo_leave_the_lines_of_others_alone():
    for seed in range(120):
        team = Team(seed, stale=True)
        for _ in range(10):
            team.act()
        store, mine = team.history.store, [line for line, author in team.writer.items() if author == "s1"]
        changes = store.ledger.select("author = 's1'")
        for file in file_diffs(store, changes):
            assert b"".join(line.text for line in file.lines if line.old) == file.old_content(), seed
            assert b"".join(line.text for line in file.lines if line.new) == file.new_content(), seed
        weave = weave_of(store, "f")
        for change in changes:
            part, found = weave.atoms_of([change.id]), store.ledger.content(change.before).decode()
            if not dependents(weave, part):
                left = without(weave, part).content.decode().splitlines(keepends=True)
                its_own = set(store.ledger.content(change.after).decode().splitlines(keepends=True))
                kept = [line for line in team.lines if line not in its_own or line in found]
                assert [line for line in left if line in kept] == kept, seed
                assert all(line in kept or line in found or line not in mine for line in left), seed


def repetitive_history(seed, turns=10):
    """Few distinct lines, mixed line ends, and often no final newline. Returns each version too."""
    chance = random.Random(seed)
    stock = ["}\n", "\n", "}\n", "    x()\n", "if y {\n", "z\r\n"]
    lines = chance.choices(stock, k=25)
    versions = ["".join(lines)]
    history = History({"f": versions[0]})
    while len(versions) <= turns:
        for _ in range(chance.randint(1, 3)):
            start = chance.randint(0, len(lines))
            lines[start : start + chance.randint(0, 3)] = chance.choices(stock, k=chance.randint(0, 3))
        content = "".join(lines).rstrip("\r\n") if chance.random() < 0.3 else "".join(lines)
        if chance.random() < 0.2:
            content = chance.choice(versions)
            lines = [line if line.endswith("\n") else line + "\n" for line in content.splitlines(True)]
        if content != versions[-1]:
            versions.append(content)
            history.turn({"f": content}, author=chance.choice(["s1", "s2"]))
    return history, [version.encode() for version in versions]


@pytest.mark.parametrize("seed", range(3))
def test_a_weave_of_repeated_lines_holds_every_version(seed):
    for round_ in range(50):
        history, versions = repetitive_history(seed * 1000 + round_)
        weave = weave_of(history.store, "f")
        assert [state_at(weave, position).content for position in range(len(versions))] == versions
        for first in range(1, len(versions)):
            rest = weave.atoms_of(range(first, len(versions)))
            assert not dependents(weave, rest)
            assert without(weave, rest).content == versions[first - 1]
            base, one = located(weave, versions[first - 1]), weave.atoms_of([first])
            if base.lines == weave.at(first - 1):
                assert not dependencies(weave, base, one)
                assert with_work(weave, base, one).content == versions[first]
            [file] = diff_of(history.store, first).files
            assert b"".join(line.text for line in file.lines if line.old) == versions[first - 1]
            assert b"".join(line.text for line in file.lines if line.new) == versions[first]


def test_repeated_lines_keep_their_owners_through_other_branches():
    for seed in range(60):
        history, versions = repetitive_history(seed)
        before = owners(history.store)
        for elsewhere in (repetitive_history(-seed, 1)[1][1], versions[0], versions[-1]):
            history.change("f", elsewhere, CHECKOUT)
        assert owners(history.store) == before, seed


def test_blocks_of_repeated_lines_belong_whole_to_their_writers():
    for seed in range(60):
        chance = random.Random(seed)
        blocks = [(None, f"def base{n}():\n    check()\n    return 1\n\n") for n in range(3)]
        history = History({"f": "".join(block for _, block in blocks)})
        for turn in range(12):
            author = chance.choice(["s1", "s2", "s3"])
            if chance.random() < 0.25 and len(blocks) > 1:
                del blocks[chance.randrange(len(blocks))]
            else:
                block = f"def new{turn}():\n    check()\n    return 1\n\n"
                blocks.insert(chance.randint(0, len(blocks)), (author, block))
            history.turn({"f": "".join(block for _, block in blocks)}, author=author)
        assert owners(history.store) == [author for author, _ in blocks for _ in range(4)], seed


def test_undoing_every_turn_newest_first_gives_back_each_version():
    for seed in range(60):
        history, versions = repetitive_history(seed, 6)
        for turn in range(6, 0, -1):
            weave = weave_of(history.store, "f")
            part = weave.atoms_of([turn])
            assert not dependents(weave, part), (seed, turn)
            assert without(weave, part).content == versions[turn - 1], (seed, turn)
            undo = history.change("f", versions[turn - 1], UNDO)
            Links(history.store.db).save_taken_out(undo.id, {turn: None})


def test_staging_every_turn_in_order_gives_each_version():
    for seed in range(60):
        history, versions = repetitive_history(seed)
        weave = weave_of(history.store, "f")
        for turn in range(1, len(versions)):
            part = weave.atoms_of([turn])
            base = located(weave, versions[turn - 1])
            assert not dependencies(weave, base, part), (seed, turn)
            assert with_work(weave, base, part).content == versions[turn], (seed, turn)
