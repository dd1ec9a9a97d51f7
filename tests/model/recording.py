"""Records each change in turnd and in the model, and checks how turnd reads it.

Where equal lines allow several diffs of an edit, the model checks that turnd's is a shortest one, and from
then on holds turnd to it.
"""

from contextlib import contextmanager, suppress

from tests.model import source
from tests.model.folder import PATHS, SESSIONS, Folder, Mismatch, require, tally
from tests.model.model import (
    GIT,
    OUTSIDE,
    TURND,
    File,
    Kind,
    Seen,
    arrange,
    credit,
    longest_common,
)
from turnd.model import Credit, Evidence, Outcome
from turnd.store.weaves import link_now


class Recording(Folder):
    def __init__(self, folder, environment, dice, with_git):
        super().__init__(folder, environment, dice.choice(["\n", "\n", "\n", "\r\n"]))
        self.author, self.with_git = source.Author(), with_git
        self.files, self.edits, self.disk, self.story = [], {}, {}, []
        self.turns = {}  # By number: each file's state, and what was undone, before it and after it.
        self.operations, self.stashes, self.commits = [], [], []
        self.carrier = None  # The credit of whoever is running git, where that is not git's own.
        self.garbled, self.retyped, self.renamed, self.shown = set(), set(), set(), set()
        # Git can make two files of one, and an undo can lay lines out anew. The model has no ids for what
        # comes of that, so from then on only what needs no ids is checked.
        self.has_ids, self.has_kept = True, False
        self.homes = {}  # For each line, the function that it first stood in.
        self.forgotten = set()  # The ids of changes.
        self.holders = {}  # For each text, the changes after which their file had it.
        for path in PATHS[: dice.randint(1, 2)]:
            seen = Seen(path, tuple(self.author.new_text(dice, dice.randint(1, 3))), dice.random() < 0.15)
            self._write(path, seen)
            version, content = self._read(path)
            self.store.blobs.add(version.digest, content)
            self.store.files.put(path, version)
            self.files.append(File())
            self.files[-1].begin(seen)
            self.disk[path] = seen
            self.holders |= {text: {None} for text in seen.lines}
            self.tell(f"start {path}: {self.content(seen)!r}")
        self.links_promptly = dice.random() < 0.5  # As a daemon does that is not busy.

    def tell(self, text):
        self.story.append(text)

    def file_at(self, path):
        return next((file for file in self.files if file.now.name and file.now.name.text == path), None)

    def _record(self, credit, path, old_path=None, wanted=None):
        """Records what is on disk at a path. `wanted` is each file's state in what git has written."""
        ledger, self.desk.clock = self.store.ledger, self.desk.clock + 1
        if old_path:
            change = ledger.append_rename(old_path, path, *self._read(path), credit, self.desk.clock)[1]
        else:
            change = ledger.append(path, *self._read(path), credit, self.desk.clock)
        self._link_if_prompt()
        old, seen = self.disk.pop(old_path or path, None), self.look().get(path)
        self.disk |= {path: seen} if seen else {}
        moved = f"{old_path} -> " if old_path else ""
        self.tell(
            f"  c{change.id} {moved}{path}{' +x' * bool(seen and seen.executable)}: {self.content(seen)!r}"
        )
        for text in seen.lines if seen else ():
            self.holders.setdefault(text, set()).add(change.id)
        file = self.file_at(old_path or path) if old else None
        meant = next((f for f, s in (wanted or {}).items() if s.name and s.name.text == path), None)
        if seen and meant and (file is not meant if file else meant.now.name):
            self.has_ids = False
        if self.has_ids:
            file = file or meant or self._file_for(path)
            # What another file once had here is taken for that file, or for a copy of it.
            others = (
                f
                for f in self.files
                if f is not file and any(v.name and v.name.text == path for v in f.versions)
            )
            self.has_ids = not any(
                seen and seen.lines == v.texts for f in others for v in f.versions if v.name
            )
        if self.has_ids:
            credit = Credit(GIT, Evidence.NONE) if self.carrier else credit
            state = self._reading(file, change.id, credit, seen, (wanted or {}).get(file))
            self.edits[change.id] = file.record(change.id, credit.author, credit.turn, state)
            self._note_faults(file)
            *earlier, last, now = ({*map(source.key_of, version.texts)} for version in file.versions)
            self.retyped |= (now - last).intersection(set().union(*earlier))
            places = (zip(v.lines, source.homes(v.texts), strict=True) for v in file.versions[-2:])
            for line, home in (pair for version in places for pair in version):
                if line.text and (first := self.homes.setdefault(line, home)) != home:
                    self.renamed |= {first, home} - {None}

    def _link_if_prompt(self):
        if self.links_promptly:
            link_now(self.store, self.store.ledger.select())

    def _file_for(self, path):
        """A path that is deleted and written again holds the same file."""
        gone = [f for f in self.files if not f.now.name and f.edits and f.edits[-1].before.name.text == path]
        if not gone:
            self.files.append(File())
        return max(gone, key=lambda file: file.edits[-1].id) if gone else self.files[-1]

    def _note_faults(self, file):
        if not file.now.link and source.faults(file.now.texts):
            self.garbled.add(file)

    def _credits(self, seen):
        return [line.change if line.author else None for line in self.api.blame(seen.path)] if seen else []

    def _reading(self, file, number, credit_of, seen, wanted):
        """The file's new state as turnd reads the change, if that is honest."""
        old = file.now
        if seen is None:
            return file.state(None, ())
        credits, kept = self._credits(seen), self._kept(number, old, seen)
        kind = Kind.TARGET if seen.link else Kind.LINE
        gone = [x for x in file.items if x.kind is kind and x.acts and x not in old.items]
        gone.sort(key=lambda x: (not (wanted and x in wanted.items), -x.acts[-1].id))
        choices = []
        for n, text in enumerate(seen.lines):
            # A line that only gains or loses its line end is shown as changed, and is still the same line.
            same = old.lines if seen.bare and n == len(seen.lines) - 1 else old.lines[-1:] * old.bare
            known = [kept[n]] if n in kept else [*(x for x in same if x not in kept.values()), *gone]
            fresh = n not in kept and credits[n] == number
            choices.append(
                [file.new_line(seen, n)]
                if fresh
                else [x for x in known if (x.text, credit(x)) == (text, credits[n])]
            )
        # Of equal lines, the one that is back is the one that went with those which surely are.
        removers = {some[0].acts[-1] for some in choices if len(some) == 1 and some[0] in gone}
        others = sorted({x.acts[-1] for x in gone}, key=lambda edit: -edit.id) if not wanted else []
        for n, first in enumerate([removers, *({edit} for edit in others)]):
            for some in choices if not wanted else ():
                some.sort(key=lambda line, first=first: line in gone and line.acts[-1] not in first)
            lines = arrange(choices)
            require(lines is not None, "Blame names a change that wrote no such line there", credits, choices)
            state = file.state(seen, lines)
            with suppress(*[Mismatch] * (n < len(others))):
                self._check_returns(file, credit_of.author, credit_of.turn, state)
                break
        back, left = (
            {(x.text, credit(x), x.acts[-1]) for x in gone if (x in lines) == there} for there in (1, 0)
        )
        self.has_ids &= bool(wanted) or not any(text for text, *_ in back & left)  # Either may be back.
        if all(line in old.items or not line.acts for line in lines) and not (old.link or seen.link):
            shortest = longest_common(
                *(self.content(s).splitlines(True) if s else () for s in (old.seen, seen))
            )
            shortest -= old.bare or seen.bare  # The last line may be another, which only reads alike.
            require(len(kept) >= shortest, "The diff is longer than it need be", len(kept), shortest)
        return state

    def _kept(self, number, old, seen):
        """The old lines that the change's diff keeps, by their new indexes."""
        if (old.texts, old.bare, old.link) == (seen.lines, seen.bare, seen.link):
            return dict(enumerate(old.lines))
        (diff,) = self.api.select(f"c{number}").diff().files
        return {x.new - 1: old.lines[x.old - 1] for x in diff.lines or () if x.old and x.new}

    def _check_returns(self, file, who, turn, state):
        """A line is its writer's, unless all of a removal or of a version is back, or git brought it."""
        back = {line for line in state.lines if line.acts and line not in file.now.items}
        earlier = [v for v in file.versions if v.name and (v.texts, v.bare) == (state.texts, state.bare)]
        exact = any(v.lines == state.lines for v in earlier)
        if self.carrier:
            self.shown |= {line for line in state.lines if not line.acts and line not in file.start.items}
            return
        if who == GIT:
            owners = [list(map(credit, v.lines)) for v in earlier]
            # What a stash shows in passing is git's copy, and has no writers to bring back.
            earlier = [v for v in earlier if self.shown.isdisjoint(v.lines)]
            fresh = any(not line.acts and line not in file.start.items for line in state.lines)
            known = not fresh and list(map(credit, state.lines)) in owners
            remembered = all(edit.who for edit in file.edits)
            require(known or not (earlier and remembered), "Git brought a version back without its writers")
            return
        for line in back:
            remover = line.acts[-1]
            if remover.who == TURND and any(
                line.sign(e) < 0 and e.who != TURND for e in set(line.acts) - line.undone
            ):
                continue  # It only made an earlier removal stand again.
            require(remover.who != TURND, "A line that turnd removed came back by itself", line)
            is_undone = line.writer in line.undone and credit(line) and not line.unsure
            require(not is_undone, "An undone line came back by itself", line)
            removed = {x for x in remover.before.lines if x.acts[-1:] == [remover]}
            refilled = not remover.after.lines and remover is file.edits[-1] and remover.turn == turn
            whole = exact or removed <= back or remover.who in (GIT, None) or (turn and refilled)
            require(whole, "A partial likeness revived a line", line)
        tally["returns"] += bool(back)

    def _snapshot(self):
        return {f: (f.now, {item: item.undone for item in f.items if item.undone}) for f in self.files}

    @contextmanager
    def _acting(self, dice):
        """Gives the credit of an agent's turn, or of an outside edit."""
        who = dice.choice([*SESSIONS, *SESSIONS, OUTSIDE])
        if who == OUTSIDE:
            self.tell("outside")
            yield Credit(OUTSIDE, Evidence.NONE)
            return
        before = self._snapshot(), dict(self.disk)
        turn = self.store.turns.get(self.desk.turn({}, author=who))
        self.tell(f"turn {turn.number} by {who}")
        yield Credit(who, Evidence.TOOL, turn.number)
        self.store.turns.save(turn._replace(outcome=Outcome.COMPLETED, end=self.store.ledger.position()))
        self.turns[turn.number] = before, (self._snapshot(), dict(self.disk))

    def _put(self, credit, path, seen):
        if seen != self.disk.get(path):
            self._write(path, seen)
            self._record(credit, path)

    def _check_not_garbled(self, file, state, excused):
        found = [] if state.link else source.faults(state.texts, self.retyped, self.renamed)
        require(not found or excused or file in self.garbled, "The file is garbled", *found)
        self.garbled |= {file} if found else set()

    def check_blame(self):
        self._link_if_prompt()
        for path, seen in self.disk.items():
            credits = self._credits(seen)
            if self.has_ids:
                expected = list(map(credit, self.file_at(path).now.lines))
                require(credits == expected, f"Blame of {path} is wrong", credits, expected)
            for text, change in zip(seen.lines, credits, strict=True):
                require(
                    change is None or change in self.holders[text], "Blame names one who never had it", text
                )
