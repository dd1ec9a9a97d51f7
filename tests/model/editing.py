"""The steps in which people, agents and git change files."""

import os

from tests.model.folder import PATHS, require
from tests.model.model import (
    GIT,
    Seen,
    State,
)
from tests.model.recording import Recording
from turnd.model import Credit, Evidence
from turnd.recording.renames import find_renames


class Editing(Recording):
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
            self.has_ids &= file.now.executable is state.executable  # The model loses a deleted file's mode.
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
