"""Histories written straight into a store, for tests that need no daemon."""

from turnd.model import ABSENT, NOBODY, Credit, Evidence, Kind, Outcome, Session, Turn, TurnKind, Version
from turnd.store.blobs import digest_of
from turnd.store.store import Store


def version_of(content, mode=0o644):
    return ABSENT if content is None else Version(Kind.FILE, digest_of(content), mode, len(content))


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


class History:
    def __init__(self, files=None, store=None):
        self.store = store or Store.temporary()
        self.clock = 1_800_000_000.0
        for path, text in (files or {}).items():
            version = version_of(_bytes(text))
            self.store.blobs.add(version.digest, _bytes(text))
            self.store.files.put(path, version)

    def change(self, path, content, credit=NOBODY, mode=0o644):
        self.clock += 1
        content = _bytes(content)
        return self.store.ledger.append(path, version_of(content, mode), content, credit, self.clock)

    def turn(self, files, prompt="work", author="s1", evidence=Evidence.TOOL):
        """Records a whole turn, and returns its number. None deletes a file."""
        store, session = self.store, int(author[1:].partition(".")[0])
        if not store.sessions.find(session):
            store.sessions.save(Session(session, f"key{session}", "claude", self.clock, ended=self.clock))
        turn = Turn(0, session, TurnKind.DETECTED, prompt, Outcome.OPEN, self.clock, store.ledger.position())
        turn = store.turns.save(turn)
        for path, content in files.items():
            self.change(path, content, Credit(author, evidence, turn.number))
        self.clock += 1
        store.turns.save(
            turn._replace(outcome=Outcome.COMPLETED, ended=self.clock, end=store.ledger.position())
        )
        return turn.number
