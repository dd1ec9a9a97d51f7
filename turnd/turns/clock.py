"""Time as the detector knows it: only what it has been told."""

NEVER = float("-inf")


class DetectorClock:
    def __init__(self, now: float) -> None:
        self.now = now
        self.alarm: float | None = None  # When the first answer of `passed` will turn from no to yes.

    def passed(self, since: float, seconds: float) -> bool:
        due = since + seconds
        if self.now < due and (self.alarm is None or due < self.alarm):
            self.alarm = due
        return self.now >= due
