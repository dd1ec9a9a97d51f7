"""Authors as people see them: a label, a description, and a colour that is the same in every view."""

from turnctl.render.styles import Painter, Style
from turnd.model import GIT, OUTSIDE, TURNCTL, Credit, Evidence, Session, Subagent, is_subagent, session_of
from turnd.store.store import Store
from turnd.text import headline, printable

UNKNOWN = "unknown"

# Of the 256 colours: mid tones, none of them the red or green of a diff.
_PALETTE = (33, 170, 37, 172, 99, 168, 67, 136, 133, 30)
_OTHERS = {
    OUTSIDE: "you, an editor, or another program",
    GIT: "a pull, checkout, merge or rebase",
    TURNCTL: "an undo, redo, restore or discard",
    None: "older than the history, forgotten, or not captured",
}
_GUESSES = {Evidence.SHELL: "inferred from a shell command", Evidence.TIMING: "inferred from timing"}


def author_color(author: str | None) -> int | None:
    """A number from the 256-colour palette for a session or subagent; None for other authors."""
    if author is None or (session := session_of(author)) is None:
        return None
    subagent = int(author.partition(".")[2] or 0)
    return _PALETTE[(session - 1 + 3 * subagent) % len(_PALETTE)]


def caveat(credit: Credit) -> str | None:
    """Why a credit is less than certain, if it is."""
    if credit.evidence is Evidence.AMBIGUOUS:
        return f"ambiguous: {' or '.join(credit.candidates)}"
    return _GUESSES.get(credit.evidence)


class Authors:
    def __init__(self, store: Store, paint: Painter) -> None:
        self._store = store
        self._paint = paint
        self._sessions: dict[int, Session | None] = {}

    def session(self, number: int | None) -> Session | None:
        if number is None:
            return None
        if number not in self._sessions:
            self._sessions[number] = self._store.sessions.find(number)
        return self._sessions[number]

    def agent(self, author: str | None) -> str | None:
        session = self.session(session_of(author))
        return session.agent if session else None

    def subagent(self, author: str | None) -> Subagent | None:
        known = self._store.sessions.subagents(session_of(author) or 0) if is_subagent(author) else []
        return next((subagent for subagent in known if subagent.author == author), None)

    def label(self, author: str | None) -> str:
        """`s2 claude`, unpainted."""
        agent = self.agent(author)
        return f"{author} {printable(agent)}" if agent else author or UNKNOWN

    def description(self, author: str | None) -> str:
        """A session's name, or a subagent's task and type, unpainted."""
        if subagent := self.subagent(author):
            kind = f"{headline(subagent.type, 30)} subagent" if subagent.type else "subagent"
            return f"{headline(subagent.task, 60)} ({kind})" if subagent.task else kind
        if session := self.session(session_of(author)):
            return headline(session.name or "", 60)
        return _OTHERS.get(author, "")

    def painted(self, author: str | None, text: str | None = None) -> str:
        """The label, or other text, in the author's colour."""
        color = author_color(author)
        style = f"38;5;{color}" if color else Style.BOLD if author == OUTSIDE else Style.DIM
        return self._paint(self.label(author) if text is None else text, style)
