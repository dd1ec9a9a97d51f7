"""Taking work out of the work tree, and putting it back."""

import base64
from collections.abc import Collection, Iterator
from typing import NamedTuple

from turnctl.actions import catch_up, work_of
from turnctl.invocation import Invocation
from turnd.daemon.client import Message, open_with
from turnd.errors import DaemonUnavailable
from turnd.history.agent_note import notes_for
from turnd.history.plans import Plan, leave_out_unrecorded, warn_of_stranded_repositories
from turnd.history.selection import Selection
from turnd.history.undoing import OnConflict, plan_redo, plan_undo
from turnd.model import Version
from turnd.store.store import Store

_REQUEST_BYTES = 4 << 20


class Written(NamedTuple):
    plan: Plan  # With no `writes`, there was nothing to do.
    told: list[int]  # The sessions whose next prompt will carry a note.
    to_paste: dict[int, str]  # For each other session concerned, a line that the user can give its agent.


def undo(
    invocation: Invocation,
    selection: Selection,
    hunks: Collection[int] | None = None,
    *,
    on_conflict: OnConflict = OnConflict.REFUSE,
    force: bool = False,
) -> Written:
    catch_up(invocation)
    return carry_out(invocation, plan_undo(work_of(invocation, selection, hunks), on_conflict), force=force)


def redo(
    invocation: Invocation, *, on_conflict: OnConflict = OnConflict.REFUSE, force: bool = False
) -> Written:
    catch_up(invocation)
    return carry_out(invocation, plan_redo(invocation.store, on_conflict), force=force)


def carry_out(invocation: Invocation, plan: Plan, *, force: bool = False, dry_run: bool = False) -> Written:
    """Has the daemon write `plan`. A dry run makes all the same checks."""
    store = invocation.store
    leave_out_unrecorded(plan, store, str(invocation.workspace.root))
    warn_of_stranded_repositories(plan, store, str(invocation.workspace.root))
    # An empty redo still moves on to the undo before, unless it was refused.
    if not plan.writes and (plan.skipped or not plan.takes_back):
        return Written(plan, [], {})
    plan.sessions = notes_for(store, plan)
    offers = _offers(store, plan)
    connection, _ = open_with(invocation.locations, invocation.environment, "offer", None, **next(offers))
    with connection:
        for offer in offers:
            connection.request("offer", None, **offer)
        try:
            reply = connection.request(
                "write_plan", workspace=invocation.workspace.to_wire(), action=plan.action,
                subject=plan.subject, folders=sorted(plan.folders), sessions=plan.sessions,
                takes_back=plan.takes_back, force=force, dry_run=dry_run,
            )  # fmt: skip
        except DaemonUnavailable as error:
            raise DaemonUnavailable(
                f"{error.message} during the {plan.action}",
                "Run `turnctl status`: it is then either finished or rolled back, never left half done.",
            ) from None
    store.refresh()
    settled = {*reply["told"], *reply["unaware"]}
    return Written(plan, reply["told"], {s: text for s, text in plan.sessions.items() if s not in settled})


def _offers(store: Store, plan: Plan) -> Iterator[Message]:
    offer: Message = {"writes": [], "contents": []}
    size = 0
    for field, item, weight in _items(store, plan):
        offer[field].append(item)
        if (size := size + weight) > _REQUEST_BYTES:
            yield offer
            offer, size = {"writes": [], "contents": []}, 0
    yield offer


def _items(store: Store, plan: Plan) -> Iterator[tuple[str, object, int]]:
    """The parts of an offer, each with its field and roughly its size."""
    for old_path, path, before, after, _, _, edits in plan.writes:
        write = (old_path, path, _wire(before), _wire(after), edits)
        yield "writes", write, 250 + len(old_path) + len(path) + (30 * len(edits.spans) if edits else 0)
    contents = {write.after.digest: write.content for write in plan.writes if write.content is not None}
    for digest, content in contents.items():
        if digest and digest not in store.blobs:
            for start in range(0, len(content) or 1, _REQUEST_BYTES):
                piece = base64.b64encode(content[start : start + _REQUEST_BYTES]).decode()
                yield "contents", (digest.hex(), piece), len(piece)


def _wire(version: Version) -> tuple[object, ...]:
    return version.kind, version.digest and version.digest.hex(), version.mode, version.size
