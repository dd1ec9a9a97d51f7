"""Which of the lines that a commit adds an agent wrote, whatever has laid them out since."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from turnd.git.commits import Commit
from turnd.git.process import Git
from turnd.model import Change, Session, session_of
from turnd.notes.format import Attester, Note, can_spell, short_hash
from turnd.store.store import Store
from turnd.textdiff.layout import layout_origins
from turnd.views.commits import CommitContents, CommittedFile

# For each path, a rewritten commit's added lines, and whom its note gave each.
_Carried = Mapping[str, Sequence[tuple[bytes, Attester | None]]]


@dataclass
class Authorship:
    files: dict[str, dict[int, Attester]] = field(default_factory=dict)  # Lines count from 1.
    changes: dict[tuple[str, int], Change] = field(
        default_factory=dict
    )  # Of the lines that are recorded here.
    unnamable: list[str] = field(default_factory=list)  # Paths that the format cannot spell.


def authorship_of(
    store: Store, contents: CommitContents, commit: Commit, carried: _Carried | None = None
) -> Authorship:
    authorship = Authorship()
    attesters: dict[Change, Attester] = {}
    for file in contents.files(commit):
        if file.after.whole:
            continue
        lines = _carried_into(file, (carried or {}).get(file.path, ()))
        for index, (_, change) in contents.writers(commit, file).items():
            if change and (session := session_of(change.credit.author)):
                if change not in attesters:
                    attesters[change] = _attester(store, store.sessions.get(session), change)
                lines[index + 1] = attesters[change]
                authorship.changes[file.path, index + 1] = change
        if lines and can_spell(file.path):
            authorship.files[file.path] = lines
        elif lines:
            authorship.unnamable.append(file.path)
    return authorship


def carried_from(store: Store, git: Git, rewritten: Sequence[tuple[Commit, Note]]) -> _Carried:
    """The notes of commits that an amend or a rebase has replaced. Their lines may be a teammate's."""
    contents = CommitContents(store, git, [commit for commit, _ in rewritten])
    carried: dict[str, list[tuple[bytes, Attester | None]]] = defaultdict(list)
    for commit, note in rewritten:
        for file in contents.files(commit):
            carried[file.path] += [(file.after.texts[n], note.attester(file.path, n + 1)) for n in file.added]
    return carried


def _carried_into(file: CommittedFile, old: Sequence[tuple[bytes, Attester | None]]) -> dict[int, Attester]:
    """Squashed commits need not be in the order of their lines, so each attester's are matched alone."""
    lines: dict[int, Attester | None] = {}
    for attester in dict.fromkeys(who for _, who in old):
        free = [index for index in file.added if index + 1 not in lines]
        own = [text for text, who in old if who == attester]
        found = layout_origins(file.path, own, [file.after.texts[index] for index in free])
        lines |= {free[position] + 1: attester for position in found}
    for index in (n for n in file.added if not file.after.texts[n].strip() and n in lines):
        lines[index + 1] = lines[index]  # A blank line goes with the one above.
    return {number: attester for number, attester in lines.items() if attester}


def _attester(store: Store, session: Session, change: Change) -> Attester:
    conversation = store.conversations.of_turn(change.credit.turn or 0)
    # The wrapper's key stays private.
    private = f"{session.key}:{session.started}"
    identity = conversation.key or session.agent_key or short_hash(private)
    return Attester(
        session.agent, identity, conversation.model, short_hash(f"{private}:{change.credit.turn}")
    )
