"""Plans for git: work into the index, or into a commit of its own."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from turnd.api.backend import Backend
from turnd.api.plans import Clash, LeftOut, PlannedFile, plan_shape
from turnd.api.shapes import Shape, line_text
from turnd.api.work import Work
from turnd.credentials import mask_credentials
from turnd.errors import BadUsage, StalePlan, TurndError
from turnd.git.process import Git, GitFailed
from turnd.model import Change, session_of
from turnd.plans.stage import StagePlan, entries_of, plan_stage
from turnd.store.store import Store
from turnd.text import headline, printable
from turnd.views.file_diff import status_of
from turnd.views.prompts import turn_agreed_to
from turnd.writing.commit import CommitOptions, check_repository, commit_alone
from turnd.writing.index import Entries, Index

__all__ = ["CommitPlan", "Committed", "GitFailed", "GitPlan", "IndexPlan"]

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


@dataclass(frozen=True, eq=False)
class GitPlan:
    subject: str
    files: Sequence[PlannedFile]  # Empty if git already has all of the work.
    left_out: Sequence[LeftOut]
    taken_along: Sequence[Change]
    already_undone: bool  # Some of the work has been undone.
    # Lines of the work that are no longer in the files, with who removed them.
    gone_included: Sequence[Clash]  # Git gets these lines anyway, unless `leave_out_gone` is set.
    gone_left_out: Sequence[Clash]
    _backend: Backend = field(repr=False)
    _plan: StagePlan = field(repr=False)

    def _shape(self, action: str) -> Shape:
        return plan_shape(action, self.subject, self.files, self.left_out, self.taken_along) | {
            name: [
                {"path": gone.path, "by": gone.change and gone.change.id, "text": line_text(text)}
                for gone in clashes
                for _, text in gone.lines
            ]
            for name, clashes in (
                ("gone_included", self.gone_included),
                ("gone_left_out", self.gone_left_out),
            )
        }


@dataclass(frozen=True, eq=False)
class IndexPlan(GitPlan):
    _indexes: Sequence[tuple[Git, Index, Entries]] = field(repr=False)  # Each as it was when planning.

    def to_json(self) -> Shape:
        return self._shape("stage")

    def _apply(self) -> Self:
        store = self._backend.store
        indexes = [(_unchanged(git, index, entries), entries) for git, index, entries in self._indexes]
        for index, listing in [(index, index.store_blobs(store, entries)) for index, entries in indexes]:
            index.update(listing)
        return self


@dataclass(frozen=True, eq=False)
class CommitPlan(GitPlan):
    repository: str  # The repository's folder, if it is nested in the workspace.
    _index: Index | None = field(repr=False)  # As it was when planning.
    _parent: bytes = field(repr=False)
    _options: CommitOptions

    @property
    def message(self) -> str:
        return self._options.message

    def with_options(
        self,
        message: str | None = None,
        *,
        edit: bool = False,
        interactive: bool = False,
        verify: bool = True,
        signoff: bool = False,
    ) -> Self:
        """`interactive` lends the terminal to git and its hooks, as `edit` does to git's editor."""
        options = self._options._replace(
            message=self.message if message is None else message,
            edit=edit,
            interactive=interactive or edit,
            flags=["--no-verify"] * (not verify) + ["--signoff"] * signoff,
        )
        return replace(self, _options=options)

    def may_ask(self) -> bool:
        """Whether the commit runs programs that may want the terminal: hooks, or a signer."""
        git = self._git
        hooks = git.root / os.fsdecode(git.run("rev-parse", "--git-path", "hooks").removesuffix(b"\n"))
        signs = git.run("config", "--bool", "commit.gpgsign", accept=(0, 1)) == b"true\n"
        return signs or any(os.access(hooks / name, os.X_OK) for name in _COMMIT_HOOKS)

    def check(self) -> None:
        """Raises if the commit could not be made just now."""
        if self.files:
            self._require_message()
            check_repository(self._git)

    def to_json(self) -> Shape:
        return self._shape("commit") | {"message": self.message, "repository": self.repository}

    @property
    def _git(self) -> Git:
        return self._plan.repositories.git(self.repository)

    def _require_message(self) -> None:
        if not (self.message.strip() or self._options.edit):
            raise BadUsage(
                f"There is no message, and {self.subject} has no prompt", "Give one with `-m TEXT`."
            )

    def _apply(self) -> "Committed":
        if not self.files:
            return Committed(self, None, ())
        self._require_message()
        git, shares = self._git, self._plan.repositories.shares
        entries = shares(entries_of(self._plan.files))[self.repository]
        staged = shares(entries_of(self._plan.index_files)).get(self.repository, {})
        if _head(git) != self._parent:
            raise StalePlan(
                "Another commit came in between, so nothing was committed", "Run the command again."
            )
        index = _unchanged(git, self._index, {**entries, **staged})
        return Committed(self, *commit_alone(self._backend.store, git, index, entries, staged, self._options))


