"""The library's table: which function stands for which operation, on which types.

A rule applies if the arguments bind to its parameters and pass the guards in its annotations.
The first rule that applies is taken.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Primitive:
    """An operation that emits its own instructions: `plan(program, *types)` gives a `Plan`."""

    def __init__(self, plan: Callable[..., Any]) -> None:
        self.plan = plan
        self.__name__ = plan.__name__

    @cached_property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature(list(inspect.signature(self.plan).parameters.values())[1:])

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.__name__} exists only in compiled code")


class Variadic(Primitive):
    """Takes a call as it comes: `plan(program, inputs, keywords)`, or None if it does not apply."""


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    leading: tuple[Any, ...] = ()  # constants passed before the call's own arguments


RULES: defaultdict[Any, list[Rule]] = defaultdict(list)
OUTLINED: set[Callable[..., Any]] = set()


def rule(*targets: Any) -> Callable[[F], F]:
    """Let a function stand for callables, methods ("name") or attributes (".name").

    In a mapping, each key is a target and its value is passed as the first argument.
    """

    def register(function: F) -> F:
        for target in targets:
            if isinstance(target, Mapping):
                for key, constant in target.items():
                    RULES[key].append(Rule(function, (constant,)))
            else:
                RULES[target].append(Rule(function))
        return function

    return register


def each(*targets: Any) -> dict[Any, Any]:
    """Map targets to themselves, for a rule that takes its target as the first argument."""
    return {target: target for target in targets}


def outlined(function: F) -> F:
    """Keep a seldom-run function out of line, since each inlined copy takes time to compile."""
    OUTLINED.add(function)
    return function
