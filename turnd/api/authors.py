"""What is known about authors: `s2`, `s2.1`, `outside`, `git`, `turnctl`, and None for an unknown one."""

from turnd.api.backend import Backend
from turnd.model import GIT, OUTSIDE, TURNCTL, Credit, Evidence, Session, Subagent, is_subagent, session_of
from turnd.store.reading import sessions_by_prefix
from turnd.text import headline, printable

UNKNOWN = "unknown"

_OTHERS = {
    OUTSIDE: "you, an editor, or another program",
    GIT: "a pull, checkout, merge or rebase",
    TURNCTL: "an undo, redo, restore or discard",
    None: "older than the history, forgotten, or not captured",
}
_GUESSES = {Evidence.SHELL: "inferred from a shell command", Evidence.TIMING: "inferred from timing"}


def caveat(credit: Credit) -> str | None:
    """Why a credit is less than certain, if it is."""
    if credit.evidence is Evidence.AMBIGUOUS:
        return f"ambiguous: {' or '.join(credit.candidates)}"
    return _GUESSES.get(credit.evidence)


class AuthorDirectory:
    """Looks up authors' names. It caches the sessions that it reads, so make a new one for each view."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._sessions: dict[int, Session | None] = {}

    def session(self, number: int | None) -> Session | None:
        if number is None:
            return None
        if number not in self._sessions:
            self._sessions[number] = self._backend.store.sessions.find(number)
        return self._sessions[number]

    def sessions_starting(self, prefix: str) -> list[Session]:
        """The sessions whose author name, such as `s12`, starts with `prefix`. Oldest first."""
        return sessions_by_prefix(self._backend.store, prefix)

    def agent(self, author: str | None) -> str | None:
        session = self.session(session_of(author))
        return session.agent if session else None

    def subagents(self, session: int) -> list[Subagent]:
        return self._backend.store.sessions.subagents(session)

    def subagent(self, author: str | None) -> Subagent | None:
        known = self.subagents(session_of(author) or 0) if is_subagent(author) else []
        return next((subagent for subagent in known if subagent.author == author), None)

    def label(self, author: str | None) -> str:
        """`s2 claude`, safe to print."""
        agent = self.agent(author)
        return f"{author} {printable(agent)}" if agent else author or UNKNOWN

    def description(self, author: str | None) -> str:
        """A session's name, or a subagent's task and type, safe to print."""
        if subagent := self.subagent(author):
            kind = f"{headline(subagent.type, 30)} subagent" if subagent.type else "subagent"
            return f"{headline(subagent.task, 60)} ({kind})" if subagent.task else kind
        if session := self.session(session_of(author)):
            return headline(session.name or "", 60)
        return _OTHERS.get(author, "")
