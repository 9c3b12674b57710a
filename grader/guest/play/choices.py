"""Reading the student's Task 2 settings, and how their methods are declared."""

import inspect
from collections.abc import Callable
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from ..wire.message import Message, Misuse

LONG_TRIAL = 1000
ARGUMENT_COUNTS = {"__init__": 4, "act": 3, "update": 6}


def tabulate_choices(
    module: ModuleType, threshold: float, longest: int, alive: Callable[[], None]
) -> Message:
    """GAMMA, and both rates at each step of the longest trial."""
    if not hasattr(module, "GAMMA"):
        near = " (there is a `gamma`, but the name is in capitals)" * hasattr(module, "gamma")
        raise Misuse("crash", f"the file does not set GAMMA{near}")
    for name in ("alpha", "epsilon"):
        if not callable(getattr(module, name, None)):
            raise Misuse("crash", f"the file has no function {name}(k) outside the class")
    alphas, epsilons = [], []
    for k in range(1, longest + 1):
        try:
            if (alpha := _number(module.alpha(k), f"alpha({k})")) < threshold:
                break
            epsilons.append(_number(module.epsilon(k), f"epsilon({k})"))
        except OverflowError:
            if k <= LONG_TRIAL:
                raise
            break  # a sigmoid, say, at a step that the student's own trials never reached
        alphas.append(alpha)
        if k % 128 == 0:
            alive()
    rates = {"gamma": [_number(module.GAMMA, "GAMMA")], "alphas": alphas, "epsilons": epsilons}
    return Message({}, {name: np.array(values, np.float64) for name, values in rates.items()})


def _number(value: Any, name: str) -> float:
    if isinstance(value, float | Real) or (isinstance(value, np.ndarray) and value.shape == ()):
        return float(value)
    raise Misuse("crash", f"{name} is {value!r:.40}, not a number")


def describe_methods(agent_class: Any) -> dict[str, Any]:
    """For each method that exists: its parameters, whether our call fits them, and its place."""
    methods: dict[str, dict[str, Any]] = {}
    for name, count in ARGUMENT_COUNTS.items():
        if not hasattr(agent_class, name):
            continue
        method = inspect.getattr_static(agent_class, name, None)
        methods[name] = {"fits": True}
        if inspect.isfunction(method):
            signature = inspect.signature(method)
            try:
                signature.bind("self", *range(count))
            except TypeError:
                methods[name]["fits"] = False
            code = inspect.unwrap(method).__code__
            place = {"file": code.co_filename, "line": code.co_firstlineno}
            methods[name] |= {"parameters": list(signature.parameters), **place}
    return methods
