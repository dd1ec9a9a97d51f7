"""Weighs the evidence, and gives the state machine its cues.

The profile's reading of the agent is believed first. Where it has none, or has not seen the agent work on
a prompt that plainly set something going, the generic rules and then the quiet window decide. A reading of
"working" on a terminal that has long been silent is given up, so no turn stays open for ever.
"""

from collections.abc import Mapping
from typing import Any

from turnd.agents.profile import Profile, generic_profile
from turnd.agents.profile_files import GENERIC
from turnd.detect.activity import Activity
from turnd.detect.backlog import Backlog, Fate
from turnd.detect.clock import NEVER, Clock
from turnd.detect.dialogs import OpenDialog, question_in
from turnd.detect.events import Happening, TerminalEvent
from turnd.detect.machine import STATES, Cue, Phase, advance
from turnd.detect.prompts import Composer, Kind, Submission
from turnd.detect.signals import Reading, Signals
from turnd.detect.turn import Turn
from turnd.detect.view import View
from turnd.model import Outcome, State
from turnd.terminal.escapes import Status, Title
from turnd.terminal.keys import Key

# All in seconds.
_FLICKER = 0.3  # Work that nobody asked for must last this long: titles spin once at start-up.
_DRAWING = 1.0  # A dialog may be signalled this long before it is drawn,
_CLOSING = 1.0  # and stay this long after it is answered.
_HUSH = 1.2  # Working agents animate at least once a second.
_COMMAND_WORK = 1.0  # A command that is done sooner was not given to the model.
_PATIENCE = 4.0  # For a profile to see work on a prompt.
_OFFER = 30.0  # For a slow agent to react at all.
_PROMPT_AWAY = 60.0  # Of silence, while a line program has not shown its prompt again.
_MISMATCH = 10.0  # Of work that the profile does not see, before the user is told.
_SILENT_WORK = 600.0  # The longest silence that a mode, OSC 7501 or a child process can vouch for.

_INTERRUPTED_STATUSES = (130, -2)


