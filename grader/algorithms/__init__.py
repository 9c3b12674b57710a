"""The algorithms that an assignment can set. Each module here is one, and defines ALGORITHM.

Listing them imports none, since that would load Numba.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from grader.findings import FindingCode

if TYPE_CHECKING:
    from reference.algorithms import Target, Variant


class Fit(IntEnum):
    """How exactly a mistake accounts for the agent's updates."""

    UNKNOWN = 0  # not at all, so a person should look
    NAMED = 1  # it describes them, but cannot tell what the next update will be
    CHECKED = 2  # each recorded update can be checked against it
    EXACT = 3  # it gives each update, so a run can be replayed from its moves alone


@dataclass(frozen=True)
class Mistake:
    """One way in which an update can differ from the right rule."""

    code: FindingCode
    change: dict[str, Any]  # to the fields of grader.checks.rules.Rule
    cost: float  # at most, as a share of the check: more where more must be relearned
    what: str  # may have {fields}, for its details
    hint: str
    fitted: Literal["alpha", "gamma", "epsilon"] | None = None  # a field read off the steps
    fit: Fit = Fit.EXACT
    # Unless the fit is exact: given the updates and the rule, marks those that it accounts for.
    covers: Callable[[Any, Any], Any] | None = None
    source: str = "value"  # what the tracer looks for; see grader.guest.tracing.origins
    details: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def message(self) -> str:
        return self.what.format(**self.details)

    def having(self, **details: object) -> "Mistake":
        return replace(self, details=details)


@dataclass(frozen=True)
class Algorithm:
    title: str
    parameters: tuple[str, ...]  # of the student's `update`, from the fields of a Step
    target: "Target"
    variants: tuple["Variant", ...]  # accepted ones, each with another future
    mistakes: tuple[Mistake, ...]  # beside those that any algorithm can have
    future: str  # in words, to follow "the reward, plus gamma times"
    explanation: str  # for the handout: its own parameters, and what is accepted
    wrong_next_value: FindingCode = "wrong-update"  # for any other wrong next-state value


def names() -> list[str]:
    """As assignment.toml spells them."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def named(name: str) -> Algorithm:
    algorithm: Algorithm = import_module(f"{__name__}.{name.replace('-', '_')}").ALGORITHM
    return algorithm


def class_name(name: str) -> str:
    """Return the student's class in a homework of several parts, such as `QLearningAgent`."""
    return name.title().replace("-", "") + "Agent"
