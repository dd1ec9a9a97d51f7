"""Parses a SEL, so that a mistyped one is refused before any history is read."""

from turnd.views.compound import is_own_word
from turnd.views.selection import HOW_TO_BEGIN, LATEST, PENDING, Selector, parse_selector

__all__ = ["HOW_TO_BEGIN", "LATEST", "PENDING", "Selector", "is_own_word", "parse_selector"]