class Judge:
    def __init__(
        self,
        profile: Profile,
        clock: Clock,
        modes: Mapping[int, bool],
        command_line: str,
        first_prompt: str | None,
    ) -> None:
        self.events: list[TerminalEvent] = []
        self.activity = Activity()
        self.composer = Composer(profile.input)
        self._profile, self._clock = profile, clock
        self._is_generic = profile.name == GENERIC or not profile.rules
        shapes = profile.rules if profile.name == GENERIC else generic_profile().rules
        self._own = Signals([] if profile.name == GENERIC else profile.rules, modes)
        self._shapes = Signals(shapes, modes)
        self.modes_of_note = {rule.mode_on or rule.mode_off for rule in (*profile.rules, *shapes)}
        self._backlog = Backlog(profile.queue)
        self._view = View()
        self._phase = Phase.WAITING
        self._reading: Reading | None = None
        self._since = clock.now  # When the reading last changed its state.
        self._turn = Turn(NEVER)
        self._ended: float | None = None  # When the last turn was closed, if work could still resume it.
        self._title_rested = False
        self._suspended = NEVER
        self._has_keys = False  # An attached pane has none.
        self._mismatched = False
        self._notices: set[str] = set()
        self._launch = Submission(clock.now, Kind.PROMPT, first_prompt or command_line, shown=True)
        self._offer = self._launch
        # A command that takes no prompts proves to be a turn only when it exits.
        self._may_be_command = bool(command_line) and not first_prompt and profile.name == GENERIC
        if first_prompt:
            self._make_offer(self._launch, "command line")
        elif self._may_be_command:
            self._cue(Cue.SUBMIT, "command line")
            self._cue(Cue.WITHDRAW, "command line")

    @property
    def wants_children(self) -> bool:
        return self._in_turn and (self._reading is None or self._reading.source == "mode")

    @property
    def _in_turn(self) -> bool:
        return self._phase not in (Phase.WAITING, Phase.OFFERED)

    @property
    def _state(self) -> State | None:
        return self._reading.state if self._reading else None

    # What the terminal brings.

    def hear(self, signal: Title | Status) -> None:
        if isinstance(signal, Status):
            self._own.hear_status(signal.state)
        else:
            self._own.hear_title(signal.text)
            self._shapes.hear_title(signal.text)
            # Between a turn and a queued one, the title may be all that rests, and only for an instant.
            spins = any(r.source == "title" and r.state is State.WORKING for r in self._own.readings())
            if spins and self._title_rested and self._backlog and self._state is State.WORKING:
                self._hand_over("title: idle for an instant")
            self._title_rested = not spins and self._phase is Phase.WORKING and self._state is State.WORKING
        self.consider()

    def see(self, drawn: float, view: View) -> None:
        box = self.composer.box
        self._view = view
        self._own.see(view)
        self._shapes.see(view)
        self.composer.see(drawn, view)
        if not self._has_keys and self.composer.box and self.composer.box != box:
            self.activity.key(drawn)
        self.activity.see(drawn, view, idle=self._phase is Phase.WAITING)
        self._backlog.see(drawn, view, covered=self._phase is Phase.ASKING or self.composer.box is None)
        if self._phase is Phase.OFFERED:
            self._offer.look_for(view)
        self.consider()

    def press(self, key: Key) -> None:
        if key.name == "report":
            # Agents redraw when they gain or lose the focus. An answer to a query hides nothing.
            if not self._in_turn and self._phase is not Phase.OFFERED:
                self.activity.key(self._clock.now)
            return
        self.activity.key(self._clock.now)
        if key.name == "pointer":
            return
        self._has_keys = True
        if key.name == "ctrl+z":
            self._suspended = self._clock.now
        if self._state is State.APPROVAL and not self._is_dismissed():
            self._answer(key)
        else:
            self._compose(key)
        self.consider()

    def exit(self, status: int) -> None:
        now = self._clock.now
        if self._may_be_command:
            self._phase, self._offer = Phase.OFFERED, self._launch
            self._start("the command took no prompt")
            failure = Outcome.INTERRUPTED if status in _INTERRUPTED_STATUSES else Outcome.ERROR
            self._cue(Cue.FINISH, f"exit status {status}", outcome=failure if status else Outcome.COMPLETED)
        elif self._phase is Phase.SETTLING:
            self._finish(self._since, "exit")
        elif self._phase is Phase.QUIET and not status:
            self._finish(self._last_sign(), "exit")
        elif self._in_turn:
            self._close_dialog(None, "exit")
            self._cue(Cue.FINISH, f"exit status {status}", now, outcome=Outcome.EXITED)

    # Keys.

    def _is_dismissed(self) -> bool:
        """Whether the dialog in view has been answered, and is only waiting to be erased."""
        return self._in_turn and self._phase is not Phase.ASKING and self._turn.answered >= self._since

    def _answer(self, key: Key) -> None:
        if self._reading and self._reading.source == "cursor":
            # A line program's question reads whatever was typed ahead.
            self.composer.clear()
            self._backlog.clear()
        if self._in_turn and self._phase is not Phase.ASKING:
            self._open_dialog()
        dialog = self._turn.dialog
        if self._phase is Phase.ASKING and dialog and (answer := dialog.press(key, self._view)):
            self.activity.submit()
            self._close_dialog(answer.approved, f"key: {key.name}")

    def _compose(self, key: Key) -> None:
        settings, working = self._profile.input, self._phase is Phase.WORKING
        queues = working and key.name in self._profile.queue.keys and bool(self.composer.box)
        if key.name in settings.submit_keys or queues:
            if not self.composer.continues() and (submission := self.composer.submit(self._clock.now)):
                self._submit(submission, queues or self._profile.queue.submit == "queues")
            return
        if self._in_turn and key.name in settings.interrupt_keys:
            self._turn.interrupts.append(self._clock.now)
        if key.name in ("up", "alt+up") and self._backlog and not self.composer.draft.text:
            self._backlog.clear()  # The user has taken them back to edit.
        self.composer.press(key)

    def _submit(self, submission: Submission, queues: bool) -> None:
        is_prompt = submission.kind in (Kind.PROMPT, Kind.DOUBTFUL)
        is_empty = submission.kind is Kind.COMMAND and not submission.typed
        if self._in_turn and not is_empty and (stopped := self._handed_back(is_prompt)) is not None:
            self._finish(stopped, "a new submit")
        if self._in_turn:
            if is_prompt and queues:
                self._cue(Cue.QUEUE, "submit while working", text=submission.text)
                self._backlog.add(submission)
            elif submission.kind is Kind.PROMPT and submission.text:
                self._cue(Cue.STEER, "submit while working", text=submission.text)
        elif not (is_empty and (self._phase is Phase.OFFERED or self._is_generic)):
            self._may_be_command = False
            self.activity.submit()
            self._make_offer(submission, "key: submit")

    def _handed_back(self, is_prompt: bool) -> float | None:
        """When the work stopped, if the agent is free for what the user has just submitted."""
        if self._phase is Phase.SETTLING:
            return self._since
        if self._own.only_in_background and is_prompt:
            return self._clock.now
        # The user takes a while to type, and in that while a working agent would have shown something.
        still = self._clock.now - self._last_sign() > _FLICKER and not self.activity.is_animating
        free = self._reading is None and still and not self.activity.children_busy and not self.composer.is_away
        return self._last_sign() if self._phase is Phase.QUIET or free else None

    # The evidence.

    def consider(self) -> None:
        """Gives the cues that the evidence calls for, and sets the alarm for those that it soon may."""
        for _ in Phase:
            self._clock.alarm, before = None, self._phase
            self._read()
            if self._phase is Phase.WAITING:
                self._while_waiting()
            elif self._phase is Phase.OFFERED:
                self._while_offered()
            else:
                self._during_turn()
            if self._phase is before:
                break

    def _read(self) -> None:
        own, shapes = self._own.readings(), self._shapes.readings()
        reading = own[0] if own else shapes[0] if shapes else None
        if own and own[0].state is State.WORKING:
            self._turn.confirmed, self._mismatched = True, False
        elif self._in_turn and not self._turn.confirmed and reading and reading.state is State.IDLE:
            reading = shapes[0] if shapes else None
        if reading and reading.state is State.WORKING and self._in_turn and self._is_stuck(reading, own):
            (self._own if own and reading is own[0] else self._shapes).distrust(reading)
            self._reading = None
            self._read()
            self._since = min(self._since, self._last_sign())
            return
        if (reading.state if reading else None) is not self._state:
            self._since = self._clock.now
            if self._state is State.WORKING:
                self._turn.worked = self._clock.now
        self._reading = reading

    def _is_stuck(self, reading: Reading, own: list[Reading]) -> bool:
        contradicted = any(other.state is State.IDLE for other in own)
        patient = reading.source in ("status", "mode") and not contradicted
        limit = self._profile.timing.stale
        if patient or self._suspended > self.activity.output - _CLOSING:
            limit = max(limit, _SILENT_WORK)
        last = max(self.activity.output, self._turn.began, self._turn.answered)
        if self.activity.children_busy or not self._clock.passed(last, limit):
            return False
        if reading in own:
            self._notify(f'still says "working" ({reading}) after {limit:.0f} s of silence')
        return True

    def _last_sign(self) -> float:
        return max(self.activity.latest, self._turn.began, self._turn.answered, self._turn.worked)

    def _while_waiting(self) -> None:
        now, reading = self._clock.now, self._reading
        busy = self._state is State.WORKING
        if busy and self._backlog:
            self._make_offer(self._backlog.take(now), "queued prompt")
        elif (gone := self._unseen_submission()):
            self._make_offer(gone, "the input box was emptied")
        elif reading and busy and reading.source != "mode":
            if self._clock.passed(self._since, _FLICKER):
                self._work_unasked(str(reading))
        elif self._ended is None:
            return
        elif self._state is State.APPROVAL and self._turn.dialog is None and self._is_generic:
            self._work_unasked(str(reading))
        elif reading is None and not self._turn.confirmed and self.activity.surged > self._ended:
            self._work_unasked("output")
        elif self._backlog and self._clock.passed(self._ended, _CLOSING):
            self._backlog.clear()

    def _unseen_submission(self) -> Submission | None:
        """A prompt that was sent by a key that the profile does not know, or with no keys to be seen."""
        draft = self.composer.draft
        if self._has_keys and (self._state is not State.WORKING or (draft.sure and not draft.text)):
            return None
        return self.composer.vanished(self._clock.now - _CLOSING)

    def _work_unasked(self, rule: str) -> None:
        # With no keys and no input box to watch, new work is more often a new prompt than not.
        if self._ended is not None and (self._has_keys or self.composer.box_seen or not self._reading):
            self._turn = Turn(self._clock.now, confirmed=self._turn.confirmed)
            self._cue(Cue.WORK, rule)
        elif not self._has_keys and self._turn.began > NEVER:
            self._make_offer(Submission(self._since, Kind.DOUBTFUL), rule)
        elif not self._may_be_command:
            self._make_offer(Submission(self._clock.now, Kind.COMMAND), rule)

    def _while_offered(self) -> None:
        offer, state, clock = self._offer, self._state, self._clock
        if gone := self._unseen_submission():
            self._make_offer(gone, "the input box was emptied")
        elif offer.kind in (Kind.COMMAND, Kind.OWN_COMMAND):
            self._while_command_runs()
        elif state is State.WORKING:
            # Before a prompt from the command line is taken up, the agent may spin for other reasons.
            doubted = offer is self._launch or not offer.shown
            if not doubted or clock.passed(max(self._since, offer.time), _FLICKER):
                self._start(str(self._reading))
        elif offer is self._launch and not self._is_generic:
            return
        elif state is State.APPROVAL and self._since >= offer.time and offer.kind is Kind.PROMPT:
            self._start(str(self._reading))
        elif self._has_reacted():
            self._start("output")
        elif clock.passed(offer.time, _OFFER if offer.kind is Kind.PROMPT else _PATIENCE):
            self._cue(Cue.WITHDRAW, "no reaction")

    def _has_reacted(self) -> bool:
        """Whether output alone shows that the offer was a prompt."""
        offer, activity = self._offer, self.activity
        unguided = (self._is_generic and not self._own.status) or self._mismatched
        if offer.kind is Kind.DOUBTFUL or not self._has_keys:
            return unguided and activity.surged > offer.time + _HUSH / 2
        if not offer.shown or self.composer.still_holds(offer):
            return unguided and activity.surged > offer.time + _HUSH
        if unguided:
            return max(activity.changed, activity.files) >= offer.time or self.composer.is_away
        return activity.changed > offer.time + _FLICKER and self._clock.passed(offer.time, _PATIENCE)

    def _while_command_runs(self) -> None:
        offer, reading = self._offer, self._reading
        busy = self._state is State.WORKING or (reading is None and self.activity.surged > offer.time + _HUSH)
        if busy and offer.kind is Kind.COMMAND and self.activity.files > offer.time + _COMMAND_WORK:
            if self._state is State.WORKING or self.activity.files - self.activity.changed < _HUSH:
                self._start("files changed while it worked")
        elif self._state is State.APPROVAL:
            asks = OpenDialog(self._profile.dialog, self._view, typed_answer=False).about_change
            if asks and offer.kind is Kind.COMMAND and self._since > offer.time + _COMMAND_WORK:
                self._start(str(reading))
        elif self._state is State.IDLE and self._clock.passed(max(self._since, offer.time), _PATIENCE):
            self._cue(Cue.WITHDRAW, str(reading))

    def _during_turn(self) -> None:
        turn, state, rule = self._turn, self._state, str(self._reading)
        if state is State.APPROVAL:
            self._while_asking()
            return
        if not self._has_keys and state is None and (gone := self._unseen_submission()):
            self._submit(gone, queues=False)
            return
        self._close_dialog(turn.dialog.implied if turn.dialog else None, "the dialog closed")
        if not turn.confirmed and not self._is_generic and self._clock.passed(turn.began, _MISMATCH):
            self._note_mismatch()
        if state is State.WORKING:
            self._while_working(rule)
        elif state is State.IDLE:
            self._cue(Cue.REST, rule)
            # A screen can look idle while an answer streams.
            streamed = self.activity.wrote if self._reading and self._reading.source == "screen" else NEVER
            if self._clock.passed(max(self._since, streamed), self._profile.timing.settle):
                self._finish(max(self._since, streamed), rule)
        else:
            self._while_unsure()

    def _while_working(self, rule: str) -> None:
        rested = self._phase is Phase.SETTLING
        self._cue(Cue.WORK, rule)
        fate = self._backlog.fate(self._clock)
        if fate is Fate.NEXT_TURN or (rested and self._backlog and not self._backlog.is_listed):
            self._hand_over("the queued prompt was taken up")
        elif fate is Fate.JOINED:
            self._cue(Cue.STEER, "the queued prompt joined the turn", text=self._backlog.take(NEVER).text)

    def _while_asking(self) -> None:
        self._title_rested = False
        if self._phase is Phase.ASKING:
            return
        turn, question = self._turn, question_in(self._profile.dialog, self._view)
        if self._is_dismissed():
            is_another = question and turn.dialog and turn.dialog.question not in (None, question)
            redrawn = self.activity.output > turn.answered
            if is_another or self._clock.passed(turn.answered, _CLOSING if redrawn else _PATIENCE):
                self._open_dialog()
        elif self._dialog_is_drawn() or self._clock.passed(self._since, _DRAWING):
            self._open_dialog()

    def _dialog_is_drawn(self) -> bool:
        readings = (*self._own.readings(), *self._shapes.readings())
        return any(r.state is State.APPROVAL and r.source in ("screen", "cursor") for r in readings)

    def _while_unsure(self) -> None:
        last, clock = self._last_sign(), self._clock
        vouched = self.activity.children_busy and not clock.passed(self.activity.changed, _SILENT_WORK)
        if vouched or not clock.passed(last, min(_HUSH, self._profile.timing.quiet)):
            self._cue(Cue.WORK, "child process" if vouched else "output")
            return
        self._cue(Cue.HUSH, "no output")
        window = max(self._profile.timing.quiet, _PROMPT_AWAY if self.composer.is_away else 0)
        if clock.passed(last, window):
            self._finish(last, f"quiet for {window:g} s")

    # Cues.

    def _cue(self, cue: Cue, rule: str, time: float | None = None, **details: Any) -> None:
        self._phase, happening = advance(self._phase, cue)
        if happening:
            time = self._clock.now if time is None else time
            self.events.append(TerminalEvent(happening, time, STATES[self._phase], rule=rule, **details))

    def _make_offer(self, submission: Submission, rule: str) -> None:
        self._offer = submission
        if submission.typed and self._is_generic:
            self._ended = None  # What follows answers this, not the last prompt.
        self._cue(Cue.SUBMIT, rule, submission.time)

    def _start(self, rule: str) -> None:
        self._turn = Turn(self._offer.time)
        self._may_be_command = self._title_rested = self.activity.children_busy = False
        self._cue(Cue.WORK, rule, self._offer.time, text=self._offer.text)

    def _finish(self, stopped: float, rule: str) -> None:
        turn = self._turn
        stopped = max(stopped, turn.began)
        if not turn.confirmed and not self._is_generic:
            self._note_mismatch()
        outcome, why = turn.outcome(self._profile, stopped, self._own.status, self.composer.above_box)
        self._ended = self._clock.now
        self._cue(Cue.FINISH, f"{rule}; {why}" if why else rule, stopped, outcome=outcome)

    def _hand_over(self, rule: str) -> None:
        self._finish(self._clock.now, rule)
        self._make_offer(self._backlog.take(self._clock.now), rule)

    def _open_dialog(self) -> None:
        typed_answer = any(r.source == "cursor" for r in (*self._own.readings(), *self._shapes.readings()))
        self._turn.dialog = dialog = OpenDialog(self._profile.dialog, self._view, typed_answer)
        self._cue(Cue.ASK, str(self._reading), text=dialog.question, about_change=dialog.about_change)

    def _close_dialog(self, approved: bool | None, rule: str) -> None:
        turn = self._turn
        if self._phase is Phase.ASKING and turn.dialog:
            turn.answered, turn.approved = self._clock.now, approved
            details = {"text": turn.dialog.question, "about_change": turn.dialog.about_change}
            self._cue(Cue.ANSWER, rule, None, approved=approved, **details)

    def _note_mismatch(self) -> None:
        self._mismatched = True
        self._notify("did not see the agent work on a prompt")

    def _notify(self, trouble: str) -> None:
        text = (
            f"The {self._profile.name} profile {trouble}, so turns are found by the generic rules."
            " The agent may have changed its screen in an update."
        )
        if text not in self._notices:
            self._notices.add(text)
            self.events.append(TerminalEvent(Happening.NOTICE, self._clock.now, STATES[self._phase], text))
