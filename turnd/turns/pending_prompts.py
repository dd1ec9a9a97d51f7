"""Whether something that was submitted has proved to be a prompt.

A verdict is a cue and its reason: WORK starts a turn, FINISH is a turn that is over already, and WITHDRAW is
none. It is None while it is too soon to say.
"""

from turnd.agents.profile import Dialog
from turnd.model import State
from turnd.turns.activity import FLICKER_SECONDS, HUSH_SECONDS
from turnd.turns.clock import Clock
from turnd.turns.dialogs import question_in
from turnd.turns.evidence import Evidence
from turnd.turns.machine import Cue
from turnd.turns.prompts import Kind, Submission
from turnd.turns.view import View

PATIENCE_SECONDS = 4.0  # For a profile to see work on a prompt.
BRIEF_SECONDS = 0.9  # Work that is over so soon may never have been drawn.
_REACTION_SECONDS = 30.0  # For a slow agent to react at all.
_COMMAND_SECONDS = 1.0  # A command that is done sooner was not given to the model.

Verdict = tuple[Cue, str] | None


def verdict(offer: Submission, evidence: Evidence, dialog: Dialog, clock: Clock) -> Verdict:
    if offer.kind in (Kind.COMMAND, Kind.OWN_COMMAND):
        return _on_command(offer, evidence, dialog, clock)
    if evidence.state is State.WORKING:
        # Unless it was seen to be typed and sent, the agent may be spinning for another reason.
        plain = offer.kind is Kind.PROMPT and offer.shown
        steady = plain or clock.passed(max(evidence.since, offer.time), FLICKER_SECONDS)
        return (Cue.WORK, evidence.rule) if steady else None
    if offer.kind is Kind.ARGUMENT and evidence.has_profile:
        # Start-up dialogs come first, for as long as the user likes.
        missed = evidence.state is not State.APPROVAL and _edits_while_writing(offer, evidence)
        return (Cue.WORK, "files changed") if missed else None
    if evidence.state is State.APPROVAL and evidence.since >= offer.time and offer.kind is Kind.PROMPT:
        return Cue.WORK, evidence.rule
    if _was_answered_at_once(offer, evidence, clock):
        return Cue.FINISH, "answered at once"
    if _has_reacted(offer, evidence, clock):
        return Cue.WORK, "output"
    # A line program whose prompt has not come back is doing something with the line.
    may_be_a_choice = offer.kind is Kind.DOUBTFUL and not (evidence.unguided and evidence.composer.is_away)
    if clock.passed(offer.time, PATIENCE_SECONDS if may_be_a_choice else _REACTION_SECONDS):
        return Cue.WITHDRAW, "no reaction"
    return None


def _was_answered_at_once(offer: Submission, evidence: Evidence, clock: Clock) -> bool:
    """A refusal can come back before the agent has drawn a single frame of work."""
    changed = evidence.activity.changed
    taken = offer.kind is Kind.PROMPT and evidence.state is State.IDLE and evidence.composer.box == ""
    echoed = bool(offer.text) and View(evidence.composer.above_box).shows(offer.text or "")
    brief = offer.time <= changed <= offer.time + BRIEF_SECONDS
    return taken and echoed and brief and not evidence.mismatched and clock.passed(changed, BRIEF_SECONDS)


def _has_reacted(offer: Submission, evidence: Evidence, clock: Clock) -> bool:
    """Whether activity alone shows it, for want of a rule that does."""
    activity, composer = evidence.activity, evidence.composer
    if offer.kind is Kind.DOUBTFUL or not offer.shown or composer.still_holds(offer):
        goes_on = activity.surged > offer.time + HUSH_SECONDS / 2
        return evidence.unguided and (goes_on or activity.edits_and_writes(offer.time))
    if evidence.unguided:
        return max(activity.changed, activity.files) >= offer.time or composer.is_away
    return activity.changed > offer.time + FLICKER_SECONDS and clock.passed(offer.time, PATIENCE_SECONDS)


def _edits_while_writing(offer: Submission, evidence: Evidence) -> bool:
    activity = evidence.activity
    busy = activity.surged > offer.time + HUSH_SECONDS and activity.files - activity.surged < HUSH_SECONDS
    return (busy or evidence.state is State.WORKING) and activity.files > offer.time + _COMMAND_SECONDS


def _on_command(offer: Submission, evidence: Evidence, dialog: Dialog, clock: Clock) -> Verdict:
    """A slash command is no turn, unless it is one of those that stand for a prompt to change files."""
    if evidence.state is State.IDLE:
        over = clock.passed(max(evidence.since, offer.time), PATIENCE_SECONDS)
        return (Cue.WITHDRAW, evidence.rule) if over else None
    if offer.kind is Kind.OWN_COMMAND:
        return None
    if evidence.state is State.APPROVAL:
        asks = dialog.about_change.search(question_in(dialog, evidence.view) or "")
        return (Cue.WORK, evidence.rule) if asks and evidence.since > offer.time + _COMMAND_SECONDS else None
    return (Cue.WORK, "files changed") if _edits_while_writing(offer, evidence) else None
