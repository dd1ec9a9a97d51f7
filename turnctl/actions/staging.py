"""Giving work to git: into the index, or into a commit of its own."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from turnctl.actions import work_of
from turnctl.invocation import Invocation
from turnd.errors import BadUsage, TurndError
from turnd.history.selection import Selection
from turnd.history.staging import StagePlan, entries_of, plan_stage
from turnd.model import session_of
from turnd.store.store import Store
from turnd.text import headline, printable
from turnd.writing.commit import CommitOptions, check_repository, commit_alone
from turnd.writing.index import Index


class Committed(NamedTuple):
    plan: StagePlan  # With no `files`, there was nothing to commit.
    name: str | None = None  # The commit's short name.
    repository: str = ""  # Its folder, if it is nested in the workspace.
    altered: Sequence[str] = ()  # The paths at which a hook made the commit differ from the plan.


def stage(
    invocation: Invocation,
    selection: Selection,
    hunks: Collection[int] | None = None,
    *,
    with_dependencies: bool = False,
    dry_run: bool = False,
) -> StagePlan:
    """With no `files` in the result, there was nothing to stage."""
    plan = plan_stage(work_of(invocation, selection, hunks), with_dependencies)
    shares = plan.repositories.shares(entries_of(plan.files))
    touched = plan.repositories.shares({change.path: None for change in selection.changes})
    indexes = []
    for folder in sorted(shares.keys() | touched.keys()):
        index, entries = Index(plan.repositories.git(folder)), shares.get(folder, {})
        index.refuse_unmerged(touched.get(folder, ()))
        index.check(entries, with_dependencies)
        indexes.append((index, entries))
    if not dry_run:
        for index, listing in [(i, i.store_blobs(invocation.store, entries)) for i, entries in indexes]:
            index.update(listing)
    return plan


def commit(
    invocation: Invocation,
    selection: Selection,
    hunks: Collection[int] | None = None,
    *,
    message: str | None = None,
    edit: bool = False,
    interactive: bool = False,
    flags: Sequence[str] = (),
    with_dependencies: bool = False,
    dry_run: bool = False,
) -> Committed:
    """The message defaults to `offered_message`. `interactive` lends git the terminal, as `edit` needs."""
    store = invocation.store
    plan = plan_stage(work_of(invocation, selection, hunks), with_dependencies, commit=True)
    shares = plan.repositories.shares(entries_of(plan.files))
    if not shares:
        return Committed(plan)
    if len(shares) > 1:
        names = ", ".join(folder or "the top one" for folder in sorted(shares))
        raise TurndError(
            f"A commit belongs to one repository, and {plan.subject} is in {len(shares)}: {names}",
            f"Commit each by itself, as in `turnctl commit SEL -- {max(shares)}`.",
        )
    ((folder, entries),) = shares.items()
    git = plan.repositories.git(folder)
    message = offered_message(store, selection) if message is None else message
    if not message.strip() and not edit:
        raise BadUsage(f"There is no message, and {plan.subject} has no prompt", "Give one with `-m TEXT`.")
    if dry_run:
        check_repository(git)
        return Committed(plan, None, folder)
    staged = plan.repositories.shares(entries_of(plan.index_files)).get(folder, {})
    options = CommitOptions(message, edit, interactive or edit, flags, with_dependencies)
    name, altered = commit_alone(store, git, entries, staged, options)
    return Committed(plan, name, folder, altered)


def offered_message(store: Store, selection: Selection) -> str:
    """A subagent's task or the first prompt as the subject, and the prompts in full below it."""
    working = {change.credit.turn for change in selection.changes}
    texts = [turn.prompt for turn in selection.turns if turn.prompt and turn.number in working]
    author = selection.selector.author
    if session := session_of(author):
        texts[:0] = [
            sub.task for sub in store.sessions.subagents(session) if sub.author == author and sub.task
        ]
    texts = [printable(text.strip().replace("\r\n", "\n"), keep="\n\t") for text in texts if text.strip()]
    if not texts:
        return ""
    first_line, _, rest = texts[0].partition("\n")
    subject = headline(first_line)
    body = [rest.strip() if subject == first_line.strip() else texts[0], *texts[1:]]
    return "\n\n".join(dict.fromkeys(filter(None, [subject, *body]))) + "\n"
