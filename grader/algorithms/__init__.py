"""The algorithms that an assignment can set. Each module here is one, and defines ALGORITHM.

Listing them imports none, since that would load Numba.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from grader.findings import FindingCode

if TYPE_CHECKING:
    from reference.algorithms import Target, Variant


@dataclass(frozen=True)
class Mistake:
    """A known wrong rule."""

    code: FindingCode
    change: dict[str, Any]  # to the fields of grader.checks.rules.Rule
    cost: float  # at most, as a share of the check: more where more must be relearned
    what: str  # may use {rule}
    hint: str
    fitted: Literal["alpha", "gamma", "epsilon"] | None = None  # a field read off the steps


@dataclass(frozen=True)
class Algorithm:
    title: str
    parameters: tuple[str, ...]  # of the student's `update`, from the fields of a Step
    target: "Target"
    variants: tuple["Variant", ...]  # accepted ones, each with another future
    mistakes: tuple[Mistake, ...]  # beside those that any algorithm can have
    future: str  # in words, to follow "the reward, plus gamma times"
    explanation: str  # for the handout: its own parameters, and what is accepted


def names() -> list[str]:
    """As assignment.toml spells them."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def named(name: str) -> Algorithm:
    algorithm: Algorithm = import_module(f"{__name__}.{name.replace('-', '_')}").ALGORITHM
    return algorithm


def class_name(name: str) -> str:
    """The student's class for it in a homework of several parts, such as `QLearningAgent`."""
    return name.title().replace("-", "") + "Agent"
