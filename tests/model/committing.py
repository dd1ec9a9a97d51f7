"""The step that commits some work, and the checks of what git then holds."""

from collections import Counter

from tests.model import source
from tests.model.choosing import Choosing
from tests.model.folder import require, tally
from tests.model.model import (
    Allowed,
    Kind,
)
from turnd.errors import Conflict


class Committing(Choosing):
    def commit(self, dice):
        if not (choice := self._choose(dice)):
            return
        self.tell(f"commit {choice.name}")
        try:
            plan = self.api.plan_commit(choice.work, f"commit {len(self.commits)}")
            self.api.apply(plan)
        except Conflict as conflict:
            self._check_refusal(choice, conflict, undoing=False)
            return
        require(self.look() == self.disk, "A commit changed the files")
        head = self._in_head()
        self.tell(f"  HEAD: { {path: self.content(seen) for path, seen in head.items()} }")
        tally["commit done"] += bool(plan.files)
        if self.has_ids:
            self._check_commit(choice, plan, head)
        self._note_commit()

    def _check_commit(self, choice, plan, head):
        left = {entry.path for entry in plan.left_out}
        names = {f: {x.text for x in acts if x.kind is Kind.NAME} for f, acts in choice.acts.items()}
        for file in (file for file in self.files if file.head.name):
            # A file that is committed at a path takes it from any other that git still has there.
            takers = [f for f in names if file.head.name.text in names[f]]
            if takers and file not in takers:
                self.has_ids = False
                return
        for file in sorted(self.files, key=lambda file: file in choice.acts):
            acts = choice.acts.get(file, {})
            allowed = self._allowed_by_commit(choice, file, acts) if acts else Allowed(file.head.items)
            if not (file.now.name or file.head.name) and left:
                allowed = Allowed(frozenset(), allowed.must | allowed.may)
            fits = (file.fit(allowed, seen, base=file.head, likely=acts) for seen in (*head.values(), None))
            state = next(filter(None, fits), None)
            require(state, "The commit is wrong", allowed, head)
            head.pop(state.name and state.name.text, None)
            touched = {item.text for item in acts} | {x.text for x in choice.flips.get(file, ((), ()))[1]}
            old, new = (Counter(text for text in s.texts if text not in touched) for s in (file.head, state))
            require(
                old == new or not state.name, "The commit changed lines that are not the work's", old, new
            )
            if state.seen != file.head.seen and not choice.by_line and source.faults(state.texts):
                old, new = choice.sides.get(file, (None, None))
                agrees = old and self._merged(file.head, old, new) == self.content(state.seen)
                self._check_not_garbled(file, state, excused=agrees or file in choice.partial)
            self.garbled |= {file} if source.faults(state.texts) else set()
            file.commit(state)
        require(not head, "The commit has a file from nowhere", head)

    def _allowed_by_commit(self, choice, file, acts):
        if not choice.stands:
            return file.committing(acts)
        sure, maybe = choice.flips[file]
        differing = file.now.items ^ file.head.items
        allowed = file.committing({item: acts[item] for item in (sure | maybe) & differing & acts.keys()})
        loose = (maybe & (differing | file.doubts())) | {x for x in maybe if x.kind is Kind.NAME}
        if not file.now.name and any(x.kind is Kind.NAME for x in loose):  # It goes by git's name for it.
            loose |= {x for x in file.items if x.kind is Kind.NAME}
        return Allowed(allowed.must - loose, allowed.may | loose)
