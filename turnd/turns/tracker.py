"""Weighs the evidence and the user's keys, and gives the state machine its cues.

No turn ends during a dialog, and none stays open for ever: a reading of "working" on a terminal that has
long been silent is given up, and where nothing says what the agent is doing, a quiet window ends its turn.
"""

from collections import Counter
from typing import Any

from turnd.agents.profile import Profile
from turnd.model import Outcome, State
from turnd.terminal.escapes import StatusReport, Title
from turnd.terminal.keys import KeyPress
from turnd.turns.activity import FLICKER_SECONDS, QUIET_SECONDS
from turnd.turns.backlog import Backlog, QueueFate
from turnd.turns.clock import NEVER, DetectorClock
from turnd.turns.dialogs import Answer, OpenDialog, UnseenDialog, question_in
from turnd.turns.events import EventKind, TerminalEvent
from turnd.turns.evidence import TerminalEvidence
from turnd.turns.machine import STATES, Cue, Phase, advance
from turnd.turns.pending_prompts import BRIEF_SECONDS, PATIENCE_SECONDS, verdict
from turnd.turns.prompts import PendingPrompt, PromptKind
from turnd.turns.signals import Source
from turnd.turns.turn import TrackedTurn, outcome_of_command
from turnd.turns.view import ScreenView

_DRAWING_SECONDS = 1.0  # How far the screen may lag behind a signal or a key.
_PASTE_SECONDS = 0.005  # Between the keys of a paste that the terminal does not bracket.
_MISMATCH_SECONDS = 10.0  # How long work may go unseen by the profile before the user is told.
# The longest silence while a child runs, or a line program's prompt has not come back.
_HELD_OPEN_SECONDS = 60.0


