"""What an agent said and ran, briefly, as labelled facts."""

from collections.abc import Iterator, Mapping, Sequence

from turnctl.render.styles import Painter, Style
from turnd.api.story import Conversation
from turnd.text import counted, headline, printable

_LABEL = 10  # Columns.
_COMMANDS_LISTED = 6
_PIPED_WIDTH = 400


def fact_lines(facts: Mapping[str, Sequence[str]], paint: Painter, repeat: bool = False) -> Iterator[str]:
    """With `repeat`, each of a fact's lines has the label."""
    for label, lines in facts.items():
        for index, line in enumerate(lines):
            yield (paint(f"{label if repeat or not index else '':<{_LABEL}}", Style.DIM) + line).rstrip()


def excerpt(text: str | None, width: int | None, most: int = 8) -> list[str]:
    """The first rows of a text, safe to print beside a label."""
    lines = [printable(line.rstrip(), keep="\t") for line in (text or "").split("\n") if line.strip()]
    room = max(30, (width or _PIPED_WIDTH) - _LABEL)
    rows = lines
    if any(len(line) > room for line in lines):
        import textwrap

        rows = [row for line in lines for row in textwrap.wrap(line, room)]
    return rows if len(rows) <= most + 1 else [*rows[:most], f"… {counted(len(rows) - most, 'more line')}"]


def conversation_facts(conversation: Conversation, paint: Painter, width: int | None) -> dict[str, list[str]]:
    commands, tokens = conversation.commands or (), conversation.tokens
    ran = [
        f"$ {headline(command, max(30, (width or 160) - _LABEL - 16))}  "
        + paint("(no status)" if status is None else f"exit {status}", Style.RED if status else Style.DIM)
        for command, status in commands[-_COMMANDS_LISTED:]
    ]
    earlier = len(commands) - len(ran)
    cached = f" ({tokens.cached:,} cached)" if tokens and tokens.cached else ""
    used = tokens and f"{tokens.input:,} tokens in{cached}, {tokens.output:,} out"
    model = ", ".join(filter(None, [headline(conversation.model or ""), used]))
    return {
        "Ran": [f"… {counted(earlier, 'earlier command')}"] * bool(earlier) + ran,
        "Answer": excerpt(conversation.answer, width),
        "Model": [model] * bool(model),
        "Resume": [printable(conversation.resume)] if conversation.resume else [],
    }
