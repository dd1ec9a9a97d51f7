"""Who wrote each line of a file."""

from typing import NamedTuple

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend
from turnd.api.shapes import Shape, line_text
from turnd.model import Credit, Evidence
from turnd.text import headline
from turnd.views import blame as blaming

_OLDER = Credit(None, Evidence.NONE)


class LineOrigin(NamedTuple):
    line: int  # From 1.
    text: str | None  # Without its end. None for content that has no lines, which is blamed whole.
    change: int | None  # None if it is older than the history.
    credit: Credit
    agent: str | None
    prompt: str | None  # Its start, on one line.

    @property
    def author(self) -> str | None:
        return self.credit.author

    @property
    def turn(self) -> int | None:
        return self.credit.turn

    @property
    def evidence(self) -> Evidence | None:
        return self.credit.evidence if self.credit.author else None

    def to_json(self) -> Shape:
        return {
            "line": self.line,
            "text": self.text,
            "change": self.change,
            "author": self.author,
            "turn": self.turn,
            "agent": self.agent,
            "prompt": self.prompt,
            "evidence": self.evidence,
        }


def blame(backend: Backend, path: str, through_layout: bool) -> list[LineOrigin]:
    store, authors = backend.store, AuthorDirectory(backend)

    def about(credit: Credit) -> tuple[Credit, str | None, str | None]:
        turn = store.turns.find(credit.turn) if credit.turn else None
        prompt = headline(turn.prompt, 200) if turn and turn.prompt else None
        return credit, authors.agent(credit.author), prompt

    lines = blaming.blame(store, path, through_layout)
    credits = {line.change.id: line.change.credit for line in lines if line.change}
    facts = {change: about(credit) for change, credit in [(None, _OLDER), *credits.items()]}
    return [
        LineOrigin(line.number, None if line.text is None else line_text(line.text), change, *facts[change])
        for line in lines
        for change in [line.change.id if line.change else None]
    ]
