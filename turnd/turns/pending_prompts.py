"""Whether something that was submitted has proved to be a prompt.

A verdict is a cue and its reason. WORK starts a turn, FINISH means a turn that is already over, and WITHDRAW
means no turn. The verdict is None while it is too soon to say.
"""

from turnd.agents.profile import DialogSettings
from turnd.model import State
from turnd.turns.activity import FLICKER_SECONDS, QUIET_SECONDS
from turnd.turns.clock import DetectorClock
from turnd.turns.dialogs import question_in
from turnd.turns.evidence import TerminalEvidence
from turnd.turns.machine import Cue
from turnd.turns.prompts import PendingPrompt, PromptKind
from turnd.turns.view import ScreenView

PATIENCE_SECONDS = 4.0  # How long a profile gets to see work on a prompt.
BRIEF_SECONDS = 0.9  # Work that is over so soon may never have been drawn.
_REACTION_SECONDS = 30.0  # For a slow agent to react at all.
_COMMAND_SECONDS = 1.0  # A command that is done sooner was not given to the model.

Verdict = tuple[Cue, str] | None


def verdict(
    pending: PendingPrompt, evidence: TerminalEvidence, dialog: DialogSettings, clock: DetectorClock
) -> Verdict:
    if pending.kind in (PromptKind.COMMAND, PromptKind.OWN_COMMAND):
        return _on_command(pending, evidence, dialog, clock)
    if evidence.state is State.WORKING:
        # Unless we saw the prompt typed and sent, the agent may be busy for another reason.
        plain = pending.kind is PromptKind.PROMPT and pending.shown
        steady = plain or clock.passed(max(evidence.since, pending.time), FLICKER_SECONDS)
        return (Cue.WORK, evidence.rule) if steady else None
    if pending.kind is PromptKind.ARGUMENT and evidence.has_profile:
        # No time limit: start-up dialogs come first, for as long as the user likes.
        missed = evidence.state is not State.APPROVAL and _edits_while_writing(pending, evidence)
        return (Cue.WORK, "files changed") if missed else None
    if (
        evidence.state is State.APPROVAL
        and evidence.since >= pending.time
        and pending.kind is PromptKind.PROMPT
    ):
        return Cue.WORK, evidence.rule
    if _was_answered_at_once(pending, evidence, clock):
        return Cue.FINISH, "answered at once"
    if _has_reacted(pending, evidence, clock):
        return Cue.WORK, "output"
    # A line program whose prompt has not come back is doing something with the line.
    may_be_a_choice = pending.kind is PromptKind.DOUBTFUL and not (
        evidence.unguided and evidence.composer.is_away
    )
    if clock.passed(pending.time, PATIENCE_SECONDS if may_be_a_choice else _REACTION_SECONDS):
        return Cue.WITHDRAW, "no reaction"
    return None


def _was_answered_at_once(pending: PendingPrompt, evidence: TerminalEvidence, clock: DetectorClock) -> bool:
    """A refusal can come back before the agent has drawn a single frame of work."""
    changed = evidence.activity.changed
    taken = pending.kind is PromptKind.PROMPT and evidence.state is State.IDLE and evidence.composer.box == ""
    echoed = bool(pending.text) and ScreenView(evidence.composer.above_box).shows(pending.text or "")
    brief = pending.time <= changed <= pending.time + BRIEF_SECONDS
    return taken and echoed and brief and not evidence.mismatched and clock.passed(changed, BRIEF_SECONDS)


def _has_reacted(pending: PendingPrompt, evidence: TerminalEvidence, clock: DetectorClock) -> bool:
    """Whether the activity alone shows work on the prompt, where no rule does."""
    activity, composer = evidence.activity, evidence.composer
    if pending.kind is PromptKind.DOUBTFUL or not pending.shown or composer.still_holds(pending):
        goes_on = activity.surged > pending.time + QUIET_SECONDS / 2
        return evidence.unguided and (goes_on or activity.edits_and_writes(pending.time))
    if evidence.unguided:
        return max(activity.changed, activity.files) >= pending.time or composer.is_away
    return activity.changed > pending.time + FLICKER_SECONDS and clock.passed(pending.time, PATIENCE_SECONDS)


def _edits_while_writing(pending: PendingPrompt, evidence: TerminalEvidence) -> bool:
    activity = evidence.activity
    busy = activity.surged > pending.time + QUIET_SECONDS and activity.files - activity.surged < QUIET_SECONDS
    return (busy or evidence.state is State.WORKING) and activity.files > pending.time + _COMMAND_SECONDS


def _on_command(
    pending: PendingPrompt, evidence: TerminalEvidence, dialog: DialogSettings, clock: DetectorClock
) -> Verdict:
    """A slash command is no turn, unless it is one of those that stand for a prompt to change files."""
    if evidence.state is State.IDLE:
        over = clock.passed(max(evidence.since, pending.time), PATIENCE_SECONDS)
        return (Cue.WITHDRAW, evidence.rule) if over else None
    if pending.kind is PromptKind.OWN_COMMAND:
        return None
    if evidence.state is State.APPROVAL:
        asks = dialog.about_change.search(question_in(dialog, evidence.view) or "")
        return (
            (Cue.WORK, evidence.rule) if asks and evidence.since > pending.time + _COMMAND_SECONDS else None
        )
    return (Cue.WORK, "files changed") if _edits_while_writing(pending, evidence) else None
