"""What an examination finds."""

import sqlite3
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.store.check import fault_of


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # Worth knowing, though everything works.
    PROBLEM = "problem"


class Diagnosis(NamedTuple):
    level: Level
    message: str
    remedy: str | None = None
    topic: str = ""  # That of the examination, which `diagnose` fills in.


Diagnoses = Iterator[Diagnosis]


def surviving(diagnoses: Diagnoses) -> Diagnoses:
    try:
        try:
            yield from diagnoses
        except sqlite3.DatabaseError as error:
            raise fault_of(error) from None
    except TurndError as error:
        yield Diagnosis(Level.PROBLEM, error.message, error.hint or "Run `turnd stop`, then try again.")
    except OSError as error:
        yield Diagnosis(
            Level.PROBLEM, f"{error.strerror}: {error.filename}", "Check that path and its owner."
        )
