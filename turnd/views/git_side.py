"""What git holds of a file, in a commit or in the index, as lines of its weave.

Git keeps cleaned content (line ends, filters), and the ledger keeps the disk's, so git's is turned back
first. Each path is asked of the repository nearest to it. Where there is none, the start of the ledger stands
for the last commit. Nothing is written: no index, no object.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from turnd.git.blobs import GitBlob, last_commit_with, read_blobs
from turnd.git.names import names_in_git
from turnd.git.process import Git
from turnd.git.repositories import Repositories
from turnd.model import ABSENT, Change, Kind, Version
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.store.weaves import Weaves, text_lines
from turnd.textdiff.lines import is_text, split_lines
from turnd.weave.atoms import BASELINE
from turnd.weave.in_git import locate, positions_with
from turnd.weave.passing import is_passing, only_in_passing
from turnd.weave.replay import Weave
from turnd.weave.states import FileState, state_at

_VERSIONS_TO_CLEAN = 12  # Each costs a run of the user's filter.
# Seconds. An agent may change a file and commit in one command, before the change is recorded.
RECORDING_LAG = 60


class GitSide:
    """A commit, by default the last one, or with `index`, the index."""

    def __init__(self, store: Store, git: Git, index: bool = False, commit: str = "HEAD") -> None:
        self.repositories = Repositories(git)
        self._store = store
        self._commit = None if index else commit
        self._blobs: dict[str, GitBlob | None] = {}
        self._times: dict[str | None, int] = {None: 0}

    def load(self, paths: Iterable[str]) -> None:
        """Asks git about many paths at once, which `state` would otherwise do one by one."""
        wanted = {path: path for path in paths if path not in self._blobs}
        self._blobs |= dict.fromkeys(wanted)
        for folder, inner in self.repositories.shares(wanted).items():
            git = self.repositories.git(folder)
            names = names_in_git(git, inner)
            blobs = {blob.path: blob for blob in read_blobs(git, list(names.values()), self._commit)}
            self._blobs |= {inner[path]: blobs.get(name) for path, name in names.items()}

    def lacks(self, path: str) -> bool:
        self.load([path])
        return self._blobs[path] is None

    def texts(self, path: str) -> set[bytes] | None:
        """The lines that git has at a path, stripped. None where only a weave can tell."""
        if self.repositories.around(path) is None:
            return None
        self.load([path])
        blob = self._blobs[path]
        if blob and blob.filtered:
            return None
        return {line.strip() for line in split_lines(blob.content)} if blob else set()

    def agrees_with(self, other: "GitSide", weave: Weave) -> bool:
        """Whether both are sure to give the file the same `state`."""
        if weave.path in self._store.cached(Weaves).lineage.renamed:  # Other paths then have a say.
            return False
        self.load([weave.path])
        other.load([weave.path])
        return self._blobs[weave.path] == other._blobs[weave.path]

    def state(self, weave: Weave) -> FileState:
        """A weave's file as git has it, under the latest of its names that git knows.

        Git may have dropped a moved file's old name and lack its new one. The state then has no name, and the
        lines that git last had.
        """
        if self.repositories.around(weave.path) is None:
            return state_at(weave, BASELINE)
        names = _names(weave)
        self.load(names)
        # Git may take two names that differ only in case for one, and then has the file under the older.
        own = {(b.git.root, b.path): n for n in names if (b := self._blobs[n]) and self._is_its(weave, n)}
        held = list(own.values())
        blob = self._blobs[held[0]] if held else self._before_its_move(weave)
        if blob is None:
            return locate(weave, (), ABSENT, None)
        return locate(weave, held, *self.as_on_disk(blob, weave))

    def _is_its(self, weave: Weave, name: str) -> bool:
        """Whether git's file at `name` is this weave's.

        If several files have had the name, the best fit wins.
        """
        weaves = self._store.cached(Weaves)
        if name not in weaves.lineage.renamed or len(weaves.lineage.files_at(name)) < 2:
            return True
        best = max(weaves.all_at(name), key=lambda other: self._fit(other, name))
        return best.changes.keys() == weave.changes.keys()

    def _fit(self, weave: Weave, name: str) -> tuple[float, ...]:
        blob, names = self._blobs[name], _names(weave)
        assert blob
        self.load(names)
        version, texts = self.as_on_disk(blob, weave)
        positions = positions_with(weave, version, name)
        known = {line.text.strip() for line in weave.lines if not only_in_passing(weave, line)}
        overlap = sum(text.strip() in known for text in texts or ()) / len(texts or [b""])
        # What only a stash has shown is git's copy of some other file.
        is_real = not all(only_in_passing(weave, each) for each in weave.names.values())
        passing = {c.id for c, later in pairwise(weave.changes.values()) if is_passing(c, later)}
        needs_it = not any(self._blobs[newer] for newer in names[: names.index(name)])
        lasting = not passing.issuperset(positions)
        is_homeless = not positions and not any(self._blobs[other] for other in names if other != name)
        exact = 2 if positions else bool(positions_with(weave, version))
        likeness = (is_real, exact, is_homeless, bool(exact) or overlap)
        return *likeness, needs_it, weave.version.exists, lasting, max(positions, default=BASELINE)

    def _before_its_move(self, weave: Weave) -> GitBlob | None:
        move = next((change for change in weave.changes.values() if change.partner), None)
        folder = self.repositories.around(move.partner) if move and move.partner else None
        if not (move and move.partner and weave.version.exists) or folder is None:
            return None
        git, path = self.repositories.git(folder), move.partner[len(folder) :].lstrip("/")
        blob = self._blobs[move.partner] or next(read_blobs(git, [path], "HEAD"), None)
        if blob:  # The old name may now hold a copy of this file, or an unrelated file.
            return blob if positions_with(weave, self.as_on_disk(blob, weave)[0], move.partner) else None
        commit = last_commit_with(git, path, move.time - RECORDING_LAG)
        return next(read_blobs(git, [path], commit), None) if commit else None

    def is_older_than(self, change: Change, by: float = 0) -> bool:
        """Whether the last commit was made `by` seconds or more before `change`, and so cannot hold it."""
        folder = self.repositories.around(change.path)
        if folder not in self._times:
            asked = ("rev-list", "--timestamp", "--max-count=1", "HEAD", "--")
            answer = self.repositories.git(folder or "").run(*asked, accept=(0, 128))
            self._times[folder] = int(answer.split()[0]) if answer else 0
        return self._times[folder] + by < change.time

    def as_on_disk(self, blob: GitBlob, weave: Weave) -> tuple[Version, Sequence[bytes] | None]:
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

    def _version_that_cleans_to(self, blob: GitBlob, weave: Weave) -> Version | None:
        """The recorded version that git's clean filter turns into `blob`.

        That filter may lose information, so this is surer than running the smudge filter.
        """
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


def _names(weave: Weave) -> list[str]:
    """The newest first."""
    renames = (change.partner for change in reversed(weave.changes.values()) if change.partner)
    return list(dict.fromkeys([weave.path, *renames, *reversed(weave.names)]))


def _with_line_ends(texts: list[bytes], weave: Weave) -> list[bytes]:
    """Gives each line the end that it has on disk."""
    known = (line.text for line in (*weave.lines, *weave.living))
    on_disk = {text[:-2] + b"\n" if text.endswith(b"\r\n") else text: text for text in known}
    return [on_disk.get(text, text) for text in texts]
