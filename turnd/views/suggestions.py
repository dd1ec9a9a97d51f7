"""What a mistyped selection probably meant."""

import re
import shlex

from rapidfuzz import fuzz, process

from turnd.model import OUTSIDE, TURNCTL
from turnd.store.store import Store
from turnd.views.selection import LATEST, PENDING, SELF

# The ways in which other tools write the same thing.
_SPELLINGS = {
    r"(?:#|t|turn ?)(\d+)": r"\1",
    r"(\d+) ?(?:-|:|\.\.\.|to) ?(\d+)": r"\1..\2",
    r"s(?:ession)? ?(\d+(?:\.\d+)?)": r"s\1",
    r"c(?:hange)? ?(\d+)": r"c\1",
    r"last|latest": LATEST,
    r"me|mine|you|user": OUTSIDE,
}


def likely_selection(store: Store, text: str) -> str | None:
    """The SEL that `text` probably meant, as it would be typed in a shell."""
    typed = text.strip().lower()
    for pattern, spelling in _SPELLINGS.items():
        if match := re.fullmatch(pattern, typed):
            return match.expand(spelling)
    if text and (store.files.tree([text.rstrip("/")]) or store.ledger.latest_of(text)):
        return f"{LATEST} -- {shlex.quote(text)}"
    sessions = store.sessions.select()
    meanings = {word: word for word in (PENDING, OUTSIDE, TURNCTL, SELF)}
    meanings |= {name.lower(): s.author for s in sessions for name in (s.agent, s.name) if name}
    close = process.extractOne(typed, list(meanings), scorer=fuzz.ratio, score_cutoff=70)
    return meanings[close[0]] if close else None
