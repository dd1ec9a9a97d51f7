"""One history, played on turnd and on the model at once. Each step checks what turnd did.

A step takes a `random.Random` and makes its own choices from what is there, so any list of steps can be
played.
"""

from itertools import takewhile

from tests.model.committing import Committing
from tests.model.folder import tally
from tests.model.model import (
    Kind,
)
from tests.model.undoing import Undoing
from turnd.store import forgetting
from turnd.store.space import Space
from turnd.store.weaves import link_now


class World(Undoing, Committing):
    def __init__(self, folder, environment, dice, with_git):
        super().__init__(folder, environment, dice, with_git)
        if with_git:
            self.git("init", "-q", "--template=")
            self.git_commit(dice)

    def keep(self, dice):
        if choice := self._choose(dice):
            self.tell(f"keep {choice.name}")
            self.api.keep(choice.work)
            self.has_kept = True
            if not self.has_ids:
                return
            if choice.work.hunk_choice is None:
                choice.acts = {}
                for edit in filter(None, (self.edits.get(change.id) for change in choice.work.changes)):
                    choice.add(edit, edit.items)
            self.garbled |= choice.acts.keys() if choice.by_line else choice.partial  # Half an edit is left.
            for acts in choice.acts.values():
                for item, edits in acts.items():
                    item.kept |= set(edits)
                    # A rename or a change of mode is kept with the last of its lines.
                    for facet in (
                        x for e in edits for x in e.items if x.kind in (Kind.NAME, Kind.EXECUTABLE)
                    ):
                        facet.unsure |= choice.work.hunk_choice is not None
            self.review(dice)

    def review(self, dice):
        self.tell("show pending")
        self._standing("pending")

    def forget(self, dice):
        if self.turns:
            number = dice.choice(sorted(self.turns))
            self.tell(f"forget {number}")
            self.forgotten |= {change.id for change in self.api.select(number).changes}
            plan, space = self.api.plan_forget(self.api.select(number)), Space(self.store)
            for _ in (*forgetting.forget(space, plan.turns), *forgetting.tidy(space)):
                pass
            del self.turns[number]
            # In a plain folder, the start of what is remembered stands for the last commit.
            start = min([self.store.ledger.position(), *(self.store.turns.get(n).start for n in self.turns)])
            for file in () if self.with_git else self.files:
                for edit in takewhile(
                    lambda e: e.id <= start and not self.store.ledger.get(e.id), file.edits
                ):
                    file.commit(edit.after)
            for file in self.files:
                file.forget(number)
                renames = (e for e in file.edits if sum(x.kind is Kind.NAME for x in e.items) == 2)
                self.has_ids &= not file.has_forgotten_a_move()
                self.has_ids &= not (self.with_git and any(not edit.who for edit in renames))

    def link(self, dice):
        self.tell("link")
        link_now(self.store, self.store.ledger.select())

    def finish(self):
        self.check_blame()
        self.review(None)
        tally["histories"] += 1
        tally["histories with git"] += self.with_git
        tally["histories with ids to the end"] += self.has_ids
