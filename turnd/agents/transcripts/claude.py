"""One transcript of Claude Code's, as steps. The format is not published, so unknown records are skipped."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from turnd.agents.hooks import tools
from turnd.agents.hooks.claude import without_paste_tags
from turnd.agents.hooks.fields import Fields
from turnd.agents.transcripts.records import UnreadRecords, records, subagent_facts
from turnd.agents.transcripts.shell import looks_like_a_write
from turnd.agents.transcripts.steps import (
    Delegated,
    Edited,
    Event,
    Named,
    PatchHunk,
    Prompted,
    Ran,
    Stopped,
    TranscriptStep,
)
from turnd.model import Approval, NameSource, Outcome

_EDIT_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
_MODES = {
    "default": Approval.DECIDED,
    "plan": Approval.DECIDED,
    "acceptEdits": Approval.AUTO,
    "auto": Approval.AUTO,
    "bypassPermissions": Approval.AUTO,
    "dontAsk": Approval.AUTO,
}
_NOT_PROMPTS = ("<task-notification>", "<local-command-", "<bash-", "<system-reminder>")
_INTERRUPTED = "[Request interrupted by user"
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
_CALLS_AWAITED = 64
_LAST_LINE = 1_000_000
_LAST_MOMENT = 1 << 35


class Transcript:
    def __init__(self, path: Path, damage: UnreadRecords) -> None:
        self._path = path
        self._damage = damage
        self._subagent = path.stem.removeprefix("agent-") if path.stem.startswith("agent-") else None
        self._session = next((p.parent.name for p in path.parents[:3] if p.name == "subagents"), path.stem)
        self._time = 0.0
        self._mode = ""
        self._calls: dict[str, Fields] = {}
        self._slash_command: TranscriptStep | None = None  # A turn only if the model answers it.
        self._names: dict[NameSource, str] = {}

    def steps(self) -> Iterator[TranscriptStep]:
        for record in records(self._path, self._damage):
            self._mode = record.text("permissionMode") or self._mode
            with suppress(ValueError, OverflowError, OSError):
                moment = datetime.fromisoformat(record.text("timestamp")).timestamp()
                self._time = max(self._time, moment if moment < _LAST_MOMENT else 0)
            yield from self._read(record)
        for source, name in self._names.items():
            yield TranscriptStep(None, self._time, self._session, None, "", Named(name, source))

    def _read(self, record: Fields) -> Iterator[TranscriptStep]:
        match record.text("type"):
            case "assistant":
                yield from self._reply(record)
            case "user":
                yield from self._user(record)
            case "attachment" if record["attachment"].text("type") == "queued_command":
                text = _text_of(record["attachment"], "prompt")
                if text and not text.lstrip().startswith(_NOT_PROMPTS):
                    yield self._step(record, Prompted(without_paste_tags(text), steers=True))
            case "custom-title" if name := record.text("customTitle"):
                self._names[NameSource.USER] = name
            case "ai-title" if name := record.text("aiTitle"):
                self._names[NameSource.AGENT] = name

    def _step(self, record: Fields, event: Event, key: str = "") -> TranscriptStep:
        session = record.text("sessionId") or self._session
        inline = (record.text("agentId") or "sidechain") if record.flag("isSidechain") else None
        key = key or record.text("uuid")
        return TranscriptStep(
            key or None, self._time, session, self._subagent or inline, record.text("promptId"), event
        )

    def _reply(self, record: Fields) -> Iterator[TranscriptStep]:
        if self._slash_command:
            yield self._slash_command
            self._slash_command = None
        calls = [block for block in record["message"].each("content") if block.text("type") == "tool_use"]
        for call in calls:
            if call.text("name") in _EDIT_TOOLS or call.text("name") == "Bash":
                self._calls[call.text("id")] = call
        while len(self._calls) > _CALLS_AWAITED:
            del self._calls[next(iter(self._calls))]
        if not calls:
            failed = record.flag("isApiErrorMessage")
            yield self._step(record, Stopped(Outcome.ERROR if failed else Outcome.COMPLETED))

    def _user(self, record: Fields) -> Iterator[TranscriptStep]:
        results = [
            block for block in record["message"].each("content") if block.text("type") == "tool_result"
        ]
        for result in results:
            call = self._calls.pop(result.text("tool_use_id"), None)
            if call and (event := self._outcome(call, result, record)):
                yield self._step(record, event, call.text("id"))
        if results or record.flag("isMeta") or record.flag("isCompactSummary"):
            return
        text = _text_of(record["message"], "content").strip()
        if self._subagent or record.flag("isSidechain"):
            facts = subagent_facts(self._path)
            task = facts.text("description") or tools.first_line(text)
            yield self._step(record, Delegated(task, facts.text("agentType")))
        elif text.startswith(_INTERRUPTED):
            yield self._step(record, Stopped(Outcome.DENIED if "tool use" in text else Outcome.INTERRUPTED))
        elif text.startswith("<command-"):
            self._slash_command = self._step(record, Prompted(" ".join(_SLASH_COMMAND.findall(text)).strip()))
        elif text.startswith(_NOT_PROMPTS) or record["origin"].text("kind") not in ("", "human"):
            self._slash_command = None
        else:
            self._slash_command = None
            yield self._step(record, Prompted(without_paste_tags(text)))

    def _outcome(self, call: Fields, result: Fields, record: Fields) -> Edited | Ran | None:
        failed, approval = result.flag("is_error"), self._approval(record["permissionDecision"])
        if call.text("name") != "Bash":
            return None if failed else _edit(call, record, approval)
        command = call["input"].text("command")
        ran = not failed or _text_of(result, "content").startswith("Exit code")
        if not (ran and looks_like_a_write(command)):
            return None
        # Accepting edits says nothing of commands.
        by_mode = self._mode == "acceptEdits" and not record["permissionDecision"].raw
        return Ran(command, Approval.UNKNOWN if by_mode else approval)

    def _approval(self, decision: Fields) -> Approval:
        """Newer releases record who allowed each call. Older ones leave only the mode to go by."""
        if source := decision.text("source"):
            asked = source.startswith("user") and decision.text("reasonType") not in ("rule", "mode")
            return Approval.DECIDED if asked else Approval.AUTO
        return _MODES.get(self._mode, Approval.UNKNOWN)


def _text_of(fields: Fields, name: str) -> str:
    return fields.text(name) or "\n".join(block.text("text") for block in fields.each(name))


def _edit(call: Fields, record: Fields, approval: Approval) -> Edited | None:
    tool, arguments, result = call.text("name"), call["input"], record["toolUseResult"]
    path = tools.absolute(arguments.text("file_path") or arguments.text("notebook_path"), record.text("cwd"))
    if path is None:
        return None
    original = result.maybe("originalFile") if tool != "NotebookEdit" else result.maybe("original_file")
    edit = Edited(tool, path, approval, original, hunks=list(_hunks(result)))
    if tool == "NotebookEdit":
        return edit._replace(content=result.maybe("updated_file"))
    if tool == "Write":
        # The result has what was written, which the user may have altered in the dialog.
        content = (result if result.maybe("content") is not None else arguments).maybe("content")
        return edit._replace(content=content, created=result.text("type") == "create")
    if replacement := tools.replacement(result, "oldString", "newString", "replaceAll"):
        return edit._replace(replacements=[replacement])
    steps = arguments.each("edits") or [arguments]
    wanted = (tools.replacement(step, "old_string", "new_string", "replace_all") for step in steps)
    return edit._replace(replacements=list(filter(None, wanted)))


def _hunks(result: Fields) -> Iterator[PatchHunk]:
    for hunk in result.each("structuredPatch"):
        old_start, new_start, lines = (hunk.raw.get(name) for name in ("oldStart", "newStart", "lines"))
        if isinstance(old_start, int) and isinstance(new_start, int) and isinstance(lines, list):
            old, new = (
                [line[1:] for line in lines if isinstance(line, str) and line[:1] in (" ", sign)]
                for sign in "-+"
            )
            first_old, first_new = (min(max(0, start - 1), _LAST_LINE) for start in (old_start, new_start))
            yield PatchHunk(first_old, old, first_new, new)
