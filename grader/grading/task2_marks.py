"""Task 2's findings, and its part of the report.

What the sandbox said in Task 2 may carry hidden numbers. It goes into the Task2Matrix entries and
nowhere else: findings and notes are fixed texts, filled in only with the host's own facts.
"""

from grader.assignment.model import HiddenMatrix
from grader.assignment.yardstick import Choices, Level
from grader.checks.failures import HINTS
from grader.grading.attempts import (
    TaskResult,
    best_of,
)
from grader.grading.task2 import MatrixResult
from grader.report.models import Finding, FindingCode, Task2Matrix
from grader.report.wording import counted_from_one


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
            code = failures[0].code
            what, hint = "the agent did not run to the end.", HINTS[code]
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
        loop=counted_from_one(route.loop) if route and route.loop else None,
        total_reward=route.total_reward if route else None,
        optimal_total_reward=matrix.calibration.optimal_total_reward,
        reference_steps=result.reference_steps if result else None,
        remark=f"{failure.text}{place}" if failure else None,
    )