class TurnTracker:
    def __init__(self, profile: Profile, clock: DetectorClock, evidence: TerminalEvidence) -> None:
        self.events: list[TerminalEvent] = []
        self._profile = profile
        self._clock = clock
        self._evidence = evidence
        self._composer = evidence.composer
        self._activity = evidence.activity
        self._backlog = Backlog(profile.queue)
        self._phase = Phase.WAITING
        self._pending = PendingPrompt(NEVER, PromptKind.COMMAND)
        self._turn = TrackedTurn(NEVER)  # The open turn, or else the last.
        self._ended: float | None = None  # When the last turn was closed, if work could still resume it.
        self._rested = NEVER  # The same, even if it could not.
        self._command: PendingPrompt | None = None  # The command line, for as long as it has taken no prompt.
        self._title_rested = False
        self._unseen_dialog = UnseenDialog()
        self._last_key = NEVER
        self._edited: Counter[str] = Counter()  # The files that the screen says were edited.
        self._notices: set[str] = set()

    @property
    def wants_children(self) -> bool:
        return self._in_turn and self._evidence.source in (None, Source.MODE)

    @property
    def _in_turn(self) -> bool:
        return self._phase not in (Phase.WAITING, Phase.PENDING)

    # What the terminal brings.

    def launch(self, command_line: str, first_prompt: str | None) -> None:
        launch = PendingPrompt(self._clock.now, PromptKind.ARGUMENT, first_prompt or command_line, shown=True)
        if first_prompt:
            self._propose(launch, "command line")
        elif command_line and not self._evidence.has_profile:
            self._command = launch
            self._propose(launch, "command line")
            self._cue(Cue.WITHDRAW, "only its exit can show that it takes no prompts")

    def hear(self, signal: Title | StatusReport) -> None:
        if isinstance(signal, StatusReport):
            self._evidence.own.status = signal.state
        else:
            self._evidence.hear_title(signal.text)
            # Between a turn and a queued one, the only sign may be that the title stops spinning for an
            # instant.
            spins, working = self._evidence.title_spins, self._phase is Phase.WORKING
            if spins and working and self._title_rested and self._backlog:
                self._hand_over("title: idle for an instant")
            self._title_rested = working and not spins and self._evidence.state is State.WORKING
        self.consider()

    def see(self, drawn: float, view: ScreenView) -> None:
        self._evidence.see(drawn, view, idle=self._phase is Phase.WAITING)
        self._backlog.see(drawn, view, covered=self._phase is Phase.ASKING or self._composer.box is None)
        if self._phase is Phase.PENDING:
            self._pending.look_for(view)
        self.consider()
        self._report_edits(drawn, view)

    def press(self, key: KeyPress) -> None:
        # An idle agent redraws when it gains or loses the focus, as it does for a key.
        if key.name != "report" or self._phase is Phase.WAITING:
            self._activity.key(self._clock.now)
        if key.name in ("report", "pointer"):
            return
        self._evidence.has_keys, self._last_key = True, self._clock.now
        if key.name == "ctrl+z":
            self._evidence.suspended = self._clock.now
        if self._evidence.state is State.APPROVAL and not self._is_dismissed():
            self._answer(key)
        elif not self._answers_unseen_dialog(key):
            self._compose(key)
        self.consider()

    def exit(self, status: int) -> None:
        rule = f"exit status {status}"
        if self._command:
            self._phase, self._pending = Phase.PENDING, self._command
            self._start("the command took no prompt")
            self._cue(Cue.FINISH, rule, outcome=outcome_of_command(status))
        elif self._phase is Phase.SETTLING:
            self._finish(self._evidence.since, rule)
        elif self._phase is Phase.QUIET and not self._composer.is_away:
            self._finish(self._evidence.last_sign(self._turn), rule)
        elif self._in_turn:
            self._close_dialog(Answer(None), rule)
            self._cue(Cue.FINISH, rule, outcome=Outcome.EXITED)

    # Keys.

    def _is_dismissed(self) -> bool:
        """Whether the dialog in view has been answered, and is only waiting to be erased."""
        return (
            self._in_turn and self._phase is not Phase.ASKING and self._turn.answered >= self._evidence.since
        )

    def _answer(self, key: KeyPress) -> None:
        if self._evidence.source is Source.CURSOR:
            # A line program's question reads whatever was typed ahead.
            self._composer.clear()
            self._backlog.clear()
        if not self._in_turn:
            return
        dialog = self._turn.dialog if self._phase is Phase.ASKING else self._open_dialog()
        if dialog and (answer := dialog.press(key, self._evidence.view)):
            self._activity.submit()
            self._close_dialog(answer, f"key: {key.name}")

    def _answers_unseen_dialog(self, key: KeyPress) -> bool:
        """Whether the key is an Enter that may answer a dialog which no rule knows, and so submits no
        prompt."""
        composer, view = self._composer, self._evidence.view
        silent = self._phase is Phase.QUIET or (self._phase is Phase.WAITING and self._ended is not None)
        if not (silent and self._evidence.unguided and composer.box is None and not composer.is_back):
            self._unseen_dialog = UnseenDialog()
            return False
        answers = self._unseen_dialog.press(
            self._clock.now, key, composer.draft.text, composer.box_seen, view
        )
        if answers and key.name == "enter":
            composer.clear()
            self._activity.submit()
        return answers and key.name == "enter"

    def _compose(self, key: KeyPress) -> None:
        settings, queue = self._profile.input, self._profile.queue
        queues = key.name in queue.keys and self._phase is Phase.WORKING and self._composer.has_plain_text
        if key.name in settings.submit_keys or queues:
            if not self._composer.continues() and (submission := self._composer.submit(self._clock.now)):
                self._submit(submission, queues or queue.submit == "queues")
            return
        if self._in_turn and key.name in settings.interrupt_keys:
            self._turn.interrupts.append(self._clock.now)
        if key.name == "text" and self._clock.now - self._pending.time < _PASTE_SECONDS:
            self._pending.runs_on = True
        if key.name in queue.edit_keys and not self._composer.draft.text:
            self._backlog.clear()
        self._composer.press(key)

    def _submit(self, submission: PendingPrompt, queues: bool) -> None:
        is_prompt = submission.kind in (PromptKind.PROMPT, PromptKind.DOUBTFUL)
        if submission.kind is PromptKind.COMMAND and not submission.typed:
            # An empty line is no prompt, unless the agent takes it as accepting a prompt that it suggests.
            if self._phase is Phase.WAITING and self._evidence.has_profile:
                self._propose(submission, "key: submit")
            return
        if self._phase is Phase.PENDING and self._pending.kind is PromptKind.ARGUMENT and not submission.text:
            return  # A choice in a start-up dialog.
        if self._phase is Phase.PENDING and self._pending.runs_on:
            submission = self._pending.joined(submission)
        elif self._phase is Phase.PENDING and self._was_taken(submission):
            self._start("another prompt followed")
        elif self._in_turn and (stopped := self._handed_back(is_prompt)) is not None:
            self._finish(stopped, "a new submit")
        if not self._in_turn:
            self._activity.submit()
            self._propose(submission, "key: submit")
        elif is_prompt and queues:
            self._cue(Cue.QUEUE, "submit while working", text=submission.text)
            self._backlog.add(submission)
        elif submission.kind is PromptKind.PROMPT and submission.text:
            self._cue(Cue.STEER, "submit while working", text=submission.text)

    def _was_taken(self, later: PendingPrompt) -> bool:
        """Whether the agent accepted the pending prompt, and is only slow to show work on it."""
        pending = self._pending
        if pending.kind is not PromptKind.PROMPT or later.kind is not PromptKind.PROMPT or not pending.text:
            return False
        reacted = self._activity.changed > pending.time and not pending.is_start_of(later.typed or "")
        return reacted and later.time - pending.time < PATIENCE_SECONDS

    def _handed_back(self, is_prompt: bool) -> float | None:
        """When the work stopped, if the agent is free for what the user has just submitted."""
        if self._phase is Phase.SETTLING:
            stopped = self._evidence.idle_since
            streams = stopped > self._evidence.since and self._clock.now - stopped < FLICKER_SECONDS
            return None if streams else stopped
        if self._evidence.own.only_in_background and is_prompt:
            return self._clock.now
        last = self._evidence.last_sign(self._turn)
        # The user takes a while to type, and in that while a working agent would have shown something.
        paused = self._clock.now - last > FLICKER_SECONDS or self._composer.is_back
        still = paused and not self._activity.is_animating(self._clock.now)
        free = self._evidence.reading is None and still and not self._composer.is_away
        return last if free or self._phase is Phase.QUIET else None

    def _unseen_submission(self) -> PendingPrompt | None:
        """A prompt that was sent by a key that the profile does not know, or with no keys to be seen."""
        draft, working = self._composer.draft, self._evidence.state is State.WORKING
        if self._command or (self._evidence.has_keys and (not working or (draft.sure and not draft.text))):
            return None
        return self._composer.vanished(self._clock.now - _DRAWING_SECONDS)

    def _announced_prompt(self) -> PendingPrompt | None:
        """A prompt that the agent made up from a key, such as "Implement the plan" from a menu's."""
        untyped = self._phase is Phase.WAITING or not self._pending.typed
        just_pressed = self._last_key > max(self._rested, self._clock.now - PATIENCE_SECONDS)
        if untyped and just_pressed and self._evidence.state is State.WORKING and not self._backlog:
            return self._composer.announced(self._last_key)
        return None

    # The evidence.

    def consider(self) -> None:
        """Gives the cues that the evidence calls for, and sets the alarm for those that it soon may."""
        for _ in Phase:
            self._clock.alarm, before = None, self._phase
            self._evidence.read(self._turn if self._in_turn else None)
            self._activity.children_busy &= self.wants_children
            self._go_on_after_unseen_dialog()
            if self._in_turn:
                self._during_turn()
            elif announced := self._announced_prompt():
                self._propose(announced, "the agent shows a new prompt")
                continue
            elif gone := self._unseen_submission():
                self._propose(gone, "the input box was emptied")
                continue
            elif self._phase is Phase.WAITING:
                self._while_waiting()
            elif decided := verdict(self._pending, self._evidence, self._profile.dialog, self._clock):
                self._settle_pending(*decided)
            if self._phase is before:
                break

    def _go_on_after_unseen_dialog(self) -> None:
        """Dates the work from the answer, since what it allowed may have been done before anything was
        drawn."""
        answered = self._unseen_dialog.answered
        if answered is None or not self._unseen_dialog.has_closed(self._evidence.view):
            return
        self._unseen_dialog = UnseenDialog()
        self._composer.clear()
        if self._phase is Phase.WAITING:
            self._turn = TrackedTurn(answered)
        self._turn.answered = answered
        self._cue(Cue.WORK, "a key closed what may have been a dialog", answered)

    def _while_waiting(self) -> None:
        evidence, ended = self._evidence, self._ended
        if evidence.state is State.WORKING and self._backlog:
            self._propose(self._backlog.take(self._clock.now), "the queued prompt was taken up")
        elif evidence.state is State.WORKING:
            # A mode also changes for an editor, for a suspension and at the exit.
            if evidence.source is not Source.MODE and self._clock.passed(evidence.since, FLICKER_SECONDS):
                self._work_unasked()
        elif ended is None:
            self._look_for_unseen_turn()
        elif (
            not self._turn.confirmed
            and evidence.source is not Source.STATUS
            and self._activity.surged > ended
        ):
            self._work_unasked()
        elif self._backlog and self._clock.passed(ended, _DRAWING_SECONDS):
            self._backlog.clear()

    def _look_for_unseen_turn(self) -> None:
        """With no keys and no prompt in view, only output and changing files together show a turn."""
        evidence, activity = self._evidence, self._activity
        unwatched = evidence.unguided and not (evidence.has_keys or self._command)
        if unwatched and activity.stirred != NEVER and activity.edits_and_writes(self._rested):
            began = max(self._rested, min(activity.stirred, activity.files - FLICKER_SECONDS))
            self._propose(PendingPrompt(began, PromptKind.DOUBTFUL), "output, and files changed")
            self._start("output, and files changed")

    def _work_unasked(self) -> None:
        evidence = self._evidence
        # With no keys and no input box to watch, new work is more often a new prompt than not.
        unwatched = evidence.reading and not evidence.has_keys and not self._composer.box_seen
        if unwatched and not self._command:
            self._propose(PendingPrompt(evidence.since, PromptKind.DOUBTFUL), evidence.rule)
        elif self._ended is not None:
            self._turn = TrackedTurn(self._clock.now, confirmed=self._turn.confirmed)
            self._cue(Cue.WORK, evidence.rule, self._unseen_dialog.answered)
            self._unseen_dialog = UnseenDialog()
        elif not self._command:
            self._propose(PendingPrompt(self._clock.now, PromptKind.COMMAND), evidence.rule)

    def _during_turn(self) -> None:
        turn, evidence = self._turn, self._evidence
        self._give_up_stuck_readings()
        if evidence.state is State.APPROVAL:
            self._while_asking()
            return
        if self._phase is Phase.ASKING and turn.dialog:
            # An unknown key may have answered the dialog. If so, the allowed work began at that key.
            by_key = self._last_key > max(turn.asked, self._clock.now - PATIENCE_SECONDS)
            self._close_dialog(
                Answer(turn.dialog.implied), "the dialog closed", self._last_key if by_key else None
            )
        if not turn.confirmed and evidence.has_profile and self._clock.passed(turn.began, _MISMATCH_SECONDS):
            self._note_mismatch()
        if evidence.state is State.WORKING:
            self._while_working()
        elif evidence.state is State.IDLE:
            self._cue(Cue.REST, evidence.rule)
            if self._clock.passed(evidence.idle_since, self._profile.timing.settle):
                self._finish(evidence.idle_since, evidence.rule)
        elif not evidence.has_keys and (gone := self._unseen_submission()):
            self._submit(gone, queues=False)
        else:
            self._while_unsure()

    def _give_up_stuck_readings(self) -> None:
        evidence, dialog = self._evidence, self._turn.dialog
        while evidence.is_stuck(self._turn):
            rule = evidence.rule
            if evidence.distrust(self._turn):
                self._notify(f'says "working" ({rule}) although the terminal has long been silent')
        # What is typed at a real dialog does not go into the input box.
        typed_past = dialog and dialog.was_typed_into(self._composer.box) and self._phase is Phase.ASKING
        if (
            typed_past
            and evidence.state is State.APPROVAL
            and evidence.source in (Source.TITLE, Source.SCREEN)
        ):
            rule, self._composer.draft.sure = evidence.rule, False
            if evidence.distrust(self._turn):
                self._notify(f"sees a dialog ({rule}) where there is none")

    def _while_working(self) -> None:
        rested = self._phase is Phase.SETTLING
        self._cue(Cue.WORK, self._evidence.rule)
        fate = self._backlog.fate(self._clock)
        if fate is QueueFate.NEXT_TURN or (rested and self._backlog and not self._backlog.is_listed):
            self._hand_over("the queued prompt was taken up")
        elif fate is QueueFate.JOINED:
            self._cue(Cue.STEER, "the queued prompt joined the turn", text=self._backlog.take(NEVER).text)

    def _while_asking(self) -> None:
        self._title_rested = False
        if self._phase is Phase.ASKING:
            return
        turn, evidence = self._turn, self._evidence
        if self._is_dismissed():
            question = question_in(self._profile.dialog, evidence.view)
            is_another = question and turn.dialog and turn.dialog.question not in (None, question)
            # A dialog that outlasts the agent's reaction to the key is open still, or is a new one.
            output, passed = self._activity.output, self._clock.passed
            outlasted = output > turn.answered and passed(output, _DRAWING_SECONDS)
            due = is_another or outlasted or passed(turn.answered, PATIENCE_SECONDS)
        else:
            drawn = evidence.shows_dialog(Source.SCREEN, Source.CURSOR)
            # An answer that is streaming may look like anyone's dialog for a moment.
            drawn = drawn and (
                evidence.has_profile or self._clock.passed(self._activity.changed, FLICKER_SECONDS)
            )
            due = drawn or self._clock.passed(evidence.since, _DRAWING_SECONDS)
        if due:
            self._open_dialog()

    def _while_unsure(self) -> None:
        last, clock, quiet = self._evidence.last_sign(self._turn), self._clock, self._profile.timing.quiet
        if not clock.passed(last, min(QUIET_SECONDS, quiet)):
            self._cue(Cue.WORK, "output")
            return
        self._cue(Cue.WENT_QUIET, "no output")
        child_works = self._activity.children_busy and not self._composer.is_back
        window = max(quiet, _HELD_OPEN_SECONDS) if child_works or self._composer.is_away else quiet
        if clock.passed(last, window):
            if self._turn.confirmed and self._evidence.has_profile:
                self._notify("did not see the agent hand the prompt back")
            self._finish(last, f"quiet for {window:g} s")

    # Cues.

    def _cue(self, cue: Cue, rule: str, time: float | None = None, **details: Any) -> None:
        self._phase, kind = advance(self._phase, cue)
        if kind:
            time = self._clock.now if time is None else time
            self.events.append(TerminalEvent(kind, time, STATES[self._phase], rule=rule, **details))

    def _propose(self, submission: PendingPrompt, rule: str) -> None:
        self._pending, self._unseen_dialog = submission, UnseenDialog()
        if submission is not self._command:
            self._command = None
        if submission.typed and not self._turn.confirmed:
            self._ended = None  # The output that follows answers this submission, not the last prompt.
        self._cue(Cue.SUBMIT, rule, submission.time)

    def _settle_pending(self, cue: Cue, rule: str) -> None:
        if cue is Cue.WITHDRAW:
            self._cue(cue, rule)
        else:
            self._start(rule)
        if cue is Cue.FINISH:
            self._finish(self._activity.changed, rule)

    def _start(self, rule: str) -> None:
        self._turn, self._title_rested = TrackedTurn(self._pending.time), False
        self._cue(Cue.WORK, rule, self._pending.time, text=self._pending.text)

    def _finish(self, stopped: float, rule: str) -> None:
        turn, stopped = self._turn, max(stopped, self._turn.began)
        if not turn.confirmed and self._evidence.has_profile and stopped > turn.began + BRIEF_SECONDS:
            self._note_mismatch()
        outcome, why = turn.outcome(
            self._profile, stopped, self._evidence.own.status, self._composer.above_box
        )
        # Where no submit can be seen, what follows a line that looks like a prompt is a new turn.
        evidence, composer = self._evidence, self._composer
        blind = evidence.unguided and not (evidence.has_keys or composer.box_seen)
        self._rested = self._clock.now
        self._ended = None if blind and composer.rests_on_a_line else self._rested
        self._activity.rest()
        self._cue(Cue.FINISH, f"{rule}; {why}" if why else rule, stopped, outcome=outcome)

    def _hand_over(self, rule: str) -> None:
        self._finish(self._clock.now, rule)
        self._propose(self._backlog.take(self._clock.now), rule)

    def _open_dialog(self) -> OpenDialog:
        self._turn.asked = self._clock.now
        typed_answer = self._evidence.shows_dialog(Source.CURSOR)
        self._turn.dialog = dialog = OpenDialog(self._profile.dialog, self._evidence.view, typed_answer)
        self._cue(Cue.ASK, self._evidence.rule, text=dialog.question, about_change=dialog.about_change)
        return dialog

    def _close_dialog(self, answer: Answer, rule: str, time: float | None = None) -> None:
        turn, dialog = self._turn, self._turn.dialog
        if self._phase is Phase.ASKING and dialog:
            turn.answered, turn.approved = self._clock.now, answer.approved
            asked = {"text": dialog.question, "about_change": dialog.about_change}
            self._cue(Cue.ANSWER, rule, time, **asked, **answer._asdict())

    def _report_edits(self, drawn: float, view: ScreenView) -> None:
        rows = self._profile.outcomes.edited.finditer(view.screen)
        before, self._edited = self._edited, Counter(row.groupdict().get("text") or "" for row in rows)
        for name in self._edited - before if self._in_turn else ():
            self.events.append(TerminalEvent(EventKind.EDITED, drawn, STATES[self._phase], name))

    def _note_mismatch(self) -> None:
        self._evidence.mismatched = True
        self._notify("did not see the agent work on a prompt")

    def _notify(self, trouble: str) -> None:
        text = (
            f"The {self._profile.name} profile {trouble}, so turnd fell back on its generic rules."
            " An update may have changed the agent's screen."
        )
        if text not in self._notices:
            self._notices.add(text)
            self.events.append(TerminalEvent(EventKind.NOTICE, self._clock.now, STATES[self._phase], text))
