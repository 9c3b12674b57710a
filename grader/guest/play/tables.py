"""Reading a table in the form that the student keeps it in.

That is an array, nested lists, a dict by state or by (state, action), or a function of a state
and an action. What a dict lacks is 0. Reading adds nothing to a defaultdict.
"""

import sys
from numbers import Integral
from types import FrameType, TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..wire.message import Misuse

Shape = tuple[int, int]


def as_array(held: Any, shape: Shape) -> NDArray[np.float64]:
    """Return a copy of the whole table."""
    if callable(held):
        held = [[_number(held, s, a) for a in range(shape[1])] for s in range(shape[0])]
    try:
        is_keyed = isinstance(held, dict) and not hasattr(held, "__array__")
        table = _from_dict(held, shape) if is_keyed else np.array(held, dtype=np.float64)
    except (TypeError, ValueError, IndexError):
        text = f"q is a {type(held).__name__} that cannot be read as a table of numbers"
        raise Misuse("crash", text, "__init__") from None
    if table.shape != shape:
        raise Misuse("crash", f"q has shape {table.shape}, not {shape}", "__init__")
    return table


def _number(read: Any, state: int, action: int) -> Any:
    """Return one value. If it is no number, raise Misuse at the line that returned it."""
    if not isinstance(value := read(state, action), tuple | list | str):
        return value
    error = Misuse("crash", f"q has the entry {value!r:.60}, which is not a number", "__init__")

    def on_event(frame: FrameType, event: str, result: object) -> None:
        if event == "return" and type(result) is type(value):
            inner = error.__traceback__
            error.with_traceback(TracebackType(inner, frame, frame.f_lasti, frame.f_lineno))

    sys.setprofile(on_event)
    try:
        read(state, action)
    finally:
        sys.setprofile(None)
    raise error


def entry(held: Any, state: int, action: int) -> float:
    """Return one value, without copying. Only `as_array` explains a table of the wrong form."""
    if callable(held):
        return float(held(state, action))
    if not isinstance(held, dict):
        return float(held[state][action])
    if (row := held.get(state)) is None:
        return float(held.get((state, action), 0.0))
    return float(row.get(action, 0.0) if isinstance(row, dict) else row[action])


def _from_dict(held: dict[Any, Any], shape: Shape) -> NDArray[np.float64]:
    table = np.zeros(shape)
    for key, value in held.items():
        if isinstance(key, tuple) and len(key) == 2:
            table[key] = value
        elif key is None:  # as some call the state after the last
            continue
        elif not isinstance(key, Integral):
            raise TypeError
        elif isinstance(value, dict):
            table[int(key), list(value)] = list(value.values())
        else:
            table[int(key)] = np.reshape(value, shape[1])
    return table
