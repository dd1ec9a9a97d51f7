"""The list of cases, and the steps that many of them take."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.lab.agent import load_agent
from tests.lab.isolation import HOME
from tests.lab.scenarios import ORDER, STRICT, does
from tests.lab.script import Edit, Reply, Write
from tests.lab.user import User

WITH_HOOKS = ("claude", "codex", "gemini", "opencode")
CHECK = Edit("src/checkout.py", ORDER, STRICT + ORDER)


class Case(NamedTuple):
    play: Callable[[User], None]
    agents: tuple[str, ...]
    by_default: bool  # If not, it is played only when it is named.
    without_hooks: bool  # Whether the terminal alone is enough for it.


CASES: dict[str, Case] = {}


def case(*agents: str, by_default: bool = True, without_hooks: bool = True):
    def register(play):
        CASES[play.__name__] = Case(play, agents, by_default, without_hooks)
        return play

    return register


def writes(path, text="x = 1\n", **more):
    return does("", Write(path, text), **more), Reply("Written.")


def add(u, name, **more):
    u.ask(f"Add the {name} module", *writes(f"src/{name}.py"), files=[f"src/{name}.py"], **more)


def add_hook(agent, event, command):
    """Gives an agent a hook of the user's own."""
    path = HOME / (".codex/hooks.json" if agent == "codex" else f".{agent}/settings.json")
    settings = json.loads(path.read_text()) if path.exists() else {}
    hooks = settings.setdefault("hooks", {}).setdefault(event, [])
    hooks.append({"hooks": [{"type": "command", "command": command}]})
    path.write_text(json.dumps(settings))
    load_agent(agent).review_hooks()
