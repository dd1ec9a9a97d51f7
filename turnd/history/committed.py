"""What git holds of a file, in the last commit or in the index, as lines of its weave.

Git keeps cleaned content (line ends, filters), and the ledger keeps the disk's, so git's is turned back
first. Each path is asked of the repository nearest to it. Where there is none, the start of the ledger stands
for the last commit. Nothing is written: no index, no object.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from turnd.git.process import Git
from turnd.history.alignment import locate
from turnd.history.lineage import text_lines
from turnd.history.parts import FileState, state_at
from turnd.history.revival import is_visit
from turnd.history.strands import BASELINE
from turnd.history.weave import Weave
from turnd.model import ABSENT, Change, Kind, Version
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.textdiff.lines import is_text, split_lines
from turnd.workspace import Workspace, has_repository

_MAX_PATHSPECS = 200  # With more, listing everything is quicker.
_VERSIONS_TO_CLEAN = 12  # Each costs a run of the user's filter.
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}
_FILTERING = ("filter", "ident", "working-tree-encoding")

_Value = TypeVar("_Value")


class _Blob(NamedTuple):
    git: Git
    path: str  # In its repository.
    name: str
    mode: str
    content: bytes
    filtered: bool
    normalised: bool  # Git turns CRLF into LF on the way in.


class Repositories:
    """The workspace's repository and those nested in it, by their folders. The root's is ""."""

    def __init__(self, git: Git) -> None:
        self._outer = git
        is_git = "GIT_DIR" in git.environment or has_repository(git.root)
        self._nearest: dict[str, str | None] = {"": "" if is_git else None}

    def around(self, path: str) -> str | None:
        folder = path.rpartition("/")[0]
        if folder not in self._nearest:
            self._nearest[folder] = (
                folder if has_repository(self._outer.root / folder) else self.around(folder)
            )
        return self._nearest[folder]

    def git(self, folder: str) -> Git:
        return Git(Workspace(self._outer.root / folder), self._outer.environment) if folder else self._outer

    def shares(self, values: Mapping[str, _Value]) -> dict[str, dict[str, _Value]]:
        """For each repository's folder, those of `values` that are at its paths, as it knows them."""
        shares: dict[str, dict[str, _Value]] = {}
        for path, value in values.items():
            if (folder := self.around(path)) is not None:
                shares.setdefault(folder, {})[path[len(folder) :].lstrip("/")] = value
        return shares

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that `git add` would refuse: ignored, and not tracked."""
        found = set()
        for folder, inner in self.shares({path: path for path in paths}).items():
            asked = os.fsencode("".join(f"./{path}\0" for path in inner))
            # Git gives 128 for a path behind a symlink.
            answer = self.git(folder).fields("check-ignore", "--stdin", "-z", stdin=asked, accept=(0, 1, 128))
            found |= {inner[path[2:]] for path in answer}
        return found

    def hidden(self, paths: Iterable[str]) -> set[str]:
        """Those whose absence git overlooks, as outside a sparse checkout."""
        return {
            inner[entry[2:]]
            for folder, inner in self.shares({path: path for path in paths}).items()
            for entry in self.git(folder).fields("ls-files", "-t", "-z")
            if entry.startswith("S") and entry[2:] in inner
        }

    def dirty_paths(self, recorded: Iterable[str]) -> set[str]:
        """The paths that may differ from their last commit, given those that the ledger has changes to."""
        homes = {path: self.around(path) for path in recorded}
        dirty = {path for path, home in homes.items() if home is None}
        waiting = {home for home in (self._nearest[""], *homes.values()) if home is not None}
        asked = set()
        while waiting:
            asked.add(folder := waiting.pop())
            for entry in self.git(folder).fields("status", "--porcelain", "-z", "-uall", "--no-renames"):
                path = f"{folder}/{entry[3:]}".strip("/")
                if self.around(f"{path}/") != path:
                    dirty.add(path)
                elif path not in asked:
                    waiting.add(path)
        return dirty


class GitSide:
    """The last commit, or with `index`, the index."""

    def __init__(self, store: Store, git: Git, index: bool = False) -> None:
        self.repositories = Repositories(git)
        self._store = store
        self._index = index
        self._blobs: dict[str, _Blob | None] = {}
        self._times: dict[str | None, int] = {None: 0}

    def load(self, paths: Iterable[str]) -> None:
        """Asks git about many paths at once, which `state` would otherwise do one by one."""
        wanted = {path: path for path in paths if path not in self._blobs}
        self._blobs |= dict.fromkeys(wanted)
        for folder, inner in self.repositories.shares(wanted).items():
            for blob in _read_blobs(self.repositories.git(folder), list(inner), self._index):
                self._blobs[inner[blob.path]] = blob

    def state(self, weave: Weave) -> FileState:
        """A weave's file as git has it, under the latest of its names that git knows."""
        if self.repositories.around(weave.path) is None:
            return state_at(weave, BASELINE)
        renames = [change.partner for change in weave.changes.values() if change.partner]
        names = [weave.path, *reversed(renames)]
        self.load(names)
        for index, path in enumerate(names):
            if blob := self._blobs[path]:
                version, texts = self._as_on_disk(blob, weave)
                state = locate(weave, path, version, texts)
                known = sum(line.rank >= 0 for line in state.lines)
                if any(own.digest == version.digest for own in _versions(weave)):
                    mistaken = _only_visited(weave, version) and self._had_another_file(weave, path, version)
                else:
                    mistaken = 2 * known <= len(state.lines) and self._had_another_file(weave, path)
                if not mistaken:
                    return state._replace(stale_names=self._stale(weave, set(names[index:]) - {path}))
        return locate(weave, weave.path, ABSENT, None)

    def _stale(self, weave: Weave, names: Iterable[str]) -> list[str]:
        held = (name for name in sorted(names) if self._blobs[name])
        gone = (name for name in held if not self._store.files.version(name).exists)
        return [name for name in gone if not self._had_another_file(weave, name)]

    def is_older_than(self, change: Change) -> bool:
        """Whether the last commit was made before `change`, and so cannot hold it."""
        folder = self.repositories.around(change.path)
        if folder not in self._times:
            asked = ("rev-list", "--timestamp", "--max-count=1", "HEAD", "--")
            answer = self.repositories.git(folder or "").run(*asked, accept=(0, 128))
            self._times[folder] = int(answer.split()[0]) if answer else 0
        return self._times[folder] < change.time

    def _had_another_file(self, weave: Weave, path: str, version: Version | None = None) -> bool:
        """Whether what git has under this name may be some other file, from before or after a rename."""
        own = {*weave.changes, *(change.id - 1 for change in weave.changes.values() if change.partner)}
        query = "SELECT id, before_digest FROM changes WHERE path = ?"
        rows = self._store.db.execute(query, (os.fsencode(path),))
        others = [held for change, held in rows if change not in own]
        return version.digest in others if version else bool(others)

    def _as_on_disk(self, blob: _Blob, weave: Weave) -> tuple[Version, Sequence[bytes] | None]:
        content = blob.content
        if blob.mode == "120000":
            return Version(Kind.SYMLINK, digest_of(content), size=len(content)), None
        # Of a mode, git knows only whether the owner may execute.
        executable = blob.mode == "100755"
        modes = (v.mode for v in _versions(weave) if v.mode and bool(v.mode & 0o100) == executable)
        mode = next(modes, 0o755 if executable else 0o644)
        if blob.filtered:
            if version := self._version_that_cleans_to(blob, weave):
                return version._replace(mode=mode), text_lines(self._store, version)
            smudging = ("cat-file", "--filters", f"--path={blob.path}", blob.name)
            content = blob.git.run(*smudging, variables={"GIT_LFS_SKIP_SMUDGE": "1"})
        texts = (
            split_lines(content)
            if len(content) <= self._store.ledger.line_limit and is_text(content)
            else None
        )
        if texts and blob.normalised and b"\r\n" not in content:
            texts = _with_line_ends(texts, weave)
            content = b"".join(texts)
        return Version(Kind.FILE, digest_of(content), mode, len(content)), texts

    def _version_that_cleans_to(self, blob: _Blob, weave: Weave) -> Version | None:
        """A clean filter may lose information, so this is surer than running its smudge filter."""
        versions = list({v.digest: v for v in _versions(weave) if v.kind is Kind.FILE}.values())
        for version in versions[:_VERSIONS_TO_CLEAN] + versions[_VERSIONS_TO_CLEAN:][-1:]:
            content = self._store.ledger.content(version)
            if (
                blob.git.run("hash-object", f"--path={blob.path}", "--stdin", stdin=content).decode().strip()
                == blob.name
            ):
                return version
        return None


