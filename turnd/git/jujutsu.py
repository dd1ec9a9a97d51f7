"""What jj has checked out in a repository that it shares with git.

HEAD's log does not tell: jj keeps HEAD at the parent of the commit that is on disk.
"""

import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise

from turnd.git.process import Git

# As with git, what someone commits, restores, abandons or undoes is their own doing.
_MOVING = re.compile(r"new empty commit|edit commit|rebase |prev:|next:|fetch from")
_MOST_OPERATIONS = 50
_PATIENCE_SECONDS = 5
_PLAINLY = ("--ignore-working-copy", "--no-graph", "--no-pager", "--color=never")
_OPERATION_FIELD = b"\x12\x40"  # In protobuf: field 2, of 64 bytes.


class OperationLog:
    def __init__(self, git: Git, operation: str | None) -> None:
        """It is read from `operation`, or from its end."""
        self._git = git
        self._state = git.root / ".jj/working_copy"
        self.operation = operation or self._checked_out()

    @property
    def busy(self) -> bool:
        return self.operation is not None and (self._state / "working_copy.lock").exists()

    def new_checkouts(self) -> Iterator[tuple[str, str, str]]:
        """Since the last call: the commit that was on disk, the one that replaced it, and why."""
        known, self.operation = self.operation, self._checked_out() or self.operation
        if not known or not self.operation or known == self.operation:
            return
        template = r'id ++ " " ++ description.first_line() ++ "\n"'
        lines = self._ask(self.operation, "op", "log", f"--limit={_MOST_OPERATIONS}", "-T", template)
        operations = [line.partition(" ")[::2] for line in reversed(lines)]
        start = next((n for n, (name, _) in enumerate(operations) if name == known), 0)
        for (before, _), (after, description) in pairwise(operations[start:]):
            if _MOVING.match(description):
                old, new = (self._ask(at, "log", "-r", "@", "-T", "commit_id") for at in (before, after))
                if old and new:
                    yield old[0], new[0], "jj: " + re.sub(r"([0-9a-f]{12})[0-9a-f]+", r"\1", description)

    def _checked_out(self) -> str | None:
        """The last operation whose files are all on disk. jj logs one before it writes them."""
        try:
            state = (self._state / "checkout").read_bytes()
        except OSError:
            return None
        return state[2:66].hex() if state.startswith(_OPERATION_FIELD) else None

    def _ask(self, operation: str, *arguments: str) -> list[str]:
        """With these options, jj takes no snapshot and writes nothing."""
        try:
            done = subprocess.run(
                ["jj", *arguments, f"--at-op={operation}", *_PLAINLY],
                cwd=self._git.root,
                env=self._git.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return []
        return done.stdout.decode(errors="replace").splitlines()
