"""What the lab needs to know of an agent. Each module of agents/ defines one, as `AGENT`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from tests.lab.script import Reply, Scenario

NAMES = ("claude", "codex", "gemini", "opencode", "aider")
PLACEHOLDER_KEY = "lab-placeholder-not-a-real-key"

_USUAL_KEYS = {
    "submit": ["Enter"],
    "approve": ["Enter"],
    "deny": ["Escape"],
    "interrupt": ["Escape"],
    "clear": ["C-u"],
    "quit": ["/exit", "Enter"],
}


@dataclass(frozen=True)
class Agent:
    # Its screen, as regular expressions, and its keys where they are not the usual, by tmux's names.
    ready: str
    dialog: str
    # Writes its settings, given the model's address, whether to ask before acting, and a command to log
    # hooks with. Returns its command line and environment variables.
    launch: Callable[[str, bool, Path | None], tuple[list[str], dict[str, str]]]
    # Its model's wire format: what the user said in a request, and a reply as server-sent events.
    user_texts: Callable[[dict], list[str]]
    stream: Callable[[Reply, dict], Iterator[str]]
    transcripts: list[str]  # Globs under the home folder.
    # The answer to a request that is no part of the scenario, such as one for a title.
    aside: Callable[[str, dict], dict | None] = lambda path, body: None
    keys: dict[str, list[str]] = field(default_factory=dict)
    idle: str | None = None  # For an agent that does its work after the model's last reply.
    adapt: Callable[[Scenario], Scenario] = lambda scenario: scenario
    has_subagents: bool = True
    has_background_subagents: bool = True
    has_hooks: bool = True
    review_hooks: Callable[[], None] = lambda: None  # What its user must do before installed hooks run.

    def keys_for(self, action: str) -> list[str]:
        """A name that is no action is itself a key, or text."""
        return (_USUAL_KEYS | self.keys).get(action, [action])

    def can_play(self, scenario: Scenario) -> bool:
        return all(
            self.has_subagents and (self.has_background_subagents or not subagent.background)
            for subagent in scenario.subagents
        )


def load_agent(name: str) -> Agent:
    return import_module(f"tests.lab.agents.{name}").AGENT
