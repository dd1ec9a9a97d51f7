"""The adapter for each agent that has hooks."""

from turnd.agents.hooks.adapter import Adapter, Origin
from turnd.agents.hooks.claude import ClaudeAdapter
from turnd.agents.hooks.codex import CodexAdapter
from turnd.agents.hooks.gemini import GeminiAdapter
from turnd.agents.hooks.opencode import OpenCodeAdapter

__all__ = ["ADAPTERS", "Adapter", "Origin"]

ADAPTERS: dict[str, type[Adapter]] = {
    "claude": ClaudeAdapter,
    "codex": CodexAdapter,
    "gemini": GeminiAdapter,
    "opencode": OpenCodeAdapter,
}
