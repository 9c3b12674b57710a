"""What becomes of a student's output. A grading discards it, and `qgrade check` keeps the start."""

import io
import os
import site
import sys
from collections.abc import Callable
from typing import Any


def silence() -> None:
    """Point the standard streams at the null device."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(line_buffering=False, write_through=False, errors="replace")
    site.setquit()  # exit() and quit(), which -S leaves out


class _Tap(io.RawIOBase):
    def __init__(self, send: Callable[[bytes], None], most: int) -> None:
        self._send, self._left = send, most

    def write(self, data: Any, /) -> int:
        if self._left:
            piece = bytes(data[: self._left])
            self._left -= len(piece)
            self._send(piece)
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """It stays open. A wrapper that the student put around it closes it when dropped."""


def overhear(send: Callable[[bytes], None], most: int) -> None:
    """Send the first `most` bytes that are printed, each at once: the agent may hang next."""
    tap: Any = _Tap(send, most)
    sys.stdout = io.TextIOWrapper(tap, "utf-8", "replace", "\n", write_through=True)
    sys.stderr = io.TextIOWrapper(tap, "utf-8", "replace", "\n", write_through=True)
