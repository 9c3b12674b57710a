"""Task 2: the student's own settings on the hidden matrices."""

from concurrent.futures import Executor
from dataclasses import dataclass

from grader.assignment.calibrate_task2 import yardstick_for
from grader.assignment.model import Assignment, HiddenMatrix
from grader.assignment.yardstick import Choices, Level, level_of
from grader.grading.attempts import (
    attempt,
    only_unlucky,
)
from grader.grading.outcome import Outcome, RunPlan
from grader.grading.player import Player
from grader.options import Progress
from reference.agent import Variant
from reference.optimum import optimal_table
from reference.policy import greedy_route

SHARE_BY_LEVEL = {Level.FAILED: 0.0, Level.FUNCTIONAL: 0.5, Level.OPTIMAL: 0.8}
SHARE_PER_SPEED_STEP = 0.1
GLIMPSE_STEPS = 100_000  # where no point can be won, one short run shows what goes wrong


@dataclass(frozen=True)
class MatrixResult:
    matrix: HiddenMatrix
    outcomes: list[Outcome]
    share: float
    ceiling: Level  # what the reference reaches with the same settings
    exact: Level  # what the exact optimum at the student's gamma reaches
    reference_steps: int | None
    speed: int  # how many of the quick-learning limits it meets
    level: Level  # what the agent is credited with
    excused: bool
    halved: bool


def play_matrices(
    player: Player,
    assignment: Assignment,
    choices: Choices,
    proven: bool,
    pool: Executor,
    progress: Progress,
) -> list[MatrixResult]:
    """`proven`: the agent earned all of Task 1, so it is known to learn in long runs."""
    results: list[MatrixResult] = []
    progress("Task 2", 0, len(assignment.hidden))
    for result in pool.map(
        lambda m: _play(player, assignment, choices, proven, m), assignment.hidden
    ):
        results.append(result)
        progress("Task 2", len(results), len(assignment.hidden))
    return results


def _play(
    player: Player, assignment: Assignment, choices: Choices, proven: bool, matrix: HiddenMatrix
) -> MatrixResult:
    found, settings = matrix.calibration, assignment.settings
    yardstick = yardstick_for(settings, matrix.world, found.optimal_total_reward, found.step_cap)
    ceiling, steps = yardstick.measure(choices, Variant(*found.variant))
    solved = optimal_table(matrix.world, choices.gamma)
    exact = level_of(greedy_route(matrix.world, solved, yardstick.target.gamma), yardstick.target)
    ceiling = min(ceiling, exact)  # a policy that more learning would undo is no success
    speed = 0 if steps is None else sum(steps <= limit for limit in found.quick_steps)

    def level(outcome: Outcome) -> Level:
        reached = level_of(outcome.route, yardstick.target) if outcome.route else Level.FAILED
        return min(reached, ceiling)

    def share(level: Level) -> float:
        return SHARE_BY_LEVEL[level] + SHARE_PER_SPEED_STEP * speed * (level is Level.OPTIMAL)

    course = matrix.world.course(choices.alphas, choices.epsilons, settings.trials)
    cap = found.step_cap if player.probes.passed else found.quick_steps[-1]
    cap = cap if ceiling else GLIMPSE_STEPS
    plan = RunPlan(matrix.world, course, choices.gamma, 0, yardstick.target, cap)
    label = ("task2", matrix.name)
    outcomes = attempt(player, assignment, label, plan, lambda run: level(run) == ceiling)

    best = max(outcomes, key=lambda run: run.worth * share(level(run)))
    excused = (
        level(best) < ceiling
        and proven
        and only_unlucky(player, outcomes)
        and not yardstick.every_variant_reaches(ceiling, choices)
    )
    credited = ceiling if excused else level(best)
    earned = best.worth * share(credited)
    halved = 0 < earned < share(credited)
    return MatrixResult(
        matrix, outcomes, earned, ceiling, exact, steps, speed, credited, excused, halved
    )
