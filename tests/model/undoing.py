"""The steps undo, redo and restore, and the checks of what they write."""

from collections import Counter

from tests.model import source
from tests.model.choosing import Choice, Choosing
from tests.model.folder import require, tally
from tests.model.model import (
    GIT,
    TURND,
    Allowed,
    Kind,
    State,
    flipped,
    has_moved,
    interleaved,
)
from turnd.errors import Conflict


class Undoing(Choosing):
    def undo(self, dice):
        if choice := self._choose(dice):
            option = dice.choice([None, None, None, None, "with_dependents", "skip_conflicts"])
            option = None if choice.by_line and option == "with_dependents" else option
            self.tell(f"undo {choice.name} {option or ''}")
            self._take_out(
                choice, lambda: self.api.plan_undo(choice.work, **{option: True} if option else {})
            )

    def redo(self, dice):
        if self.operations:
            self.tell("redo")
            edits, undone, disks = self.operations[-1]
            choice, unchanged = Choice("redo", None), self.disk == disks[1]
            for edit in edits if self.has_ids else ():
                choice.add(edit, edit.items)
                choice.sides[edit.file] = edit.before, edit.after
            position = self.store.ledger.position()
            if self._take_out(choice, self.api.plan_redo):
                for edit in (edit for edit in edits if self.has_ids and edit.file.edits[-1].id <= position):
                    for item in edit.items:  # There was nothing to write, so it may still count as undone.
                        item.unsure = True
                require(not unchanged or self.disk == disks[0], "Redo did not give back what was there")
                self.operations.pop()
                for item, (before, after) in undone.items():
                    item.undone = item.undone - (after - before) | (before - after)
            else:
                require(not unchanged, "Redo was refused, though nothing has changed")

    def _take_out(self, choice, planning):
        """Plans an undo or a redo, and checks its result or its refusal."""
        try:
            plan = planning()
        except Conflict as conflict:
            self._check_refusal(choice, conflict, undoing=True)
            return False
        require(not plan.left_out, "Files were left out", plan.left_out)
        through_layout = self.has_ids and plan.laid_out and self._words_after(choice, plan)
        self.has_ids &= not plan.laid_out
        for change in plan.taken_along if self.has_ids else ():
            self._take_along(choice, change)
        allowed = {f: self._allowed_by_undo(choice, f, plan) for f in choice.acts} if self.has_ids else {}
        before, disk = self._snapshot(), self.disk
        edits = self._apply(plan, allowed)
        for file, words in (through_layout or {}).items():
            self._check_through_layout(file, words)
        if choice.work and plan.files:
            taken = {c.id for c in (*choice.work.changes, *plan.taken_along)}
            # Forgotten changes may have become one.
            self._check_nothing_else_went(
                disk, taken | self.forgotten if taken & self.forgotten else taken, plan
            )
        for edit in edits:
            self._check_undone_file(choice, plan, edit, allowed[edit.file])
            for item, acts in choice.acts.get(edit.file, {}).items() if choice.work else ():
                in_doubt = item not in edit.items and (choice.stands or item in allowed[edit.file].may)
                in_doubt |= bool(choice.stands or plan.skipped) and len(acts) > 1
                in_doubt |= choice.stands and len(item.deeds) > 2  # Which of them are undone is open.
                item.undone |= set() if in_doubt else set(acts)
                item.unsure |= in_doubt
            for name in (x for x in edit.items if x.kind is Kind.NAME and choice.work):
                name.unsure |= name not in choice.acts[edit.file]  # It came back with the first lines.
            for item in choice.flips[edit.file][1] - choice.acts[edit.file].keys() if choice.stands else ():
                item.unsure = True
        if choice.work:
            self._note_operation(plan, edits, before, disk)
        return True

    def _words_after(self, choice, plan):
        """For each file that is undone through later layout: its lines, unindented, if they are sure."""
        found = {}
        for file in {self.edits[change.id].file for change in plan.laid_out}:
            acts, words = choice.acts[file], Counter(text.strip() for text in file.now.texts)
            for item in (item for item in acts if item.kind is Kind.LINE):
                words[item.text.strip()] -= sum(item.sign(e) for e in acts[item] if e not in item.undone)
            is_sure = not (choice.stands or choice.by_line or plan.taken_along or file.undoing(acts).may)
            stays = file.now.name and file.now.name not in acts
            if stays and not choice.by_line and file not in choice.partial:
                found[file] = +Counter({text: n for text, n in words.items() if text}) if is_sure else None
        return found

    def _check_through_layout(self, file, words):
        lines = self.disk[file.now.name.text].lines
        require(
            words is None or Counter(filter(None, map(str.strip, lines))) == words,
            "Words changed with the layout",
            words,
        )
        require(
            file in self.garbled or not source.faults(lines, self.retyped, self.renamed),
            "The file is garbled",
        )
        tally["undone through layout"] += 1

    def _take_along(self, choice, change):
        edit = self.edits[change.id]
        choice.sides.pop(edit.file, None)
        # Forgotten changes may have become one.
        along = [edit] if edit.who else [other for other in edit.file.edits if not other.who]
        for item in (item for other in along for item in other.items):
            item.unsure |= choice.stands or not edit.who or edit.who in (GIT, TURND)
        for other in along:
            choice.add(other, [x for x in other.items if other not in choice.acts[edit.file].get(x, ())])

    def _allowed_by_undo(self, choice, file, plan):
        acts = choice.acts[file]
        if not choice.work and file.now.seen == (undo := choice.sides[file])[1].seen:
            if file.now.lines != undo[1].lines:  # It reads as the undo left it, in lines that were retyped.
                for item in file.items:
                    item.unsure = True
                return Allowed(frozenset(), frozenset(file.items))
            return Allowed(undo[0].items)
        if choice.stands:
            sure, maybe = choice.flips[file]
            gone = {x for x in sure if x not in file.now.items and x in file.undoing(acts).may}
            allowed = flipped(file.now, sure, maybe | gone | {x for x in acts if x.unsure})
        else:
            allowed = file.undoing(acts)
            rewritten = file.rewritten(acts)
            require(
                plan.skipped or not rewritten, "Later work rests on it, and it was not refused", rewritten
            )
        loose = set(acts) if plan.skipped else set()
        loose |= set(file.items) - file.now.items if plan.skipped and choice.stands else set()
        names = {item for item in allowed.must if item.kind is Kind.NAME}
        loose |= names if plan.taken_along and len(names) > 1 else set()  # Git brought it back under another.
        if file in choice.partial and not file.now.name:  # A deleted file comes back with its first lines.
            loose |= {item for item in file.items if item.kind is Kind.NAME}
        return Allowed(allowed.must - loose, allowed.may | loose)

    def _apply(self, plan, allowed):
        """Writes a plan, and requires each file to be as allowed. Returns the model's edits."""
        position = self.store.ledger.position()
        self.desk.run(plan._plan)
        self.disk = self.look()
        changes = [
            c for c in self.store.ledger.select("id > ?", [position]) if c.after.exists or not c.partner
        ]
        for change in changes:
            self.tell(f"  c{change.id} {change.path}: {self.content(self.disk.get(change.path))!r}")
            for text in self.disk[change.path].lines if change.after.exists else ():
                self.holders.setdefault(text, set()).add(change.id)
        edits, left = [], dict(allowed) if self.has_ids else {}
        for change in changes if self.has_ids else ():
            seen = self.disk[change.path] if change.after.exists else None
            there = self.file_at(change.partner or change.path)
            credits = self._credits(seen)
            fits = (
                (f, f.fit(left[f], seen, credits)) for f in left if (f is there if there else not f.now.name)
            )
            file, state = next(((f, state) for f, state in fits if state), (None, None))
            # A path that was written again and moved away may come back as a second file.
            is_copy = not there and any(f.now.name and f.name(change.path) in left[f].may for f in left)
            if file.is_a_guess(state, left[file]) if file else is_copy or self._is_a_swap(left):
                self.has_ids = False
                return []
            require(file, f"{plan.action} wrote a wrong file, or wrong blame", seen, credits, *left.values())
            self.edits[change.id] = file.record(change.id, TURND, None, state)
            edits.append(self.edits[change.id])
            del left[file]
        for file, each in left.items():
            twin = self.disk.get(next((x.text for x in each.must if x.kind is Kind.NAME), None))
            is_back = not file.now.name and twin and file.fit(each, twin)
            require(is_back or file.fit(each, file.now.seen), f"{plan.action} left work in a file", each)
        tally[f"{plan.action} done"] += bool(changes)
        return edits

    def _is_a_swap(self, allowed):
        """Files that exchange their names can be recorded only as edits."""
        goals = {
            f.now.name.text: x.text
            for f, each in allowed.items()
            for x in each.must | each.may
            if f.now.name and x.kind is Kind.NAME and x is not f.now.name
        }
        return bool(goals) and any(goals.get(goal) == path for path, goal in goals.items())

    def _check_nothing_else_went(self, disk, changes, plan):
        """It needs no ids: a line that the file never had just after the work is still there."""
        old, new = ({x.strip() for seen in d.values() for x in seen.lines} for d in (disk, self.disk))
        own = {text.strip() for text, some in self.holders.items() if some & changes}
        own |= {""} if plan.laid_out else set()  # A blank among the work's lines is their layout.
        require(old - new <= own, "Another's line is gone", old - new - own)

    def _check_undone_file(self, choice, plan, edit, allowed):
        file = edit.file
        if not (choice.by_line or plan.skipped):
            require(file in self.garbled or not interleaved(edit.before, edit.after), "A run came back apart")
            old, new = choice.sides.get(file, (None, None))
            merged = old and self._merged(edit.before, new, old)
            agrees = merged == self.content(edit.after.seen)
            # Git writes a second copy of lines that were typed again, or that are back already.
            retyped = allowed.may - edit.after.items - edit.before.items
            retyped |= {x for x, acts in choice.acts[file].items() if x.unsure or x.undone.intersection(acts)}
            retyped |= old.items & edit.before.items - new.items if old else set()
            # Two passages that were never in the file together may come in either order.
            reordered = merged and sorted(merged.split()) == sorted(
                (self.content(edit.after.seen) or b"").split()
            )
            # Git can take an unrelated edit for the undo itself, and so leave the work in.
            is_mute = merged in (None, self.content(edit.before.seen))
            # Of two functions that changed places, git's diff may take the other for the one that moved.
            moved = old and (has_moved(old, new) or has_moved(new, edit.before))
            require(is_mute or agrees or retyped or reordered or moved, "git merge-file differs", merged)
            self._check_not_garbled(
                file, edit.after, excused=agrees or not choice.work or file in choice.partial
            )
        self._check_line_end(edit.before, edit.after, choice.acts[file], file)
        self._note_faults(file)

    def _check_line_end(self, base, state, acts, file):
        """The last line is as it has been seen, and stays as it is unless the work has to do with that."""
        if state.lines and not state.link:
            last = state.lines[-1]
            ways = {v.bare and v.lines[-1] is last for v in file.versions if last in v.items}
            require(state.bare in ways, "The last line has a line end that it never had, or lacks one")

    def _note_operation(self, plan, edits, before, disk):
        if plan.files:
            was = {item: undone for _, items in before.values() for item, undone in items.items()}
            pairs = {x: (was.get(x, frozenset()), x.undone) for file in self.files for x in file.items}
            undone = {item: pair for item, pair in pairs.items() if pair[0] != pair[1]}
            self.operations.append((edits, undone, (dict(disk), dict(self.disk))))

    def restore(self, dice):
        if self.turns:
            number, after = dice.choice(sorted(self.turns)), dice.random() < 0.5
            self.tell(f"restore {'after' if after else 'before'} {number}")
            states, wanted = self.turns[number][after]
            plan, before, disk = self.api.plan_restore(number, after=after), self._snapshot(), self.disk
            goals = {file: states.get(file, (State(), {})) for file in self.files}
            for file, (state, _) in goals.items():  # A path that reads as it did is not written.
                there = state.seen and self.file_at(state.seen.path)
                self.has_ids &= not (there and there is not file and there.now.seen == state.seen)
            allowed = {f: Allowed(s.items) for f, (s, _) in goals.items() if s.seen != f.now.seen}
            edits = self._apply(plan, allowed)
            require(self.disk == wanted, "Restore did not give the files as they were", self.disk, wanted)
            for edit in edits:
                state, undone = goals[edit.file]
                later = {
                    e for e in edit.file.edits if e.id > self._position(number, after) and e.who != TURND
                }
                for item in edit.file.items:
                    item.undone = undone.get(item, frozenset()) | later.intersection(item.acts)
            self._note_operation(plan, edits, before, disk)

    def _position(self, number, after):
        turn = self.store.turns.get(number)
        return turn.end if after else turn.start
