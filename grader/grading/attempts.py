"""What both tasks share: how many runs an agent gets, and what its best one shows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from grader.assignment.model import Assignment
from grader.grading.outcome import WORTH, Outcome, RunPlan, Trust
from grader.grading.player import Player
from grader.report.models import Curve, Finding
from reference.worlds import Table

RUNS_AFTER_A_MISTAKE, RUNS_IF_CORRECT = 3, 10
IDLE_MOVES = 101
CURVE_POINTS = 60


@dataclass
class TaskResult:
    share: float = 0.0  # of the check's points
    findings: list[Finding] = field(default_factory=list)  # about the task itself
    shortfalls: list[Finding] = field(default_factory=list)  # that an earlier mistake may explain
    notes: list[str] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)  # every scored run
    halved: bool = False  # some of its points rest on a table that was only claimed


def attempt(
    player: Player,
    assignment: Assignment,
    label: tuple[object, ...],
    plan: RunPlan,
    enough: Callable[[Outcome], bool],
) -> list[Outcome]:
    """Runs in order, until one is `enough` or no other could raise the mark."""
    correct = player.probes.passed
    best_worth = WORTH[Trust.REPLAYED if player.probes.update.rule else Trust.CLAIMED]
    outcomes: list[Outcome] = []
    for run in range(RUNS_IF_CORRECT if correct else RUNS_AFTER_A_MISTAKE):
        # An agent that seeds itself repeats its run, until idle moves have shifted its stream.
        idle = IDLE_MOVES * run if run > 1 and _same_run(*outcomes[:2]) else 0
        outcome = player.play(replace(plan, seed=assignment.seed(*label, run), idle_moves=idle))
        outcomes.append(outcome)
        stuck = outcome.failure is not None and outcome.failure.code in ("timeout", "out-of-memory")
        if stuck or was_not_learned(outcomes) or (outcome.worth >= best_worth and enough(outcome)):
            break
    return outcomes


def _same_run(one: Outcome, other: Outcome) -> bool:
    return (
        one.table is not None and other.table is not None and np.array_equal(one.table, other.table)
    )


def was_not_learned(outcomes: Iterable[Outcome]) -> bool:
    """One solved starting table can be chance, and only loses its run. Two are not."""
    trusts = [outcome.trust for outcome in outcomes]
    return Trust.UNLEARNED in trusts or trusts.count(Trust.PRELOADED) > 1


def only_unlucky(player: Player, outcomes: Sequence[Outcome]) -> bool:
    """Whether the agent is known to be correct, and its runs went wrong in no other way."""
    clean = (o.failure is None and o.worth > 0 for o in outcomes)
    return player.probes.passed and all(clean)


def best_of(outcomes: Sequence[Outcome]) -> Outcome | None:
    """The run with the highest total reward, or failing that, the first that left a policy."""

    def total_reward(outcome: Outcome) -> float:
        reward = outcome.route.total_reward if outcome.route else None
        return -np.inf if reward is None else reward

    return max((o for o in outcomes if o.route and o.worth), key=total_reward, default=None)


def rates_curve(rates: Table) -> Curve:
    """A schedule changes fastest at first, so it is sampled on a log scale."""
    k = np.unique(np.geomspace(1, len(rates), CURVE_POINTS).round().astype(int))
    return Curve(k=k.tolist(), values=[float(f"{rate:.4g}") for rate in rates[k - 1]])
