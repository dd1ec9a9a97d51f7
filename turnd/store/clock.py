"""The dates that retention goes by.

A clock that leaps forward looks like a machine that was off for long. Either way the new date is believed
only once it has stood for a day, and until then nothing grows older.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from turnd.atomic_write import write_whole

DAY = 86_400
CLOCK = "clock.json"
_LEAP = 3 * DAY  # A weekend is no leap.


@dataclass
class Clock:
    now: float  # The latest time that is believed.
    doubted: float | None = None  # A later one that was seen.
    missing_since: float | None = None  # The workspace's folder has not been there.
    warned_since: float | None = None  # Pending work has been past the age limit.
    loss: str | None = None  # What pending work was last forgotten,
    loss_time: float = 0  # and when.

    @classmethod
    def load(cls, folder: Path, first: float) -> Self:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((folder / CLOCK).read_bytes()))
        return cls(first)

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # On a full disk, retention matters more than its memory.
            write_whole(folder / CLOCK, json.dumps(asdict(self)).encode())

    def observe(self, wall: float) -> None:
        if self.doubted is not None and wall >= self.doubted + DAY:
            self.now, self.doubted = self.doubted, None
        if wall <= self.now + _LEAP:
            self.now, self.doubted = wall, None
        else:
            self.doubted = min(wall, self.doubted or wall)
