"""SEL on the command line."""

from turnctl.invocation import Invocation
from turnd.history.selection import LATEST, Selection, parse_selector, resolve
from turnd.text import counted, headline


def select(invocation: Invocation, text: str | None, for_writing: bool = False) -> Selection:
    """Resolves SEL (by default `@`) with the paths after `--`, and warns of changes that may belong to it."""
    text = LATEST if text is None else text
    parse_selector(text)  # A mistyped SEL is a usage error even where nothing is recorded.
    selection = resolve(invocation.store, text, invocation.paths, lambda: invocation.git, for_writing)
    if unsure := selection.ambiguous:
        names = headline(", ".join(f"c{change.id} {change.path}" for change in unsure[:20]), 160)
        count = counted(len(unsure), "ambiguous change")
        invocation.output.say(f"Warning: {count} may be part of {selection.description}: {names}")
        invocation.output.say(
            f"Hint: If you know the author, run `turnctl assign c{unsure[0].id} --to AUTHOR`."
        )
    return selection
