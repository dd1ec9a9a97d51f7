"""Time as the detector knows it: only what it has been told."""

NEVER = float("-inf")


class DetectorClock:
    def __init__(self, now: float) -> None:
        self.now = now
        self.alarm: float | None = None  # The earliest time at which a `passed` that said no will say yes.

    def passed(self, since: float, seconds: float) -> bool:
        due = since + seconds
        if self.now < due and (self.alarm is None or due < self.alarm):
            self.alarm = due
        return self.now >= due
