"""A workspace's live sessions, and which of them a hook belongs to."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from turnd.agents.events import SessionEnded, ToolEnded, ToolStarted
from turnd.agents.hooks.adapters import ADAPTERS, Adapter
from turnd.config import Config
from turnd.daemon.capturer import Capturer
from turnd.daemon.session import LiveSession
from turnd.daemon.spool import HookMessage
from turnd.model import MANUAL_AGENT, Session
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.text import storable
from turnd.turns.session_events import GuestLeft

# A session known only by its hooks may end without reporting it, inside a server that lives on.
_SILENT_SECONDS = 3600
_SUBMIT_SECONDS = 10
_MOST_IDS = 64


class Caller(NamedTuple):
    """Where a hook comes from. `token` and `ancestors` are given only where they can be trusted."""

    agent: str
    key: str  # The agent's own id of its session.
    cwd: str
    token: str | None
    prompting: bool
    ancestors: Sequence[int] = ()  # The nearest first.
    pid: int | None = None  # The agent's process.
    spooled: bool = False


def caller_of(message: HookMessage) -> Caller | None:
    adapter = ADAPTERS.get(message.agent)
    origin = adapter.origin(message.payload) if adapter else None
    if adapter is None or origin is None:
        return None
    token = message.token if adapter.trusts_token else None
    return Caller(
        message.agent, storable(origin.key), origin.cwd, token, adapter().takes_note(message.payload)
    )


@dataclass(eq=False)
class Member:
    """A live session, and what tells which hooks are its own. Times are monotonic."""

    session: LiveSession
    joined: float
    adapter: Adapter | None = None
    heard: float = -math.inf
    submitted: float = -math.inf
    has_hosted: bool = False

    @property
    def row(self) -> Session:
        return self.session.row

    @property
    def expects_hook(self) -> bool:
        """Whether the session's terminal shows work that no hook has reported."""
        turn = self.session.now.open_turn
        just_submitted = self.submitted > max(self.heard, time.monotonic() - _SUBMIT_SECONDS)
        return just_submitted or bool(turn and not turn.heard)


def is_running(pid: int | None, since: float) -> bool:
    """Whether `pid` is still the process that it was at the Unix time `since`."""
    try:
        process = psutil.Process(pid) if pid else None
        return bool(process and process.status() != psutil.STATUS_ZOMBIE and psutil.boot_time() < since + 60)
    except psutil.Error:
        return False


