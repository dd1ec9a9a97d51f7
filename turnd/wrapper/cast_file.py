"""The asciicast that `turnd run --record` writes for a bug report."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from turnd.errors import BadInput
from turnd.terminal.cast import CastWriter
from turnd.wrapper.feed import Frame, FrameKind


class CastFile:
    def __init__(self, path: Path, root: Path, size: tuple[int, int], agent: str, command_line: str) -> None:
        if path.is_file() and path.stat().st_size:
            raise BadInput(f"{path} exists already", "Give --record a new name, or remove the old file.")
        try:
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOCTTY, 0o600)
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}", "Give --record another path.") from None
        self._target = self._file = open(fd, "w", buffering=1, encoding="utf-8")  # noqa: SIM115
        if path.resolve().is_relative_to(root):
            # A file that grew in the work tree would pass for the agent's work, so it is filled at the end.
            self._file = tempfile.TemporaryFile("w+", buffering=1, encoding="utf-8")  # noqa: SIM115
        self._clock_offset = time.time() - time.monotonic()
        self._writer = CastWriter(self._file, *size, time.time(), agent, command_line)
        self._size = size
        self._password_mode = False

    def write(self, frame: Frame) -> None:
        moment = frame.time + self._clock_offset
        with suppress(OSError):  # A full disk ends the cast, not the session.
            match frame.kind:
                case FrameKind.OUTPUT:
                    self._writer.output(moment, frame.data)
                case FrameKind.INPUT if self._password_mode:
                    self._writer.input(moment, bytes(byte for byte in frame.data if byte in b"\r\n"))
                case FrameKind.INPUT:
                    self._writer.input(moment, frame.data)
                case FrameKind.PASSWORD_MODE:
                    self._password_mode = bool(frame.numbers[0])
                case FrameKind.RESIZE if frame.numbers != self._size:
                    self._size = frame.numbers
                    self._writer.resize(moment, *self._size)
                case FrameKind.EXIT:
                    self._writer.exit(moment, frame.numbers[0])

    def close(self) -> None:
        with suppress(OSError), self._target, self._file:
            if self._file is not self._target:
                self._file.seek(0)
                shutil.copyfileobj(self._file, self._target)
