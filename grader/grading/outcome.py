"""What a run is asked to be, and how it turned out."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from grader.sandbox.failures import AgentFailure
from reference.loop import Course
from reference.policy import Route
from reference.run import Target
from reference.worlds import Table, World


class Trust(Enum):
    REPLAYED = auto()  # the host derived the table from the moves
    CLAIMED = auto()  # no known rule gives it, so it is taken as claimed, for half marks
    PRELOADED = auto()  # it led to the goal before the first step
    UNLEARNED = auto()  # it cannot have come from these moves


WORTH = {Trust.REPLAYED: 1.0, Trust.CLAIMED: 0.5}


@dataclass(frozen=True)
class RunPlan:
    world: World
    course: Course
    gamma: float
    seed: int
    target: Target
    step_cap: int | None  # None plays every trial, however soon the policy settles
    idle_moves: int = 0  # calls of `act` before the run begins


@dataclass(frozen=True)
class Outcome:
    steps: int = 0
    trust: Trust = Trust.REPLAYED
    failure: AgentFailure | None = None
    route: Route | None = None
    table: Table | None = None
    goal_reached: bool | None = None  # None unless every trial was played
    trial_lengths: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    seconds: float = 0.0

    @property
    def worth(self) -> float:
        """What share of its marks this run's policy can earn."""
        return WORTH.get(self.trust, 0.0)

    @property
    def functional(self) -> bool:
        return self.route is not None and self.route.functional
