"""The editor as a witness: it knows that the user typed what it has just saved."""

from typing import Annotated

from pydantic import Field

from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, WorkspaceRequest, route
from turnd.model import OUTSIDE, Credit, Evidence

Digest = Annotated[str, Field(pattern=r"^([0-9a-f]{2})+$")]
_GUESSES = (Evidence.NONE, Evidence.AMBIGUOUS, Evidence.TIMING, Evidence.SHELL)


class EditorSaved(WorkspaceRequest):
    path: str
    digest: Digest  # Of what was saved.
    base: Digest | None  # Of the file as the editor had loaded it, unless it was new.
    written: float  # The file's time of modification.


@route
def editor_saved(context: Context, request: EditorSaved) -> Message:
    with context.holding(request) as (recorder, (store, capturer, _)), recorder.writing():
        capturer.capture()
        change = store.ledger.latest_of(request.path)
        if (
            change is None
            or change.credit.evidence not in _GUESSES
            or (change.after.digest or b"").hex() != request.digest
            # It was recorded before the save, so the editor only wrote the same again.
            or change.time < request.written
            # The version that the editor had loaded was never recorded, so the change holds someone else's
            # lines too.
            or (request.base is not None and bytes.fromhex(request.base) not in store.blobs)
        ):
            return {"change": None}
        burst = change.credit.turn if change.credit.evidence is Evidence.NONE else None
        store.ledger.recredit(change.halves, Credit(OUTSIDE, Evidence.EDITOR, burst))
        capturer.stretch_turns([change])  # The turn that loses it is audited again.
        return {"change": change.id}