class LiveSessions:
    def __init__(self, store: Store, capturer: Capturer, config: Config) -> None:
        self._store = store
        self._capturer = capturer
        self._config = config
        self._members: dict[int, Member] = {}
        self._ended: list[LiveSession] = []
        self._heard: list[str] = json.loads(store.meta(MetaKey.HEARD_HOOKS, "[]"))

    def __iter__(self) -> Iterator[Member]:
        return iter(list(self._members.values()))

    def __bool__(self) -> bool:
        return bool(self._members)

    def restore(self) -> None:
        """Takes up the sessions that the last daemon left open."""
        for row in self._store.sessions.unended():
            self._join(row)

    def configure(self, config: Config) -> None:
        self._config = config
        for member in self:
            member.session.config = config

    def find(self, matches: Callable[[Session], bool]) -> Member | None:
        return next((member for member in self if matches(member.row)), None)

    def admit(self, key: str, agent: str, **fields: object) -> Member:
        """The session with `key`: live, brought back, or new."""
        member = self.find(lambda row: row.key == key)
        if member is None:
            self._capturer.capture()
            self._capturer.bursts.close()
            earlier = self._store.sessions.select("key = ?", [key])
            row = earlier[-1] if earlier else Session(0, key, agent, time.time())
            member = self._join(self._store.sessions.save(row._replace(ended=None)))
        member.session.update(**fields)
        return member

    def manual(self) -> Member:
        return self.admit(MANUAL_AGENT, MANUAL_AGENT)

    def dismiss(self, member: Member) -> None:
        member.session.end()
        # A visitor's turn may still be open.
        self._store.turns.cut_off(member.row.number, self._store.ledger.position())
        self._members.pop(member.row.number, None)
        self._ended.append(member.session)
        for host in self:
            if member.row.key in host.session.now.guests:
                host.session.apply(GuestLeft(member.row.key))
        number = member.row.number
        # The session, such as a shell, only served to start another agent.
        if member.has_hosted and not self._store.turns.latest(number):
            self._store.sessions.delete(number)

    def take_ended(self) -> list[LiveSession]:
        """The sessions that have ended since the last call."""
        ended, self._ended = self._ended, []
        return ended

    def departed(self, connected: Callable[[str], bool]) -> list[Member]:
        """The sessions whose processes are gone, or that have long been silent."""
        gone = []
        for member in self:
            row = member.row
            if row.agent != MANUAL_AGENT and not connected(row.key):
                heard = max(member.heard, member.joined)
                silent = not row.wrapped and time.monotonic() - heard > _SILENT_SECONDS
                if silent or (
                    row.pid and not is_running(row.pid, row.started if row.wrapped else time.time())
                ):
                    gone.append(member)
        return gone

    def of_hook(self, caller: Caller) -> Member | None:
        """The live session that a hook speaks for."""
        known = self._known(caller)
        if known and known.row.wrapped:
            return known
        wrapped = [member for member in self if member.row.wrapped]
        for member in sorted(wrapped, key=lambda member: bool(member.session.now.guests)):
            if member.row.key == caller.token or member.row.pid in caller.ancestors:
                # A new id is the agent's /clear or /resume, unless one of its commands started another agent.
                other = member.row.agent != caller.agent and (member.row.hooked or member.row.profiled)
                return known if other or member.session.now.runs_command else member
        # When the spool is replayed, the terminal's events of the same time have not arrived yet.
        alike = [member for member in wrapped if member.row.agent == caller.agent]
        expecting = [one for one in alike if one.expects_hook or (caller.spooled and not one.row.agent_key)]
        # A known session keeps its hooks, unless `attach` or a resume has just put a wrapper around it.
        if known:
            expecting = [member for member in expecting if caller.prompting and not member.row.agent_key]
        return max(expecting, key=lambda m: (not m.row.agent_key, -m.submitted), default=known)

    def hear(self, caller: Caller, message: HookMessage, moment: float | None) -> None:
        """Applies a hook's event, unless it has come before. `moment` is None if the agent is waiting."""
        if message.id in self._heard:
            return
        written = self._store.db.total_changes
        member = self._member_for(caller)
        member.adapter = member.adapter or ADAPTERS[caller.agent]()
        member.heard = time.monotonic()
        events = member.adapter.read(message.payload)
        for event in events:
            member.session.hear(event, moment)
        tools = [event for event in events if isinstance(event, ToolStarted | ToolEnded)]
        member.session.trail.add_footprints(caller.cwd, tools)
        member.session.hear_conversation(message, events)
        if SessionEnded() in events and not member.row.wrapped:
            self._capturer.capture_boundary()
            self.dismiss(member)
        if message.id:
            # The spool's files are removed only after the commit, so their ids are all kept.
            self._heard = [*self._heard[0 if caller.spooled else -_MOST_IDS :], message.id]
            if self._store.db.total_changes != written and not caller.spooled:
                self.save_heard()

    def save_heard(self) -> None:
        self._store.set_meta(MetaKey.HEARD_HOOKS, json.dumps(self._heard))

    def reply(self, caller: Caller, payload: dict[str, Any]) -> dict[str, Any]:
        """What the hook should print."""
        member = self._known(caller) if caller.prompting else None
        notes = self._store.sessions.take_notes(member.row.number) if member else []
        return ADAPTERS[caller.agent]().reply(payload, "\n".join(notes) or None)

    def _member_for(self, caller: Caller) -> Member:
        """The session of a hook, which is brought back or begun if it is not live."""
        member, known = self.of_hook(caller), self._known(caller)
        if member is None:
            earlier = self._store.sessions.select("agent = ? AND agent_key = ?", [caller.agent, caller.key])
            ended = [row.key for row in earlier if row.ended is not None]
            key = ended[-1] if ended else f"{caller.agent}:{caller.key}"
            member = self.admit(key, caller.agent, pid=caller.pid, wrapped=False)
        elif known and known is not member:
            self._capturer.capture()
            self.dismiss(known)
        member.session.update(agent=caller.agent, agent_key=caller.key, pid=member.row.pid or caller.pid)
        return member

    def _known(self, caller: Caller) -> Member | None:
        return self.find(lambda row: row.agent_key == caller.key and row.agent == caller.agent)

    def move_turn(self, old: int, new: int | None) -> None:
        """Follows a merge of turns, or with None the removal of one."""
        self._capturer.change_writer.move_turn(old, new)
        self._store.sessions.move_subagents(old, new)
        for member in self:
            member.session.move_turn(old, new)

    def _join(self, row: Session) -> Member:
        session = LiveSession(row, self._store, self._capturer, self._config)
        member = self._members[row.number] = Member(session, time.monotonic())
        return member
