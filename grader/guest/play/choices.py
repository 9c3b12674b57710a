"""Reading the student's Task 2 settings."""

import inspect
import math
from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from ..wire.message import Message, Misuse

LONG_TRIAL = 1000


def tabulate_choices(
    module: ModuleType, threshold: float, longest: int, episodes: int, alive: Callable[[], None]
) -> Message:
    """GAMMA and both rates. `episodes` is 0 unless the assignment lets a rate go by episode."""
    if not hasattr(module, "GAMMA"):
        near = (
            " (there is a `gamma`, but the name is in capitals)" if hasattr(module, "gamma") else ""
        )
        raise Misuse("crash", f"the file does not set GAMMA{near}")
    for name in ("alpha", "epsilon"):
        if not callable(getattr(module, name, None)):
            raise Misuse("crash", f"the file has no function {name}(k) outside the class")
    arrays, by_episode = {}, {}
    for name, least in (("alpha", threshold), ("epsilon", -math.inf)):
        rate = getattr(module, name)
        by_episode[name] = episodes > 0 and _takes_the_episode(rate)
        if by_episode[name]:
            values = _tabulate(rate, name, episodes, -math.inf, alive)
            values += values[-1:] * (episodes - len(values))  # past an overflow, it stays as it was
        else:
            values = _tabulate(rate, name, longest, least, alive)
            longest = len(values)
        arrays[name] = np.array(values, np.float64)
    return Message(by_episode, arrays | {"gamma": np.array([_number(module.GAMMA, "GAMMA")])})


def _takes_the_episode(rate: Callable[[int], Any]) -> bool:
    return inspect.isfunction(rate) and list(inspect.signature(rate).parameters)[:1] == ["episode"]


def _tabulate(
    rate: Callable[[int], Any], name: str, count: int, least: float, alive: Callable[[], None]
) -> list[float]:
    """From 1 to `count`, or up to the first value below `least`."""
    values = []
    for n in range(1, count + 1):
        try:
            value = _number(rate(n), f"{name}({n})")
        except OverflowError:
            if n <= LONG_TRIAL:
                raise
            break  # a sigmoid, say, at a step that the student's own trials never reached
        if value < least:
            break
        values.append(value)
        if n % 128 == 0:
            alive()
    return values


def _number(value: Any, name: str) -> float:
    if isinstance(value, float | Real) or (isinstance(value, np.ndarray) and value.shape == ()):
        return float(value)
    raise Misuse("crash", f"{name} is {value!r:.40}, not a number")
