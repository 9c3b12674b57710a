"""Finding the table of a function that is still running, among its variables.

One run shows which variable holds what the function returns in the end. Later runs look there.
"""

import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..wire.message import Misuse
from .tables import Shape, as_array

Callers = dict[FrameType, set[str]]  # each with the variables that it had made by then
DEEPEST = 3  # as in trainer.agent.q
_GUEST = __name__.rsplit(".", 2)[0]


class TableLocation(NamedTuple):
    file: str
    function: str
    path: tuple[str, ...]  # a variable, and then attributes

    def read(self) -> Any:
        """Return the table, or None if the function is not running or has not made it yet."""
        for frame in _frames():
            if (frame.f_code.co_filename, frame.f_code.co_name) == (self.file, self.function):
                value = frame.f_locals.get(self.path[0], frame.f_globals.get(self.path[0]))
                for name in self.path[1:]:
                    value = getattr(value, name, None)
                return value
        return None


def callers() -> Callers:
    return {frame: set(_variables(frame)) for frame in _frames()}


def _frames() -> list[FrameType]:
    """Return the frames between the guest's call and its callback, outermost first."""
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if not _is_ours(frame):
            frames.append(frame)
        elif frames:
            break
        frame = frame.f_back
    return frames[::-1]


def find(table: Any, frames: Callers, shape: Shape) -> TableLocation | None:
    """Return where these finished frames hold `table`, or else what it was copied from."""
    found = [
        (TableLocation(frame.f_code.co_filename, frame.f_code.co_name, path), value)
        for frame in reversed(frames)
        for path, value in _paths(_variables(frame), ())
        if path[0] in frames[frame]
    ]
    found.sort(key=lambda each: len(each[0].path))
    for location, value in found:
        if value is table:
            return location
    returned = as_array(table, shape)
    for location, value in found:
        try:
            is_data = isinstance(value, np.ndarray | list | dict) and len(value)
            if is_data and np.array_equal(as_array(value, shape), returned, equal_nan=True):
                return location
        except (Misuse, TypeError):
            continue
    return None


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith((_GUEST, "reference."))


def _variables(frame: FrameType) -> dict[str, Any]:
    used = {
        name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals
    }
    return used | dict(frame.f_locals)


def _paths(values: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in values.items():
        yield (*path, name), value
        has_parts = hasattr(value, "__dict__") and not isinstance(value, type | ModuleType)
        if has_parts and len(path) + 1 < DEEPEST and not type(value).__module__.startswith(_GUEST):
            yield from _paths(vars(value), (*path, name))