def _versions(weave: Weave) -> list[Version]:
    """The newest first."""
    return [*(change.after for change in reversed(weave.changes.values())), weave.start]


def _only_visited(weave: Weave, version: Version) -> bool:
    """Whether the file had this content only between a change and its reversal, as during a stash."""
    arrivals = [
        is_visit(change, following)
        for change, following in pairwise([*weave.changes.values(), None])
        if change and change.after.digest == version.digest
    ]
    return weave.start.digest != version.digest and all(arrivals)


def _with_line_ends(texts: list[bytes], weave: Weave) -> list[bytes]:
    """Gives each line the end that it has on disk."""
    known = [*(line.text for line in weave.lines), *(line.latest_text for line in weave.living)]
    known[:0] = [line.other_form for line in weave.lines if line.other_form]
    on_disk = {text[:-2] + b"\n" if text.endswith(b"\r\n") else text: text for text in known}
    return [on_disk.get(text, text) for text in texts]


def _read_blobs(git: Git, paths: list[str], index: bool) -> Iterator[_Blob]:
    entries = _entries(git, paths, index)
    if not entries:
        return
    answers = git.fields(
        "check-attr", "-z", "--stdin", "text", "eol", *_FILTERING,
        stdin=b"".join(os.fsencode(path) + b"\0" for path in entries),
    )  # fmt: skip
    attributes = {(answers[i], answers[i + 1]): answers[i + 2] for i in range(0, len(answers), 3)}
    setting = git.run("config", "--get", "core.autocrlf", accept=(0, 1)).strip().lower()
    autocrlf = setting not in (b"", b"false", b"no", b"off", b"0")
    output = git.run(
        "cat-file", "--batch", stdin="".join(f"{name}\n" for _, name in entries.values()).encode()
    )
    at = 0
    for path, (mode, name) in entries.items():
        start = output.index(b"\n", at) + 1
        size, at = output[at:start].split()[-1], start
        if not size.isdigit():
            continue  # A partial clone that has not fetched it.
        at += int(size) + 1
        is_set = {
            key: attributes[path, key] not in ("unspecified", "unset") for key in ("text", "eol", *_FILTERING)
        }
        normalised = attributes[path, "text"] != "unset" and (autocrlf or is_set["text"] or is_set["eol"])
        filtered = any(is_set[key] for key in _FILTERING)
        yield _Blob(git, path, name, mode, output[start : at - 1], filtered, normalised)


def _entries(git: Git, paths: list[str], index: bool) -> dict[str, tuple[str, str]]:
    """The mode and object name of each of `paths` that git has."""
    listing = ("ls-files", "--stage", "-z") if index else ("ls-tree", "-r", "-z", "HEAD")
    if not index and not git.run("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)):
        return {}
    output = git.run(*listing, "--", *(paths if len(paths) <= _MAX_PATHSPECS else ()), variables=_LITERAL)
    wanted, entries = set(paths), {}
    for entry in os.fsdecode(output).split("\0")[:-1]:
        facts, _, path = entry.partition("\t")
        mode, second, third = facts.split()
        # In a conflict, stage 2 is ours.
        if path in wanted and mode != "160000" and (not index or third in "02"):
            entries[path] = (mode, second if index else third)
    return entries
