"""Transcripts replayed into a temporary store, so that every view of a ledger works on them.

Only edit tools leave their changes in a transcript. Where one edit's result is not the next one's original,
someone else changed the file, and that is an `outside` change. Memory does not grow with the transcripts:
their steps wait in a temporary database to be put in order.
"""

import os
import pickle
import sqlite3
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import zstandard

from turnd.agents.transcripts.claude import Transcript
from turnd.agents.transcripts.records import LONGEST_RECORD, UnreadRecords
from turnd.agents.transcripts.sketch import stages
from turnd.agents.transcripts.steps import Delegated, Edited, Named, Prompted, Ran, Stopped, TranscriptStep
from turnd.model import (
    ABSENT,
    NOBODY,
    Approval,
    Credit,
    Evidence,
    Kind,
    NameSource,
    Outcome,
    Session,
    Subagent,
    Turn,
    TurnKind,
    Version,
    author_of,
)
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.text import byte_size, counted, headline, storable

AGENT = "claude"
# Lines that were there all along, and that the transcript only now shows.
NEWLY_SEEN = Credit(None, Evidence.NONE)
_LONGEST_PROMPT = 4000
_COMMANDS_RECALLED = 50


class ShellWrite(NamedTuple):
    author: str
    turn: int
    time: float
    command: str  # Its start, safe to print.
    approval: Approval