class Committed(NamedTuple):
    plan: CommitPlan
    name: str | None  # The commit's short name. None if there was nothing to commit.
    altered: Sequence[str]  # The paths at which a hook made the commit differ from the plan.

    def to_json(self) -> Shape:
        return self.plan.to_json() | {"commit": self.name, "altered": self.altered}


def stage_plan(
    backend: Backend, work: Work, with_dependencies: bool, leave_out_gone: bool, current: bool
) -> IndexPlan:
    plan = plan_stage(work._core(), with_dependencies, leave_out_gone=leave_out_gone, current=current)
    shares = plan.repositories.shares(entries_of(plan.files))
    touched = plan.repositories.shares({change.path: None for change in work.changes})
    indexes = []
    for folder in sorted(shares.keys() | touched.keys()):
        git, entries = plan.repositories.git(folder), shares.get(folder, {})
        index = Index(git)
        index.refuse_unmerged(touched.get(folder, ()))
        index.check(entries, with_dependencies)
        indexes.append((git, index, entries))
    return IndexPlan(*_summary(plan), backend, plan, indexes)


def commit_plan(
    backend: Backend,
    work: Work,
    message: str | None,
    with_dependencies: bool,
    leave_out_gone: bool,
    current: bool,
) -> CommitPlan:
    plan = plan_stage(
        work._core(), with_dependencies, commit=True, leave_out_gone=leave_out_gone, current=current
    )
    folders = sorted(plan.repositories.shares(entries_of(plan.files)))
    if len(folders) > 1:
        names = ", ".join(folder or "the top one" for folder in folders)
        raise TurndError(
            f"A commit belongs to one repository, and {plan.subject} is in {len(folders)}: {names}",
            f"Commit each by itself, as in `turnctl commit SEL -- {folders[-1]}`.",
        )
    folder = next(iter(folders), "")
    git = plan.repositories.git(folder)
    message = _offered_message(backend.store, work) if message is None else message
    options = CommitOptions(message, may_displace=with_dependencies)
    index, parent = (Index(git), _head(git)) if folders else (None, b"")
    return CommitPlan(*_summary(plan), backend, plan, folder, index, parent, options)


def _summary(
    plan: StagePlan,
) -> tuple[str, list[PlannedFile], list[LeftOut], list[Change], bool, list[Clash], list[Clash]]:
    files = [
        PlannedFile(
            f.path, f.old_path, status_of(f.existed, f.entry.version.exists, f.path != f.old_path), f.changes
        )
        for f in plan.files
    ]
    return (
        plan.subject,
        files,
        plan.left_out,
        plan.taken_along,
        plan.already_undone,
        plan.gone_included,
        plan.gone_left_out,
    )


def _head(git: Git) -> bytes:
    return git.run("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1))


def _unchanged(git: Git, planned: Index | None, paths: Mapping[str, object]) -> Index:
    """The index as it is now. Raises if these paths were staged since planning, as writing would lose
    that."""
    index = Index(git)
    for path in paths:
        if planned and index.blobs.get(path) != planned.blobs.get(path):
            raise StalePlan(
                f"{path} changed in git's index after the plan was made, so nothing was written",
                "Run the command again.",
            )
    return index


def _offered_message(store: Store, work: Work) -> str:
    """A subagent's task or the first prompt as the subject, and the prompts in full below it.

    A prompt that is a mere "yes" is replaced by the earlier prompt that asked for the work.
    """
    working = {change.credit.turn for change in work.changes}
    asking = (turn_agreed_to(store, turn) or turn for turn in work.turns if turn.number in working)
    texts = [turn.prompt for turn in asking if turn.prompt]
    author = work.selector.author
    if session := session_of(author):
        texts[:0] = [
            sub.task for sub in store.sessions.subagents(session) if sub.author == author and sub.task
        ]
    texts = list(map(mask_credentials, texts))
    texts = [printable(text.strip().replace("\r\n", "\n"), keep="\n\t") for text in texts if text.strip()]
    if not texts:
        return ""
    first_line, _, rest = texts[0].partition("\n")
    subject = headline(first_line)
    body = [rest.strip() if subject == first_line.strip() else texts[0], *texts[1:]]
    return "\n\n".join(dict.fromkeys(filter(None, [subject, *body]))) + "\n"
