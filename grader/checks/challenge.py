"""A challenge is one scored set of Task 1, or one hidden world of Task 2. All are marked alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.checks.outcome import Outcome, RunPlan
from reference.policy import Bar


class Rung(NamedTuple):
    bar: Bar
    share: float  # of the challenge's points, for a policy that meets the bar


@dataclass(frozen=True)
class Challenge:
    label: tuple[object, ...]  # from which its runs' seeds come
    plan: RunPlan
    rungs: tuple[Rung, ...]  # those that a correct agent can reach
    excuses_correct_agents: Callable[[], bool]  # some accepted variant fails here; slow to find out

    @property
    def top(self) -> float:
        return max((rung.share for rung in self.rungs), default=0.0)

    def reached(self, outcome: Outcome) -> float:
        return max((rung.share for rung in self.rungs if outcome.meets(rung.bar)), default=0.0)


@dataclass(frozen=True)
class Result:
    challenge: Challenge
    outcomes: Sequence[Outcome]
    share: float  # of the challenge's points
    reached: float  # the rung's share, which is more where the table was only claimed
    excused: bool = False

    @property
    def fell_short(self) -> bool:
        return self.reached < self.challenge.top

    @property
    def halved(self) -> bool:
        return 0 < self.share < self.reached


def mark(challenge: Challenge, outcomes: Sequence[Outcome], is_correct: bool) -> Result:
    """The best run counts. `is_correct` says that the agent passed every probe."""
    best = max(outcomes, key=lambda outcome: outcome.credit * challenge.reached(outcome))
    reached, top = challenge.reached(best), challenge.top
    share = best.credit * reached
    only_unlucky = is_correct and all(each.credit and not each.failure for each in outcomes)
    if share < top and only_unlucky and challenge.excuses_correct_agents():
        return Result(challenge, outcomes, top, top, excused=True)
    return Result(challenge, outcomes, share, reached)


def mean_share(results: Sequence[Result]) -> float:
    return sum(result.share for result in results) / len(results) if results else 0.0
