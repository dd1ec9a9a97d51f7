"""What commands do before they read the history: catch up with the disk, and resolve SEL."""

from turnctl.invocation import Invocation
from turnd.errors import TurndError
from turnd.history.selection import LATEST, PENDING, Selection, parse_selector, resolve
from turnd.text import counted, headline, printable


def catch_up_if_possible(invocation: Invocation) -> None:
    """For views of the disk as it is now. Without a daemon, they show what was last recorded."""
    invocation.require_history()
    try:
        invocation.catch_up()
    except TurndError as error:
        invocation.output.say(f"Note: showing the files as last recorded. {printable(error.message)}")


def select(invocation: Invocation, text: str | None, for_writing: bool = False) -> Selection:
    """Resolves SEL (by default `@`) with the paths after `--`, and warns of changes that may belong to it."""
    text = LATEST if text is None else text
    parse_selector(text)  # A mistyped SEL is a usage error even where nothing is recorded.
    if text == PENDING:
        invocation.await_audit()  # What a turn has just erased is pending.
    selection = resolve(invocation.store, text, invocation.paths, lambda: invocation.git, for_writing)
    if unsure := selection.ambiguous:
        names = headline(", ".join(f"c{change.id} {change.path}" for change in unsure[:20]), 160)
        count = counted(len(unsure), "ambiguous change")
        invocation.output.say_once(
            f"Warning: {count} may be part of {selection.description}: {names}\n"
            f"Hint: If you know the author, run `turnctl assign c{unsure[0].id} --to AUTHOR`."
        )
    return selection
