"""What an agent said and ran in a turn. Whatever its hooks and transcript do not tell is None."""

import shlex
from typing import NamedTuple

_RESUMING = {
    "claude": ("claude", "--resume"),
    "codex": ("codex", "resume"),
    "gemini": ("gemini", "--resume"),
    "opencode": ("opencode", "--session"),
}


class TokenCounts(NamedTuple):
    """Summed over the requests to the model. `input` includes `cached`, and `output` includes reasoning."""

    input: int = 0
    cached: int = 0
    output: int = 0


class ShellCommand(NamedTuple):
    command: str
    status: int | None = None  # None if it still runs, was stopped, or the agent does not tell.


class Conversation(NamedTuple):
    answer: str | None = None  # The last thing that the agent said.
    commands: tuple[ShellCommand, ...] | None = None
    model: str | None = None
    tokens: TokenCounts | None = None
    agent: str | None = None
    key: str | None = None  # The agent's own id. One session goes through several, with /clear or /resume.

    @property
    def resume(self) -> str | None:
        """The command line that takes this conversation up again."""
        words = _RESUMING.get(self.agent or "")
        return shlex.join([*words, self.key]) if words and self.key and self.key[0] != "-" else None

    def to_json(self) -> dict[str, object]:
        return {
            "answer": self.answer,
            "commands": None if self.commands is None else [one._asdict() for one in self.commands],
            "model": self.model,
            "tokens": self.tokens._asdict() if self.tokens else None,
            "resume": self.resume,
        }
