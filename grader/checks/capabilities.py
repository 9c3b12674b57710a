"""What qgrade can do with a submission's code, given the interface that the assignment sets.

The checks read this one description, and never ask about adapters or settings themselves.
"""

from dataclasses import dataclass, field

from grader.assignment.model import Assignment, Part
from grader.settings.interface import Interface


@dataclass(frozen=True)
class Capabilities:
    """The defaults describe qgrade's own `Agent` interface."""

    declared: Interface = field(default_factory=Interface)
    owns_loop: bool = False  # the student's code calls the environment
    has_adapter: bool = False  # `act`, `update` and `q` are the instructor's names, not theirs
    fixed_gamma: float | None = None  # the only discount, where the code is given none
    scores_exploration: bool = True  # otherwise that check only serves to find a faulty line

    @classmethod
    def of(cls, assignment: Assignment, part: Part) -> "Capabilities":
        settings = assignment.settings
        gamma = None if settings.interface.discounts else settings.gammas[0]
        is_scored = bool(assignment.points(part).get("exploration"))
        return cls(settings.interface, part.owns_loop, part.entry is not None, gamma, is_scored)

    @property
    def can_isolate_methods(self) -> bool:
        """Whether choosing and learning can be run apart, so that either may fail alone."""
        return not self.owns_loop

    @property
    def can_fill_table(self) -> bool:
        """Whether qgrade can write values into the table, to give `act` a best action."""
        return not self.has_adapter

    @property
    def can_vary_within_a_run(self) -> bool:
        """Whether a probe may change the rates at each step, and cut episodes short."""
        return not (self.owns_loop or self.declared.has_small_probes)

    @property
    def chooses_epsilon(self) -> bool:
        return self.declared.own_epsilon

    @property
    def least_gamma(self) -> float:
        """The smallest discount that a probe uses. It is never 0, which code may refuse."""
        return 1e-9 if self.declared.allows_zero_gamma else 0.1
