"""A workspace's live sessions, and which of them a hook belongs to."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from turnd.config import Config
from turnd.daemon.capturer import Capturer
from turnd.daemon.hook_feed import HookFeed
from turnd.daemon.session import LiveSession
from turnd.daemon.terminal_feed import TerminalFeed
from turnd.model import MANUAL_AGENT, Session
from turnd.store.store import Store

# A session known only by its hooks may end without a word, inside a server that lives on.
_SILENT_SECONDS = 3600
_SUBMIT_SECONDS = 10


class Caller(NamedTuple):
    """Where a hook comes from. `token` and `ancestors` are given only where they can be trusted."""

    agent: str
    key: str  # The agent's own id of its session.
    token: str | None
    ancestors: Sequence[int]
    pid: int | None  # The agent's process.
    prompting: bool


@dataclass(eq=False)
class Member:
    session: LiveSession
    terminal: TerminalFeed
    hooks: HookFeed | None = None
    joined: float = 0

    @property
    def row(self) -> Session:
        return self.session.row

    @property
    def expects_hook(self) -> bool:
        """Whether its terminal shows work that no hook has told of."""
        unheard = self.hooks.awaited if self.hooks else self.session.open_number is not None
        submitted = self.terminal.submitted
        since_heard = submitted > self.hooks.heard if self.hooks else True
        return unheard or (since_heard and time.monotonic() - submitted < _SUBMIT_SECONDS)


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
        self._members.pop(member.row.number, None)

    def departed(self, connected: Callable[[str], bool]) -> list[Member]:
        """The sessions whose processes are gone, or that have long been silent."""
        gone = []
        for member in self:
            row = member.row
            if row.agent != MANUAL_AGENT and not connected(row.key):
                heard = member.hooks.heard if member.hooks else member.joined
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
        for member in wrapped:
            if member.row.key == caller.token or member.row.pid in caller.ancestors:
                # A new id is the agent's /clear or /resume, unless one of its commands started another agent.
                other = member.row.agent != caller.agent and (member.row.hooked or member.row.profiled)
                return known if other or member.session.calls.is_running(shell=True) else member
        expecting = [member for member in wrapped if member.row.agent == caller.agent and member.expects_hook]
        if known:  # Unless a wrapper has just been put around it, by `attach` or by resuming it.
            expecting = [member for member in expecting if caller.prompting and not member.row.agent_key]
        return max(expecting, key=lambda m: (not m.row.agent_key, -m.terminal.submitted), default=known)

    def hear(self, caller: Caller) -> tuple[Member, HookFeed]:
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
        member.session.update(agent=caller.agent, agent_key=caller.key)
        member.hooks = member.hooks or HookFeed(member.session, caller.agent)
        return member, member.hooks

    def _known(self, caller: Caller) -> Member | None:
        return self.find(lambda row: row.agent_key == caller.key and row.agent == caller.agent)

    def move_turn(self, old: int, new: int | None) -> None:
        """Follows a merge of turns, or with None the removal of one."""
        self._capturer.change_writer.move_turn(old, new)
        self._store.db.execute("UPDATE subagents SET turn = ? WHERE turn = ?", (new, old))
        for member in self:
            if member.hooks:
                member.hooks.move_turn(old, new)

    def _join(self, row: Session) -> Member:
        session = LiveSession(row, self._store, self._capturer, self._config)
        if turn := self._store.turns.open_in(row.number):
            session.adopt_open_turn(turn)
        member = self._members[row.number] = Member(session, TerminalFeed(session), joined=time.monotonic())
        return member
