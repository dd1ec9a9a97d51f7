"""Prompts that say nothing by themselves."""

import re

from turnd.model import Turn
from turnd.store.store import Store

_ASSENT = frozenset({
    "a", "again", "agreed", "ahead", "all", "alright", "and", "apply", "approved", "b", "both", "c", "carry",
    "continue", "correct", "course", "do", "exactly", "fine", "first", "fix", "for", "go", "good", "great",
    "implement", "it", "just", "last", "let's", "lgtm", "looks", "now", "of", "ok", "okay", "on", "one",
    "option", "perfect", "please", "proceed", "right", "second", "so", "sounds", "sure", "thanks", "that",
    "the", "them", "then", "third", "this", "those", "try", "with", "yeah", "yep", "yes",
})  # fmt: skip
_MOST_WORDS = 8
_MOST_STEPS = 5


def is_assent(prompt: str | None) -> bool:
    """Whether a prompt only agrees, like "yes", "ok, go ahead" or "option 2".

    One very short word counts too, in any language.
    """
    words = re.findall(r"[^\W\d]+(?:'s)?", (prompt or "")[:200].casefold())
    is_short_word = len(words) == 1 and len(words[0]) <= 3
    return bool(prompt) and len(words) <= _MOST_WORDS and (is_short_word or _ASSENT.issuperset(words))


def turn_agreed_to(store: Store, turn: Turn) -> Turn | None:
    """If a turn's prompt is only a "yes", the session's last turn before it that said more."""
    if not is_assent(turn.prompt):
        return None
    before = store.turns.select("session = ? AND number < ?", [turn.session, turn.number], _MOST_STEPS)
    return next((other for other in reversed(before) if other.prompt and not is_assent(other.prompt)), None)
