"""The real folder of a history, with its store and its git."""

import os
import subprocess
from collections import Counter

from tests.model.model import (
    Seen,
)
from tests.support.desk import Desk
from turnd.store.from_disk import read_path

PATHS = ["a.py", "b.py", "c.py", "d.py"]
SESSIONS = ["s1", "s2"]

tally = Counter()  # What was checked, over all histories.


class Mismatch(AssertionError):
    pass


def require(condition, message, *details):
    if not condition:
        raise Mismatch("\n".join(map(str, (message, *details))))


class Folder:
    def __init__(self, folder, environment, line_end):
        self.folder, self.environment, self.end = folder, environment, line_end
        self.desk = Desk(folder / "shop", environment=environment)
        self.api, self.store, self.root = self.desk.api, self.desk.store, self.desk.root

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
