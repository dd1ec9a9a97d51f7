"""The dates that retention goes by.

A clock that jumps forward cannot be told from a machine that was switched off for a long time. So after any
large jump, the new date is trusted only a day later, and until then no work ages.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from turnd.atomic_write import write_whole

DAY = 86_400
CLOCK = "clock.json"
_LEAP = 3 * DAY  # A machine that was off for a weekend must not count as a jump.


@dataclass
class Clock:
    now: float  # The latest time that is believed.
    doubted: float | None = None  # A later time that was seen, but is not yet believed.
    missing_since: float | None = None  # Since when the workspace's folder has been missing.
    warned_since: float | None = None  # Since when pending work has been past the age limit.
    loss: str | None = None  # The pending work that was last forgotten, in words.
    loss_time: float = 0  # When it was forgotten.

    @classmethod
    def load(cls, folder: Path, first: float) -> Self:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((folder / CLOCK).read_bytes()))
        return cls(first)

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # On a full disk, retention must go on even if these dates cannot be saved.
            write_whole(folder / CLOCK, json.dumps(asdict(self)).encode())

    def observe(self, wall: float) -> None:
        if self.doubted is not None and wall >= self.doubted + DAY:
            self.now, self.doubted = self.doubted, None
        if wall <= self.now + _LEAP:
            self.now, self.doubted = wall, None
        else:
            self.doubted = min(wall, self.doubted or wall)
