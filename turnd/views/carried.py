"""The lines that git carried here from another worktree, by a merge, squash, rebase or cherry-pick.

Git keeps no word of where a squashed or picked line came from, so this is judged as git judges a duplicate
patch, by content. A line keeps the turn that wrote it elsewhere only if all of this holds:

- Here it came by git, by a turn that ran such a git command, from outside any session, or with the baseline.
- There it was written earlier, and git has had that work.
- Most of what that change wrote arrived with it.
- No other worktree has as good a claim.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from turnd.git.process import Git, GitFailed
from turnd.git.trees import blob_name
from turnd.model import GIT, OUTSIDE, Change, Evidence, Version, session_of
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.views.blame import layout_sources, writers_of
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Line
from turnd.weave.in_git import locate
from turnd.weave.states import FileState, state_at

_CARRYING = re.compile(r"\bgit\b[^|;&\n]*\s(merge|cherry-pick|rebase|pull|am|checkout|restore)\b")
_MOST_VERSIONS = 50


class CarriedLine(NamedTuple):
    worktree: str
    change: Change  # The change that wrote the line in that worktree.


def carried_lines(
    store: Store, path: str, attempts: Mapping[str, "FileElsewhere"], through_layout: bool = False
) -> dict[int, CarriedLine]:
    """The carried lines, by their numbers in the file as it is now.

    `attempts` has the same file in other worktrees.
    """
    weave = store.cached(Weaves).of_path(path)
    laid_out = layout_sources(weave) if through_layout else {}
    lines = [laid_out.get(line, line) for line in state_at(weave).lines]
    found: dict[Line, CarriedLine] = {}
    for owner in {line.owner for line in lines}:
        change = weave.changes.get(owner)
        if owner == BASELINE:
            began = min((session.started for session in store.sessions.select()), default=math.inf)
            found |= _origins(state_at(weave, BASELINE), weave.start, owner, began, attempts)
        elif change and _may_have_carried(store, change):
            found |= _origins(state_at(weave, owner), change.after, owner, change.time, attempts)
    return {number: found[line] for number, line in enumerate(lines, 1) if line in found}


def _may_have_carried(store: Store, change: Change) -> bool:
    credit = change.credit
    if credit.author in (GIT, OUTSIDE):
        return credit.evidence in (Evidence.REFLOG, Evidence.NONE, Evidence.AMBIGUOUS)
    turn = store.turns.find(credit.turn) if credit.turn and credit.evidence.inferred else None
    session = turn and store.sessions.find(turn.session or 0)
    if not (turn and session):
        return False
    commands = [one.command for one in store.conversations.of_turn(turn.number).commands or ()]
    # For a program that is no agent, the prompt is its command line.
    commands += [turn.prompt or ""] if session.wrapped and not (session.hooked or session.profiled) else []
    return any(map(_CARRYING.search, commands))


def _origins(
    state: FileState, version: Version, owner: int, time: float, attempts: Mapping[str, "FileElsewhere"]
) -> dict[Line, CarriedLine]:
    """Where the lines of `state` came from, for those that the change `owner` brought here at `time`."""
    claims: dict[Line, list[tuple[tuple[int, bool], CarriedLine]]] = defaultdict(list)
    for name, attempt in attempts.items() if version.known else ():
        new = {x: change for x, change in attempt.writers(state, version, time).items() if x.owner == owner}
        strength = (len(new), attempt.had(version))
        for line, change in new.items():
            claims[line].append((strength, CarriedLine(name, change)))
    origins = {}
    for line, rivals in claims.items():
        best, *rest = sorted(rivals, key=lambda claim: claim[0], reverse=True)
        if not rest or rest[0][0] < best[0]:
            origins[line] = best[1]
    return origins


class FileElsewhere:
    """A file in another worktree.

    `git` runs in our worktree, and `its_git` in the other, unless that has been removed.
    """

    def __init__(self, store: Store, path: str, git: Git, its_git: Git | None) -> None:
        self._store = store
        self._path = path
        self._git = git
        self._its_git = its_git
        self._weave = store.cached(Weaves).of_path(path)

    def had(self, version: Version) -> bool:
        return any(change.after.digest == version.digest for change in self._weave.changes.values())

    def writers(self, state: FileState, version: Version, time: float) -> dict[Line, Change]:
        """Maps each of our lines that a session wrote there before `time` to the change that wrote it."""
        theirs = locate(self._weave, [self._path], version, None if state.whole else state.texts).lines
        written = {
            line: change
            for line, change in zip(state.lines, writers_of(self._store, self._weave, theirs), strict=False)
            if change and session_of(change.credit.author) and change.time <= time
        }
        arrived = Counter(change.id for change in written.values())
        standing = Counter(line.owner for line in self._weave.living)
        whole = {change for change, count in arrived.items() if 2 * count > standing[change]}
        return {x: one for x, one in written.items() if one.id in whole and one.id <= self._latest_in_git}

    @cached_property
    def _latest_in_git(self) -> int:
        """The last change there whose result is among git's objects.

        Git keeps those for weeks, even after their branch is deleted.
        """
        changes = [change for change in self._weave.changes.values() if change.after.digest]
        try:
            return max(self._in_git(changes[-_MOST_VERSIONS:]), default=BASELINE)
        except GitFailed:
            return BASELINE

    def _in_git(self, changes: Sequence[Change]) -> list[int]:
        like = self._git.resolve("HEAD") or ""
        names: list[tuple[Change, str]] = []
        for change in changes:
            content = self._store.ledger.content(change.after)
            names += [(change, blob_name(form, like)) for form in {content, content.replace(b"\r\n", b"\n")}]
        asked = "".join(f"{name}\n" for _, name in names).encode()
        answers = self._git.run("cat-file", "--batch-check=%(objecttype)", stdin=asked).splitlines()
        known = [pair for pair, answer in zip(names, answers, strict=True) if answer == b"blob"]
        # If that worktree has not staged or committed its current version, git got it from someone else.
        if self._its_git:
            held = {self._its_git.resolve(f"{where}:{self._path}") for where in ("HEAD", "")}
            now = self._weave.version.digest
            known = [(change, name) for change, name in known if change.after.digest != now or name in held]
        return [change.id for change, _ in known]
