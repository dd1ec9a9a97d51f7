"""What each agent's hooks and transcripts tell of the model's responses, and of commands' exit statuses.

None of these formats is published, so whatever is not recognised is passed over.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import ClassVar, NamedTuple

from turnd.agents.hooks.fields import Fields
from turnd.agents.hooks.growing_file import GrowingFile
from turnd.conversation import TokenCounts

_MOST_TRANSCRIPTS = 16


class ModelResponse(NamedTuple):
    """A response of the model. If it is reported several times, it has the same `key` each time.

    No `time` means just now.
    """

    key: str = ""
    time: float | None = None
    text: str = ""
    model: str = ""
    tokens: TokenCounts | None = None


class CommandExit(NamedTuple):
    call: str
    status: int


Told = ModelResponse | CommandExit


class ResponseReader:
    """Reads the hooks of Claude Code and Codex, and follows the transcripts that any agent's hooks name."""

    markers: ClassVar[tuple[str, ...]] = ()  # Only a record that holds one of them is parsed.

    def __init__(self) -> None:
        self._own = ""
        self._transcripts: dict[str, GrowingFile] = {}

    def hear(self, hook: Fields) -> list[Told]:
        """The transcripts come first, since the hook is the later news."""
        if not hook.text("agent_id"):
            self._own = hook.text("transcript_path") or self._own
        for path in filter(None, [*self._subagent_transcripts(hook), self._own]):
            self._transcripts[path] = self._transcripts.pop(path, GrowingFile())
        self._transcripts = dict(list(self._transcripts.items())[-_MOST_TRANSCRIPTS:])
        return [*self.follow(), *self._of_hook(hook)]

    def follow(self) -> list[Told]:
        """What the transcripts have gained. A subagent's tokens count, but it does not answer the user."""
        return [
            told._replace(text="", model="")
            if isinstance(told, ModelResponse) and path != self._own
            else told
            for path, transcript in self._transcripts.items()
            for record in transcript.new_records(path, self.markers)
            if (time := _time_of(record))
            for told in self._of_record(record, time)
        ]

    def exit_status(self, hook: Fields) -> int | None:
        """Of the command whose end `hook` tells."""
        return None

    def _subagent_transcripts(self, hook: Fields) -> list[str]:
        return [hook.text("agent_transcript_path"), hook.text("transcript_path")]

    def _of_hook(self, hook: Fields) -> Iterator[Told]:
        if not hook.text("agent_id") and hook.text("hook_event_name") in ("UserPromptSubmit", "Stop"):
            yield ModelResponse(text=hook.text("last_assistant_message"), model=hook.text("model"))

    def _of_record(self, record: Fields, time: float) -> Iterator[Told]:
        yield from ()


class ClaudeResponses(ResponseReader):
    markers = ('"usage"',)

    def exit_status(self, hook: Fields) -> int | None:
        if hook.text("hook_event_name") == "PostToolUseFailure":
            found = re.match(r"Exit code (\d{1,3})\b", hook.text("error"))
            return int(found[1]) if found else None
        # It takes some statuses for a success, such as grep's 1, and then tells only what they mean.
        response = hook["tool_response"]
        unsure = response.flag("interrupted") or response.text("returnCodeInterpretation")
        return 0 if hook.text("hook_event_name") == "PostToolUse" and not unsure else None

    def _of_record(self, record: Fields, time: float) -> Iterator[Told]:
        message = record["message"]
        model, usage = message.text("model"), message["usage"]
        if record.text("type") == "assistant" and model != "<synthetic>":
            cached = _count(usage, "cache_read_input_tokens")
            fresh = _count(usage, "input_tokens", "cache_creation_input_tokens")
            tokens = TokenCounts(fresh + cached, cached, _count(usage, "output_tokens"))
            yield ModelResponse(message.text("id"), time, _text_of(message), model, tokens)


class CodexResponses(ResponseReader):
    markers = ('"token_usage_record"', '"AgentMessage"', '"CommandExecution"')

    def _of_record(self, record: Fields, time: float) -> Iterator[Told]:
        payload = record["payload"]
        item, usage = payload["item"], payload["usage"]
        if record.text("type") == "token_usage_record":
            counts = (_count(usage, f"{kind}_tokens") for kind in ("input", "cached_input", "output"))
            yield ModelResponse(
                payload.text("response_id"), time, "", payload.text("model"), TokenCounts(*counts)
            )
        elif item.text("type") == "AgentMessage":
            yield ModelResponse(item.text("id"), time, _text_of(item))
        elif item.text("type") == "CommandExecution" and (status := _status(item, "exit_code")) is not None:
            yield CommandExit(item.text("id"), status)


class GeminiResponses(ResponseReader):
    """Its hook's `prompt_response` repeats pieces of the answer, so only the transcript is used."""

    markers = ('"tokens"',)
    _ENDING = re.compile(
        r"(?:\nExit Code: (\d{1,3}))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?"
        r"\nProcess Group PGID: \d+\s*(?:<.*>)?\Z"
    )

    def exit_status(self, hook: Fields) -> int | None:
        """The status follows the output, and is left out when it is 0."""
        ending = self._ENDING.search(hook["tool_response"].text("llmContent")[-1000:])
        if ending is None or ending[2]:
            return None
        return int(ending[1]) if ending[1] else None if hook["tool_response"].raw.get("error") else 0

    def _subagent_transcripts(self, hook: Fields) -> list[str]:
        session = hook.text("session_id")
        if hook.text("hook_event_name") == "AfterAgent" and self._own and "/" not in session:
            with suppress(OSError, ValueError):
                found = (Path(self._own).parent / session).glob("*.jsonl")
                return list(map(str, sorted(found, key=lambda path: path.stat().st_mtime)))
        return []

    def _of_record(self, record: Fields, time: float) -> Iterator[Told]:
        if record.text("type") == "gemini" and record.text("model"):
            used = record["tokens"]
            tokens = TokenCounts(
                _count(used, "input", "tool"), _count(used, "cached"), _count(used, "output", "thoughts")
            )
            yield ModelResponse(record.text("id"), time, record.text("content"), record.text("model"), tokens)


class OpenCodeResponses(ResponseReader):
    """Our plugin gathers the responses, and sends them when a session falls idle."""

    def exit_status(self, hook: Fields) -> int | None:
        return _status(hook, "exit")

    def _of_hook(self, hook: Fields) -> Iterator[Told]:
        for response in hook.each("responses"):
            used, own = response["tokens"], response.text("sessionID") == hook.text("root")
            fresh = _count(used, "input") + _count(used["cache"], "write")
            cached = _count(used["cache"], "read")
            tokens = TokenCounts(fresh + cached, cached, _count(used, "output", "reasoning"))
            text, model = (response.text(name) if own else "" for name in ("text", "modelID"))
            yield ModelResponse(response.text("id"), _count(response, "created") / 1000, text, model, tokens)


RESPONSE_READERS: dict[str, type[ResponseReader]] = {
    "claude": ClaudeResponses,
    "codex": CodexResponses,
    "gemini": GeminiResponses,
    "opencode": OpenCodeResponses,
}


def _time_of(record: Fields) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(record.text("timestamp")).timestamp()
    return None


def _text_of(message: Fields) -> str:
    return "".join(block.text("text") for block in message.each("content"))


def _count(fields: Fields, *names: str) -> int:
    return sum(n for n in map(fields.raw.get, names) if isinstance(n, int) and 0 <= n < 1 << 48)


def _status(fields: Fields, name: str) -> int | None:
    status = fields.raw.get(name)
    return status if isinstance(status, int) and 0 <= status < 256 else None
