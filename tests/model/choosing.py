"""Chooses some work for turnd to act on, and checks the diff that turnd shows of it."""

from itertools import pairwise

from tests.model.editing import Editing
from tests.model.folder import Mismatch, require, tally
from tests.model.model import (
    Allowed,
    Kind,
    flipped,
)


class Choice:
    """Some work: for the API, and for the model as each file's acts."""

    def __init__(self, name, work, stands=False):
        self.name, self.work, self.stands = name, work, stands
        self.acts = {}  # By file, and then by item.
        self.flips = {}  # Of work as it stands, by file: the items that surely are in it, and that may be.
        self.sides = {}  # By file, the states that its diff is between, if all of that is chosen.
        self.partial = set()  # The files of which only some hunks are chosen.
        self.by_line = False

    def add(self, edit, items):
        acts = self.acts.setdefault(edit.file, {})
        for item in items:
            acts.setdefault(item, []).append(edit)


class Choosing(Editing):
    def _choose(self, dice):
        numbers, roll = sorted(self.turns), dice.random()
        if not numbers:
            return None
        if roll < 0.6:
            first = dice.choice(numbers)
            last = dice.choice([n for n in numbers if n >= first]) if roll < 0.1 else first
            choice = Choice(f"{first}..{last}", self.api.select(f"{first}..{last}"))
            for edit in self.edits.values() if self.has_ids else ():
                if edit.by_agent and first <= edit.turn <= last:
                    choice.add(edit, edit.items)
        else:
            session = f"s{self.store.turns.get(dice.choice(numbers)).session}"
            choice = self._standing("pending" if roll < 0.85 else session)
        files = choice.work.diff().files
        choice.acts = {file: acts for file, acts in choice.acts.items() if choice.stands or not _cancel(acts)}
        for diff in (diff for diff in files if diff.lines is not None):
            old, new = (b"".join(x.text for x in diff.lines if getattr(x, side)) for side in ("old", "new"))
            require(
                (old, new) == (diff.old_content(), diff.new_content()), "A diff's lines are not its sides"
            )
        for diff in files if self.has_ids and not choice.stands else ():
            edits = [self.edits[change.id] for change in diff.changes]
            if all(one.after is other.before for one, other in pairwise(edits)):
                choice.sides[edits[0].file] = edits[0].before, edits[-1].after
        return self._narrowed(choice, dice) if files and dice.random() < 0.35 else choice

    def _standing(self, name):
        """Pending work, or a session's uncommitted work. Its diff is checked on the way."""

        def is_meant(item, edit):
            return edit.by_agent and edit not in item.kept if name == "pending" else edit.who == name

        choice = Choice(name, self.api.select(name).for_writing(), stands=True)
        diffs = choice.work.diff().files
        if not self.has_ids:
            return choice
        shown = {self.edits[diff.changes[0].id].file: diff for diff in diffs}
        for file in self.files:
            sure, maybe = file.standing(is_meant)
            maybe = maybe | (file.laid_out() if name == "pending" else set())
            before, now = file.now.seen, file.now
            if diff := shown.get(file):
                mode, link = diff.before.mode, diff.before.kind.name == "SYMLINK"
                old = diff.before.exists and self.parse(
                    diff.old_path, diff.old_content(), mode == 0o755, link
                )
                before = old or None
                require(diff.new_content() == (self.content(now.seen) or b""), "The diff ends elsewhere")
            state = file.fit(flipped(now, sure, maybe), before)
            if not state and (
                file.now.link or file.head.link or any(x.kind is Kind.TARGET for x in sure | maybe)
            ):
                state = file.fit(Allowed(frozenset(), frozenset(file.items)), before) if diff else now
                maybe = set(file.items)
            require(state, f"The diff of {name} is wrong", f"from {before}", f"{sure=}", f"{maybe=}")
            if name == "pending" and not self.has_kept and file.is_all_pending():
                require(before == file.head.seen, "Without what is pending, the file is not git's", before)
                tally["wholly pending files"] += bool(diff)
            tally["standing diffs"] += bool(diff)
            if diff or sure or maybe:
                choice.sides[file], choice.acts[file] = (state, now), {}
                choice.flips[file] = sure - maybe, maybe
                for item in file.items:
                    meant = [edit for edit in item.deeds if is_meant(item, edit)]
                    if item in sure | maybe or (item not in now.items and item not in file.head.items):
                        stands = [edit for edit in meant if (item.sign(edit) > 0) == (item in now.items)]
                        for edit in stands[-1:] if item in sure and item.writer not in stands[:-1] else meant:
                            choice.add(edit, [item])
        return choice

    def _narrowed(self, choice, dice):
        """One hunk, or some of its lines."""
        numbers, diff = dice.choice(list(choice.work.diff().numbered()))
        file = self.edits[diff.changes[0].id].file if self.has_ids else None
        if not diff.hunks or (file and len(diff.changes) > 1 and not choice.stands):
            return choice
        index = dice.randrange(len(diff.hunks))
        if numbers.count(numbers[index]) > 1:
            return choice
        changed = diff.hunks[index].changed
        picks = None
        if dice.random() < 0.4 and not any(line.retyped for line in diff.lines):
            picks = sorted(dice.sample(range(len(changed)), dice.randint(1, len(changed))))
            changed = [changed[n] for n in picks]
        hunk = dice.choice([numbers[index], diff.hunk_ids[index]])
        work = choice.work.lines({hunk: picks})
        part = Choice(f"{choice.name} hunk {numbers[index]} lines {picks}", work, choice.stands)
        part.by_line = picks is not None
        if file:
            self._narrow_model(choice, part, file, diff, changed)
        return part

    def _narrow_model(self, whole, part, file, diff, changed):
        old, new = whole.sides[file]

        def items(lines):
            return {old.lines[x.old - 1] if x.old else new.lines[x.new - 1] for x in lines}

        every = [line for hunk in diff.hunks for line in hunk.changed]
        chosen = items(changed) if len(changed) < len(every) else set(file.items)
        hidden = set(file.items) - items(every) - (old.items & new.items) - {file.executable}
        hidden = {x for x in hidden if whole.stands and x.kind is not Kind.NAME}
        part.acts[file] = {x: edits for x, edits in whole.acts.get(file, {}).items() if x in chosen}
        if len(changed) == len(every):
            part.sides[file] = old, new
        else:
            part.partial.add(file)
        if whole.stands:
            sure, maybe = whole.flips[file]
            twins = {x for x in maybe if x.text in {item.text for item in (chosen | hidden) & maybe}}
            part.flips[file] = sure & chosen, maybe & chosen | (sure | maybe) & hidden | twins
            for item in (hidden | twins) & whole.acts.get(file, {}).keys():
                item.unsure = True

    def _check_refusal(self, choice, conflict, undoing):
        self.tell(f"  refused: {conflict.message}")
        require(self.look() == self.disk, "A refusal wrote something")
        tally["undo refused" if undoing else "commit refused"] += 1
        if not self.has_ids or choice.by_line:
            return
        for file, acts in choice.acts.items():
            names = {item.text for item in acts if item.kind is Kind.NAME}
            others = (x.text for f in self.files if f is not file for x in f.items if x.kind is Kind.NAME)
            if names.intersection(others) or not file.is_independent(acts, undoing):
                return
            if choice.stands and choice.flips[file][1]:
                return
        raise Mismatch(f"Independent work was refused\n{conflict.message}")


def _cancel(acts):
    """Whether some edits, with none between and none undone, leave the file reading as it did."""
    edits = sorted({edit for some in acts.values() for edit in some}, key=lambda edit: edit.id)
    is_unbroken = all(one.after is other.before for one, other in pairwise(edits))
    stand = not any(item.undone.intersection(some) or item.unsure for item, some in acts.items())
    return bool(edits) and is_unbroken and stand and edits[0].before.seen == edits[-1].after.seen
