"""Describes a loaded submission to the host: its methods, names and Task 2 settings."""

import inspect
import math
from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from ..wire.message import Message, Misuse

LONG_EPISODE = 1000


def describe_methods(agent_class: Any, update_arguments: int) -> dict[str, Any]:
    """Return each method's parameters and line, and whether it exists and our call fits it."""
    methods: dict[str, dict[str, Any]] = {}
    for name, count in {"__init__": 4, "act": 3, "update": update_arguments}.items():
        method = inspect.getattr_static(agent_class, name, None)
        methods[name] = {"exists": hasattr(agent_class, name), "fits": True}
        if inspect.isfunction(method):
            signature = inspect.signature(method)
            try:
                signature.bind("self", *range(count))
            except TypeError:
                methods[name]["fits"] = False
            code = inspect.unwrap(method).__code__
            line = {"file": code.co_filename, "line": code.co_firstlineno}
            methods[name] |= {"parameters": list(signature.parameters), **line}
    return methods


def describe_names(adapter: ModuleType, shape: tuple[int, int]) -> dict[str, list[str]]:
    """States and actions as the student's code sees them, where the adapter lists them."""
    listed = zip(("STATES", "ACTIONS"), shape, strict=True)
    return {
        name: [repr(getattr(adapter, name)[index]) for index in range(count)]
        for name, count in listed
        if hasattr(adapter, name)
    }


def tabulate_choices(
    module: ModuleType, threshold: float, longest: int, episodes: int, alive: Callable[[], None]
) -> Message:
    """Return GAMMA and both rates. `episodes` is 0 unless a rate may go by episode."""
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
    """Return the rate from 1 to `count`, or up to the first value below `least`."""
    values = []
    for n in range(1, count + 1):
        try:
            value = _number(rate(n), f"{name}({n})")
        except OverflowError:
            if n <= LONG_EPISODE:
                raise
            break  # a sigmoid, say, at a step that the student's own episodes never reached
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
