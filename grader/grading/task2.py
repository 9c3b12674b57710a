"""Task 2: the student's own settings on the hidden matrices.

From here on, what the sandbox says may carry hidden numbers. It goes into the Task2Matrix entries
and nowhere else: findings and notes are fixed texts, filled in only with the host's own facts.
"""

from concurrent.futures import Executor
from dataclasses import dataclass

from grader.assignment.calibrate_task2 import yardstick_for
from grader.assignment.model import Assignment, HiddenMatrix
from grader.assignment.yardstick import Choices, Level, level_of
from grader.checks.failures import HINTS
from grader.grading.attempts import (
    TaskResult,
    attempt,
    best_of,
    counted_from_one,
    only_unlucky,
)
from grader.grading.runs import Outcome, Player, RunPlan
from grader.options import Progress
from grader.report.models import Finding, FindingCode, Task2Matrix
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


def mark_task2(choices: Choices, results: list[MatrixResult]) -> TaskResult:
    task = TaskResult(share=sum(result.share for result in results) / len(results))
    task.outcomes = [outcome for result in results for outcome in result.outcomes]
    task.halved = any(result.halved for result in results)

    def where(some: list[MatrixResult]) -> str:
        return f"On {len(some)} of {len(results)} Task 2 matrices,"

    for code, what, hint in dict.fromkeys(filter(None, (_setting(choices, r) for r in results))):
        some = [result for result in results if _setting(choices, result) == (code, what, hint)]
        task.findings.append(_finding(code, f"{where(some)} {what}", hint))
    if short := [result for result in results if result.level < result.ceiling]:
        failures = [run.failure for result in short for run in result.outcomes if run.failure]
        if failures:
            code, what, hint = (
                failures[0].code,
                "the agent did not run to the end.",
                HINTS[failures[0].code],
            )
        else:
            looping = any(result.level is Level.FAILED for result in short)
            code = "dead-loop" if looping else "not-optimal"
            lack = "never reaches the goal" if looping else "takes a poorer path"
            what = (
                f"the agent's policy {lack}, though the reference does better with the same "
                "settings. So the settings are sound, and the agent learned too little."
            )
            hint = "Get the update and exploration checks right first: Task 2 rests on both."
        task.shortfalls.append(_finding(code, f"{where(short)} {what}", hint))
    if excused := [result for result in results if result.excused]:
        task.notes.append(
            f"{where(excused)} the agent's runs fell short of the reference's. The agent is "
            "correct, and correct agents of its kind can miss there, so it earns the same points."
        )
    return task


def _setting(choices: Choices, result: MatrixResult) -> tuple[FindingCode, str, str] | None:
    """What the settings themselves cost on a matrix, whichever agent plays them."""
    if result.ceiling is Level.OPTIMAL:
        if result.speed == len(result.matrix.calibration.quick_steps):
            return None
        return (
            "slow-learning",
            "these settings find the optimal path, but slowly: the reference, given them, needs "
            "too many steps before its policy stays optimal.",
            "Steps spent circling late in a long trial teach little. How long can your trials "
            "last, and how much do they explore at the start?",
        )
    code: FindingCode = "not-optimal" if result.ceiling else "dead-loop"
    lack = "earns less than 99% of the optimum" if result.ceiling else "never reaches the goal"
    if result.exact <= result.ceiling:
        return (
            code,
            f"the policy {lack}. At gamma {choices.gamma:g} the exact optimum does the same, so "
            "the cause is the choice of GAMMA.",
            "Compare what a loop near the start pays, discounted by your gamma, with what the "
            "distant goal does.",
        )
    return (
        code,
        f"the policy {lack}, even when the reference plays these settings. The exact optimum at "
        f"gamma {choices.gamma:g} does better, so the schedules allow too little learning.",
        "Plot alpha(k) and epsilon(k). Does a trial explore for long enough to find the goal, and "
        "learn for long enough to settle?",
    )


def _finding(code: FindingCode, message: str, hint: str) -> Finding:
    return Finding(code=code, check="task2", message=message, hint=hint)


def matrix_entry(
    matrix: HiddenMatrix, result: MatrixResult | None, max_score: float, counts: bool
) -> Task2Matrix:
    outcomes = result.outcomes if result else []
    route = best.route if (best := best_of(outcomes)) else None
    failure = next((outcome.failure for outcome in outcomes if outcome.failure), None)
    place = f" ({failure.file}, line {failure.line})" if failure and failure.line else ""
    return Task2Matrix(
        name=matrix.name,
        score=round(result.share * max_score, 2) if result and counts else 0,
        max_score=round(max_score, 2),
        runs=len(outcomes),
        steps=sum(outcome.steps for outcome in outcomes),
        functional=bool(route and route.functional) if outcomes else None,
        path=counted_from_one(route.path) if route else None,
        loop=counted_from_one(route.loop) if route else None,
        total_reward=route.total_reward if route else None,
        optimal_total_reward=matrix.calibration.optimal_total_reward,
        reference_steps=result.reference_steps if result else None,
        remark=f"{failure.text}{place}" if failure else None,
    )
