"""Runs in the tasks: what each is asked to do, how it turned out, and what share it earns."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from grader.calibration.results import SetCalibration
from grader.sandbox.failures import AgentFailure
from reference.experiment import Experiment
from reference.mdp import Floats, Ints, Table
from reference.policy import Route, Threshold, meets, worth


class Trust(Enum):
    REPLAYED = auto()  # the host derived the table from the moves
    CLAIMED = auto()  # no known rule gives it, so it is taken as claimed, for half marks
    PRELOADED = auto()  # it succeeded before the first step
    UNLEARNED = auto()  # it cannot have come from these moves


CREDIT = {Trust.REPLAYED: 1.0, Trust.CLAIMED: 0.5}
SHORT_RUN_STEPS = 100_000  # where no point can be won, one short run shows what goes wrong


@dataclass(frozen=True)
class RunPlan:
    experiment: Experiment
    lowest_threshold: Threshold  # that earns points
    threshold: Threshold  # past which there is nothing more to earn
    step_cap: int | None  # None plays every episode, however soon the policy succeeds
    seed: int = 0
    idle_moves: int = 0  # calls of `act` before the run begins


@dataclass(frozen=True)
class Outcome:
    steps: int = 0
    trust: Trust = Trust.REPLAYED
    failure: AgentFailure | None = None
    route: Route | None = None
    table: Table | None = None
    goal_reached: bool | None = None  # None unless every episode was played
    episode_lengths: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    episode_rewards: Floats = field(default_factory=lambda: np.empty(0))
    seconds: float = 0.0
    compiled: bool = False
    was_stopped: bool = False  # early, since the reference never succeeds with the same mistake

    @property
    def credit(self) -> float:
        """The share of its points that this run's policy can earn."""
        return CREDIT.get(self.trust, 0.0)

    def meets(self, threshold: Threshold) -> bool:
        return self.route is not None and meets(self.route, threshold)


def threshold_of(found: SetCalibration) -> Threshold:
    return Threshold(-math.inf if found.threshold is None else found.threshold, found.gamma)


def was_not_learned(outcomes: Iterable[Outcome]) -> bool:
    """Return whether the runs show cheating. One solved starting table may be chance."""
    trusts = [outcome.trust for outcome in outcomes]
    return Trust.UNLEARNED in trusts or trusts.count(Trust.PRELOADED) > 1


def best_of(outcomes: Sequence[Outcome]) -> Outcome | None:
    """Return the trusted run whose policy earns the most, if there is one."""
    rewards = [(worth(each.route), each) for each in outcomes if each.route and each.credit]
    return max(rewards, key=lambda pair: pair[0])[1] if rewards else None


def first_failure(outcomes: Iterable[Outcome]) -> AgentFailure | None:
    return next((outcome.failure for outcome in outcomes if outcome.failure), None)


class Award(NamedTuple):
    threshold: Threshold
    share: float  # of the points, for a policy that meets the threshold


@dataclass(frozen=True)
class ScoredRun:
    """A scored set of Task 1, or a hidden world of Task 2. The best of several tries counts."""

    label: tuple[object, ...]  # from which its runs' seeds come
    plan: RunPlan
    awards: tuple[Award, ...]  # those that a correct agent can reach
    excuses_correct_agents: Callable[[], bool]  # some accepted variant fails here; slow to find out

    @property
    def top(self) -> float:
        return max((award.share for award in self.awards), default=0.0)

    def reached(self, outcome: Outcome) -> float:
        return max(
            (award.share for award in self.awards if outcome.meets(award.threshold)), default=0.0
        )


@dataclass(frozen=True)
class Result:
    scored_run: ScoredRun
    outcomes: Sequence[Outcome]
    share: float  # of the points
    reached: float  # the award's share, which is more where the table was only claimed
    excused: bool = False

    @property
    def fell_short(self) -> bool:
        return self.reached < self.scored_run.top

    @property
    def halved(self) -> bool:
        return 0 < self.share < self.reached


def mark(scored_run: ScoredRun, outcomes: Sequence[Outcome], is_correct: bool) -> Result:
    """Score the best of the outcomes. `is_correct` says that the agent passed every probe."""
    best = max(outcomes, key=lambda outcome: outcome.credit * scored_run.reached(outcome))
    reached, top = scored_run.reached(best), scored_run.top
    share = best.credit * reached
    only_unlucky = is_correct and all(each.credit and not each.failure for each in outcomes)
    if share < top and only_unlucky and scored_run.excuses_correct_agents():
        return Result(scored_run, outcomes, top, top, excused=True)
    return Result(scored_run, outcomes, share, reached)


def mean_share(results: Sequence[Result]) -> float:
    return sum(result.share for result in results) / len(results) if results else 0.0
