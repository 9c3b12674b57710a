"""Finds the line of the student's that stored a value, or chose a move."""

import linecache
import re
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

# A line that only passes on what an earlier one chose.
_PASSES_ON = re.compile(r"(?:return +|\.step\()([\w.]+)\)?\s*(?:#.*)?$")


class Line(NamedTuple):
    file: str
    line: int
    function: str

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line)


class Tracer:
    """Watches one call of `method` in a probe, or that stretch of a function that drives.

    It looks for the line of a `change` to the table, of the `choice` of the move, or of the
    `greedy` choice, which may lie deeper.
    """

    def __init__(self, files: Container[str], method: str, step: int, looks_for: str) -> None:
        self.method, self.step = method, step
        self.found: Line | None = None
        self._files, self._looks_for = files, looks_for
        self._table: Callable[[], Any] | None = None
        self._seen: Any = None
        self._lines: list[Line] = []
        self._returns: list[tuple[object, int]] = []  # each with its place in `_lines`

    def start(self, table: Callable[[], Any]) -> None:
        if self._looks_for == "change":
            self._table, self._seen = table, table()
        frame: FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:  # a function that drives is already running
            if frame.f_code.co_filename in self._files:
                frame.f_trace = self._on_event
        sys.settrace(self._on_event)

    def stop(self, move: object = None) -> None:
        """`move` is what the environment was given. Without it, the last result is the move."""
        sys.settrace(None)
        self._look()
        self._table = None
        if self._looks_for != "change" and self._lines:
            self.found = self._origin(move)

    def _origin(self, move: object) -> Line:
        place = len(self._lines) - 1
        if move is None and self._returns:
            move = self._returns[-1][0]
        for value, returned_at in reversed(self._returns):
            if not _is_same(value, move):
                break
            place = returned_at
            if self._looks_for == "choice":
                break
        last = self._lines[place]
        if passed := _PASSES_ON.search(last.text):
            sets_it = re.compile(rf"(^|[\s,=:]){re.escape(passed[1])} *=(?!=)")
            earlier = (line for line in self._lines[place::-1] if line[::2] == last[::2])
            return next((line for line in earlier if sets_it.search(line.text)), last)
        return last

    def _on_event(self, frame: FrameType, event: str, value: object) -> Any:
        if frame.f_code.co_filename not in self._files or frame.f_code.co_name.startswith("<"):
            return None
        self._look()
        self._note(frame)
        if event == "return":
            self._returns.append((value, len(self._lines) - 1))
            if (caller := frame.f_back) and caller.f_code.co_filename in self._files:
                self._note(caller)
        return self._on_event

    def _note(self, frame: FrameType) -> None:
        self._lines.append(Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))

    def _look(self) -> None:
        if self._table and not np.array_equal(self._table(), self._seen, equal_nan=True):
            self.found, self._table = next(reversed(self._lines), None), None


def _is_same(one: object, other: object) -> bool:
    with suppress(Exception):
        return not isinstance(one, float) and bool(one == other)
    return False