class TranscriptHistory:
    def __init__(self, root: Path, transcripts: Sequence[Path]) -> None:
        self.store = Store.temporary()
        self.shell_writes: list[ShellWrite] = []
        self._root = root
        self._damage = UnreadRecords()
        self._elsewhere: Counter[int] = Counter()  # Edits outside the workspace, by turn.
        self._unshown: Counter[int] = Counter()
        self._sessions: dict[str, Session] = {}
        self._subagents: dict[tuple[int, str], Subagent] = {}
        self._current: dict[int, int] = {}  # Each session's latest turn.
        self._prompts: dict[str, int] = {}
        self._commands: deque[tuple[TranscriptStep, int, str]] = deque(maxlen=_COMMANDS_RECALLED)
        with self.store.transaction():
            for step in _in_order(transcripts, self._damage):
                self._take(step)
            for session in self._sessions.values():
                self.store.sessions.save(session)

    def unseen(self, turns: Sequence[int]) -> Iterator[str]:
        """Sentences on what these turns' figures lack."""
        yield "Read from Claude Code's transcripts, which show only what edit tools changed."
        yield "Routes come from the permission mode, or from the recorded decision where there is one."
        for amount, noun, sentence in (
            (sum(self._elsewhere[turn] for turn in turns), "edit", "Not counted: {} outside this workspace."),
            (
                sum(self._unshown[turn] for turn in turns),
                "edit",
                "Not counted: {} whose effect is not shown.",
            ),
            (self._damage.broken_records, "record", "Skipped: {} cut off or damaged."),
            (self._damage.long_records, "record", f"Skipped: {{}} over {byte_size(LONGEST_RECORD)}."),
            (self._damage.unreadable_files, "transcript", "Skipped: {} that could not be read."),
        ):
            if amount:
                yield sentence.format(counted(amount, noun))

    def _take(self, step: TranscriptStep) -> None:
        event = step.event
        if isinstance(event, Named):
            self._name(step.session, event)
            return
        if step.session not in self._sessions and isinstance(event, Stopped):
            return
        session = self._session(step)
        if isinstance(event, Prompted) and not event.steers:
            self._begin(step, session, event.text)
            return
        author, turn = self._worker(step, session)
        match event:
            case Prompted(text) if step.subagent is None:
                turn = turn._replace(prompt=f"{turn.prompt or ''}\n\n{text}".strip()[:_LONGEST_PROMPT])
            case Stopped(outcome) if step.subagent is None:
                turn = turn._replace(outcome=outcome)
            case Edited():
                credit = Credit(author, Evidence.TOOL, turn.number, approval=event.approval, tool=event.tool)
                self._edit(event, credit, step.time)
            case Ran(command, approval):
                self.shell_writes.append(
                    ShellWrite(author, turn.number, step.time, headline(command), approval)
                )
                self._commands.append((step, turn.number, command))
        self.store.turns.save(turn._replace(ended=step.time, end=self.store.ledger.position()))

    def _session(self, step: TranscriptStep) -> Session:
        session = self._sessions.get(step.session) or self.store.sessions.save(
            Session(0, step.session, AGENT, step.time, agent_key=step.session, hooked=True)
        )
        self._sessions[step.session] = session._replace(ended=step.time)
        return session

    def _name(self, key: str, named: Named) -> None:
        session, ranks = self._sessions.get(key), list(NameSource)
        if session and (not session.name or ranks.index(named.source) > ranks.index(session.name_source)):
            self._sessions[key] = session._replace(name=headline(named.name, 200), name_source=named.source)

    def _begin(self, step: TranscriptStep, session: Session, prompt: str | None) -> int:
        position = self.store.ledger.position()
        turn = Turn(
            0, session.number, TurnKind.DETECTED, prompt and prompt[:_LONGEST_PROMPT], Outcome.COMPLETED,
            step.time, position, step.time, position,
        )  # fmt: skip
        number = self._current[session.number] = self.store.turns.save(turn).number
        if step.prompt_id:
            self._prompts[step.prompt_id] = number
        self._name(step.session, Named(prompt or "", NameSource.PROMPT))
        return number

    def _worker(self, step: TranscriptStep, session: Session) -> tuple[str, Turn]:
        """Who took a step, and in which turn. A subagent's work belongs to the turn that asked for it."""
        number = self._current.get(session.number) or self._begin(step, session, None)
        if step.subagent is None:
            return session.author, self.store.turns.get(number)
        subagent = self._subagents.get((session.number, step.subagent))
        if subagent is None:
            task, kind = step.event if isinstance(step.event, Delegated) else (None, None)
            following = len(self.store.sessions.subagents(session.number)) + 1
            subagent = Subagent(session.number, following, step.subagent, number, task or None, kind or None)
            self._subagents[session.number, step.subagent] = subagent
            self.store.sessions.save_subagent(subagent)
        elif isinstance(step.event, Delegated):  # It was given more to do.
            subagent = subagent._replace(turn=self._prompts.get(step.prompt_id, number))
            self._subagents[session.number, step.subagent] = subagent
        return author_of(session.number, subagent.number), self.store.turns.get(subagent.turn or number)

    def _edit(self, edit: Edited, credit: Credit, time: float) -> None:
        assert credit.turn
        if (path := self._inside(edit.path)) is None:
            self._elsewhere[credit.turn] += 1
            return
        version = self.store.files.version(path)
        texts = stages(self.store.ledger.content(version) if version.exists else None, edit)
        if texts is None:
            self._unshown[credit.turn] += 1
            return
        self._record(path, texts.learnt, NEWLY_SEEN, time)
        if texts.found != texts.learnt:
            self._record(path, texts.found, self._stranger(path), time)
        self._record(path, texts.written, credit, time)

    def _inside(self, path: str) -> str | None:
        with suppress(ValueError):  # Also for a name that no file can have.
            os.fsencode(path)
            place = Path(path)
            if not place.is_relative_to(self._root):
                place = Path(os.path.realpath(path))
            return place.relative_to(self._root).as_posix()
        return None

    def _stranger(self, path: str) -> Credit:
        last, name = self.store.ledger.latest_of(path), path.rpartition("/")[2]
        for step, turn, command in reversed(self._commands):
            if last and step.time >= last.time and name in command:
                return NOBODY._replace(note=f"perhaps by turn {turn}: {headline(command)}")
        return NOBODY._replace(note="between two edits: you, git or a command")

    def _record(self, path: str, content: bytes | None, credit: Credit, time: float) -> None:
        version = ABSENT if content is None else Version(Kind.FILE, digest_of(content), 0o644, len(content))
        if version != self.store.files.version(path):
            self.store.ledger.append(path, version, content, credit, time)


def _in_order(transcripts: Sequence[Path], damage: UnreadRecords) -> Iterator[TranscriptStep]:
    """Every step once, by time. A resumed session repeats records, which stay with the older transcript."""
    compressor, decompressor = zstandard.ZstdCompressor(level=1), zstandard.ZstdDecompressor()
    with closing(sqlite3.connect("")) as db:
        db.executescript(
            "CREATE TABLE steps (key TEXT UNIQUE, time REAL, step BLOB); CREATE INDEX by_time ON steps (time)"
        )
        db.executemany(
            "INSERT OR IGNORE INTO steps VALUES (?, ?, ?)",
            (
                (step.key and storable(step.key), step.time, compressor.compress(pickle.dumps(step)))
                for path in sorted(transcripts, key=_last_written)
                for step in Transcript(path, damage).steps()
            ),
        )
        for (packed,) in db.execute("SELECT step FROM steps ORDER BY time, rowid"):
            yield pickle.loads(decompressor.decompress(packed))


def _last_written(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
