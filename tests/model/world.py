"""One history, played on turnd and on the model at once. Each step checks what turnd did.

A step takes a `random.Random` and makes its own choices from what is there, so any list of steps can be
played. Where equal lines allow several diffs of an edit, the model checks that turnd's is a shortest one,
and from then on holds turnd to it.
"""

import os
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import pairwise, takewhile

from tests.model import source
from tests.model.model import (
    GIT,
    OUTSIDE,
    TURND,
    Allowed,
    File,
    Kind,
    Seen,
    State,
    arrange,
    credit,
    flipped,
    interleaved,
    longest_common,
)
from tests.support.desk import Desk
from turnd.errors import Conflict
from turnd.model import Credit, Evidence, Outcome
from turnd.recording.renames import find_renames
from turnd.store import forgetting
from turnd.store.from_disk import read_path
from turnd.store.space import Space
from turnd.store.weaves import link_now

PATHS = ["a.py", "b.py", "c.py", "d.py"]
SESSIONS = ["s1", "s2"]

tally = Counter()  # What was checked, over all histories.


class Mismatch(AssertionError):
    pass


def require(condition, message, *details):
    if not condition:
        raise Mismatch("\n".join(map(str, (message, *details))))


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


class World:
    def __init__(self, folder, environment, dice, with_git):
        self.folder, self.environment, self.with_git = folder, environment, with_git
        self.desk = Desk(folder / "shop", environment=environment)
        self.api, self.store, self.root = self.desk.api, self.desk.store, self.desk.root
        self.author, self.end = source.Author(), dice.choice(["\n", "\n", "\n", "\r\n"])
        self.files, self.edits, self.disk, self.story = [], {}, {}, []
        self.turns = {}  # By number: each file's state, and what was undone, before it and after it.
        self.operations, self.stashes, self.commits = [], [], []
        self.carrier = None  # The credit of whoever is running git, where that is not git's own.
        self.garbled, self.retyped, self.renamed, self.shown = set(), set(), set(), set()
        # Git can make two files of one, and an undo can lay lines out anew. The model has no ids for what
        # comes of that, so from then on only what needs no ids is checked.
        self.has_ids = True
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
        if with_git:
            self.git("init", "-q", "--template=")
            self.git_commit(dice)

    def tell(self, text):
        self.story.append(text)

    # The disk and git.

    def content(self, seen):
        if seen is None or seen.link:
            return seen and seen.lines[0].encode()
        return (self.end.join(seen.lines) + self.end * bool(seen.lines and not seen.bare)).encode()

    def parse(self, path, content, executable=False, link=False):
        if link:
            return Seen(path, (content.decode(),), link=True)
        *lines, last = content.decode().split(self.end)
        require(not {"\r", "\n"} & set(last.join(["", *lines, ""])), "A line has another's end", content)
        return Seen(path, (*lines, last) if last else tuple(lines), bool(last), executable)

    def look(self):
        found = {}
        for entry in os.scandir(self.root):
            if entry.is_symlink():
                found[entry.name] = self.parse(entry.name, os.fsencode(os.readlink(entry)), link=True)
            elif entry.name != ".git":
                with open(entry, "rb") as file:
                    found[entry.name] = self.parse(
                        entry.name, file.read(), bool(entry.stat().st_mode & 0o100)
                    )
        return found

    def _write(self, path, seen):
        place = self.root / path
        place.unlink(missing_ok=True)
        if seen and seen.link:
            place.symlink_to(seen.lines[0])
        elif seen:
            place.write_bytes(self.content(seen))
            place.chmod(0o755 if seen.executable else 0o644)

    def _read(self, path):
        return read_path(str(self.root / path), 1 << 20)[:2]

    def git(self, *arguments, stdin=None, check=True):
        command = ["git", *arguments]
        return subprocess.run(
            command,
            cwd=self.root,
            env=self.environment,
            input=stdin,
            capture_output=True,
            check=check,
            umask=0o22,
        )

    def _in_head(self):
        entries = [line.split() for line in self.git("ls-tree", "HEAD").stdout.decode().splitlines()]
        blobs = self.git("cat-file", "--batch", stdin="".join(f"{e[2]}\n" for e in entries).encode()).stdout
        found = {}
        for mode, _, _, path in entries:
            header, _, blobs = blobs.partition(b"\n")
            size = int(header.split()[2])
            found[path] = self.parse(path, blobs[:size], mode == "100755", mode == "120000")
            blobs = blobs[size + 1 :]
        return found

    def _merged(self, ours, base, theirs):
        """What `git merge-file` makes of three states; None if it finds a conflict."""
        if not all(state.name and not state.link for state in (ours, base, theirs)):
            return None
        contents = [self.content(state.seen) for state in (ours, base, theirs)]
        if contents[0] == contents[1]:
            return contents[2]
        places = [self.folder / name for name in ("ours", "base", "theirs")]
        for place, content in zip(places, contents, strict=True):
            place.write_bytes(content)
        done = self.git("merge-file", "-p", *places, check=False)
        tally["merges compared"] += not done.returncode
        return None if done.returncode else done.stdout

    # Recording.

    def file_at(self, path):
        return next((file for file in self.files if file.now.name and file.now.name.text == path), None)

    def _record(self, credit, path, old_path=None, wanted=None):
        """Records what is on disk at a path. `wanted` is each file's state in what git has written."""
        ledger, self.desk.clock = self.store.ledger, self.desk.clock + 1
        if old_path:
            change = ledger.append_rename(old_path, path, *self._read(path), credit, self.desk.clock)[1]
        else:
            change = ledger.append(path, *self._read(path), credit, self.desk.clock)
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
            was, is_ = (dict(zip(v.lines, source.homes(v.texts), strict=True)) for v in file.versions[-2:])
            moved = (line for line in was.keys() & is_.keys() if line.text and was[line] != is_[line])
            self.renamed |= {name for line in moved for name in (was[line], is_[line]) if name}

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

    # Steps: what people and agents do to files.

    def edit(self, dice):
        with self._acting(dice) as credit:
            for _ in range(dice.choice([1, 1, 1, 2, 3])):
                paths = sorted(self.disk) or PATHS
                path = dice.choice([paths[0], *paths])
                seen = self.disk.get(path)
                seen = seen if seen and not seen.link else Seen(path, ())
                lines = list(seen.lines)
                for _ in range(dice.choice([1, 1, 2])):
                    self.author.edit(lines, dice)
                bare = seen.bare != (dice.random() < 0.05) and bool(lines and lines[-1])
                self._put(credit, path, seen._replace(lines=tuple(lines), bare=bare))

    def revert(self, dice):
        """Writes a file as it was at the start of a turn."""
        earlier = [seen for (_, disk), _ in self.turns.values() for seen in disk.values()]
        if earlier := [seen for seen in earlier if seen.path in self.disk]:
            with self._acting(dice) as credit:
                seen = dice.choice(earlier)
                self._put(credit, seen.path, seen)

    def handle_file(self, dice):
        """Creates or deletes a file, changes its mode, or makes it a symlink."""
        path = dice.choice(PATHS[:3])
        seen = self.disk.get(path)
        options = [Seen(path, (f"target{len(self.story)}",), link=True)]
        if seen and not seen.link:
            options += [None, seen._replace(executable=not seen.executable)] * 2
        else:
            options += [Seen(path, tuple(self.author.new_text(dice, dice.randint(0, 2))))] * 5 + [None]
        with self._acting(dice) as credit:
            self._put(credit, path, dice.choice(options))

    def rename(self, dice):
        """Over an existing file, the recorder sees that one's deletion and then the move."""
        if self.disk:
            old = dice.choice(sorted(self.disk))
            new = dice.choice([path for path in PATHS if path != old])
            with self._acting(dice) as credit:
                self._put(credit, new, None)
                os.rename(self.root / old, self.root / new)
                self._record(credit, new, old)

    # Steps: git.

    def git_commit(self, dice):
        self.tell("git commit")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", str(len(self.commits)))
        for file in self.files:
            file.commit(file.now)
        self._note_commit()

    def _note_commit(self):
        name = f"commit{len(self.commits)}"
        (self.root / ".git/refs/tags" / name).write_bytes(self.git("rev-parse", "HEAD").stdout)
        self.commits.append((name, {file: file.head for file in self.files}))

    def stash_and_pop(self, dice):
        """Both go to whoever ran them, and together they change nothing."""
        states, credits = self._snapshot(), {path: self._credits(seen) for path, seen in self.disk.items()}
        with self._acting(dice) as credit:
            self.carrier = credit
            if self.stash(dice):
                self.pop(dice)
            self.carrier = None
        for file, (state, _) in states.items() if self.has_ids else ():
            require(file.now.lines == state.lines, "A pop did not bring back the same lines")
        after = {path: self._credits(seen) for path, seen in self.disk.items()}
        require(after == credits, "A stash and its pop changed blame", credits, after)

    def stash(self, dice):
        states = {file: file.now for file in self.files}
        self.tell("git stash")
        if is_dirty := b"No local changes" not in self.git("stash", "-u").stdout:
            self.stashes.append(states)
            self._after_git({file: file.head for file in self.files}, is_clean=not self.carrier)
        return is_dirty

    def pop(self, dice):
        if self.stashes:
            self.tell("git stash pop")
            wanted = self.stashes.pop()
            if self.git("stash", "pop", check=False).returncode:
                self.git("stash", "drop")
                self._check_out("HEAD", {file: file.head for file in self.files})
            else:
                self.git("reset", "-q")
                self._after_git({f: s for f, s in wanted.items() if s.seen != f.head.seen}, is_clean=False)

    def checkout(self, dice):
        self._check_out(*dice.choice([*self.commits, ("HEAD", {file: file.head for file in self.files})]))

    def _check_out(self, name, states):
        self.tell(f"git checkout {name}")
        self.git("checkout", "-qf", "--detach", name)
        self.git("clean", "-qf")
        self._after_git(states, is_clean=True)

    def _after_git(self, wanted, is_clean):
        """Records the changes as the recorder would, with the renames that it would find."""
        old, new, credit = dict(self.disk), self.look(), self.carrier or Credit(GIT, Evidence.REFLOG)
        deleted = {path: self.store.files.version(path) for path in sorted(old) if path not in new}
        created = {path: self._read(path)[0] for path in sorted(new) if path not in old}
        renames = find_renames(deleted, created, lambda path: self.content((old | new)[path]))
        for path in sorted(old | new, key=lambda path: (path in new, path not in renames, path)):
            if old.get(path) != new.get(path) and path not in renames.values():
                self._record(credit, path, renames.get(path), wanted)
        for file in self.files if is_clean and self.has_ids else ():
            self.has_ids &= file.now.seen == wanted.get(file, State()).seen
            file.commit(file.now)

    # Choosing work.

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
            if name == "pending" and file.is_all_pending():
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
                        for edit in stands[-1:] if item in sure else meant:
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

    # Steps: turnd.

    def keep(self, dice):
        if choice := self._choose(dice):
            self.tell(f"keep {choice.name}")
            self.api.keep(choice.work)
            if not self.has_ids:
                return
            if choice.work.hunk_choice is None:
                choice.acts = {}
                for edit in filter(None, (self.edits.get(change.id) for change in choice.work.changes)):
                    choice.add(edit, edit.items)
            self.garbled |= choice.acts.keys() if choice.by_line else set()  # The rest is half an edit.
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
            if self._take_out(choice, self.api.plan_redo):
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
            self._check_nothing_else_went(disk, taken | self.forgotten if taken & self.forgotten else taken)
        for edit in edits:
            self._check_undone_file(choice, plan, edit, allowed[edit.file])
            for item, acts in choice.acts.get(edit.file, {}).items() if choice.work else ():
                in_doubt = item not in edit.items and (choice.stands or item in allowed[edit.file].may)
                in_doubt |= bool(choice.stands or plan.skipped) and len(acts) > 1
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
            if file.is_a_guess(state, left[file]) if file else self._is_a_swap(left):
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

    def _check_nothing_else_went(self, disk, changes):
        """It needs no ids: a line that the file never had just after the work is still there."""
        old, new = ({x.strip() for seen in d.values() for x in seen.lines} for d in (disk, self.disk))
        own = {text.strip() for text, some in self.holders.items() if some & changes}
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
            moved = (
                old
                and 2 in Counter(x.text for x in old.items ^ new.items if x.text.startswith("def ")).values()
            )
            require(is_mute or agrees or retyped or reordered or moved, "git merge-file differs", merged)
            self._check_not_garbled(
                file, edit.after, excused=agrees or not choice.work or file in choice.partial
            )
        self._check_line_end(edit.before, edit.after, choice.acts[file], file)
        self._note_faults(file)

    def _check_not_garbled(self, file, state, excused):
        found = [] if state.link else source.faults(state.texts, self.retyped, self.renamed)
        require(not found or excused or file in self.garbled, "The file is garbled", *found)
        self.garbled |= {file} if found else set()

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
            fits = (file.fit(allowed, seen, base=file.head) for seen in (*head.values(), None))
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

    def check_blame(self):
        for path, seen in self.disk.items():
            credits = self._credits(seen)
            if self.has_ids:
                expected = list(map(credit, self.file_at(path).now.lines))
                require(credits == expected, f"Blame of {path} is wrong", credits, expected)
            for text, change in zip(seen.lines, credits, strict=True):
                require(
                    change is None or change in self.holders[text], "Blame names one who never had it", text
                )

    def finish(self):
        self.check_blame()
        self.review(None)
        tally["histories"] += 1
        tally["histories with git"] += self.with_git
        tally["histories with ids to the end"] += self.has_ids
