"""What a run is asked to be, and how it turned out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from grader.calibration.results import SetCalibration
from grader.sandbox.failures import AgentFailure
from reference.experiment import Experiment
from reference.mdp import Floats, Ints, Table
from reference.policy import Bar, Route, meets, worth


class Trust(Enum):
    REPLAYED = auto()  # the host derived the table from the moves
    CLAIMED = auto()  # no known rule gives it, so it is taken as claimed, for half marks
    PRELOADED = auto()  # it succeeded before the first step
    UNLEARNED = auto()  # it cannot have come from these moves


CREDIT = {Trust.REPLAYED: 1.0, Trust.CLAIMED: 0.5}


@dataclass(frozen=True)
class RunPlan:
    experiment: Experiment
    lowest_bar: Bar  # that earns points
    bar: Bar  # past which there is nothing more to earn
    step_cap: int | None  # None plays every trial, however soon the policy succeeds
    seed: int = 0
    idle_moves: int = 0  # calls of `act` before the run begins


@dataclass(frozen=True)
class Outcome:
    steps: int = 0
    trust: Trust = Trust.REPLAYED
    failure: AgentFailure | None = None
    route: Route | None = None
    table: Table | None = None
    goal_reached: bool | None = None  # None unless every trial was played
    trial_lengths: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    trial_rewards: Floats = field(default_factory=lambda: np.empty(0))
    seconds: float = 0.0
    compiled: bool = False

    @property
    def credit(self) -> float:
        """What share of its marks this run's policy can earn."""
        return CREDIT.get(self.trust, 0.0)

    def meets(self, bar: Bar) -> bool:
        return self.route is not None and meets(self.route, bar)


def bar_of(found: SetCalibration) -> Bar:
    return Bar(-math.inf if found.bar is None else found.bar, found.gamma)


def was_not_learned(outcomes: Iterable[Outcome]) -> bool:
    """One solved starting table can be chance, and only loses its run. Two are not."""
    trusts = [outcome.trust for outcome in outcomes]
    return Trust.UNLEARNED in trusts or trusts.count(Trust.PRELOADED) > 1


def best_of(outcomes: Sequence[Outcome]) -> Outcome | None:
    """The run with the highest total reward, or failing that, the first that left a policy."""
    rewards = [(worth(each.route), each) for each in outcomes if each.route and each.credit]
    return max(rewards, key=lambda pair: pair[0])[1] if rewards else None


def first_failure(outcomes: Iterable[Outcome]) -> AgentFailure | None:
    return next((outcome.failure for outcome in outcomes if outcome.failure), None)
