"""SEL as typed, for checking it before any history is read."""

from turnd.views.selection import HOW_TO_BEGIN, LATEST, PENDING, Selector, parse_selector

__all__ = ["HOW_TO_BEGIN", "LATEST", "PENDING", "Selector", "parse_selector"]
