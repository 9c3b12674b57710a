"""Task 1: the sweep over gammas and schedules on the public matrix."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

from grader.assignment.calibration import SetCalibration
from grader.assignment.model import Assignment
from grader.checks.failures import failure_finding
from grader.grading.attempts import TaskResult, attempt, best_of, only_unlucky
from grader.grading.outcome import Outcome, RunPlan
from grader.grading.player import Player
from grader.options import Progress
from grader.report import wording
from grader.report.models import Finding
from grader.report.wording import counted_from_one
from reference.run import Target

RunsBySet = dict[int, list[Outcome]]


def play_scored_sets(
    player: Player, assignment: Assignment, pool: Executor, progress: Progress
) -> RunsBySet:
    def play(index: int) -> list[Outcome]:
        found = assignment.task1.sets[index]
        cap = found.step_cap if player.probes.passed else found.step_cap_after_a_mistake
        plan = replace(_plan(assignment, index), step_cap=cap)
        return attempt(player, assignment, ("task1", index), plan, lambda run: run.functional)

    scored = [index for index, found in enumerate(assignment.task1.sets) if found.scored]
    played: RunsBySet = {}
    progress("Task 1: scored runs", 0, len(scored))
    for index, outcomes in zip(scored, pool.map(play, scored), strict=True):
        played[index] = outcomes
        progress("Task 1: scored runs", len(played), len(scored))
    return played


def play_every_run(
    player: Player, assignment: Assignment, pool: Executor, progress: Progress, insist: bool
) -> RunsBySet | None:
    """The unscored runs. None if one fails, or has to be interpreted and we need not insist."""
    given_up = threading.Event()
    plans = [_plan(assignment, index) for index in range(len(assignment.task1.sets))]

    def play(job: tuple[int, int]) -> Outcome | None:
        if given_up.is_set():
            return None
        plan = replace(plans[job[0]], seed=assignment.seed("task1", *job))
        outcome = player.play(plan) if insist else player.play_compiled(plan)
        if outcome is None or outcome.failure:
            given_up.set()
        return outcome

    jobs = [(index, run) for index in range(len(plans)) for run in range(assignment.settings.runs)]
    played: RunsBySet = {index: [] for index in range(len(plans))}
    for done, ((index, _), outcome) in enumerate(zip(jobs, pool.map(play, jobs), strict=True), 1):
        progress("Task 1: all runs", done, len(jobs))
        if outcome and outcome.route:
            played[index].append(outcome)
    return None if given_up.is_set() else played


def _plan(assignment: Assignment, index: int) -> RunPlan:
    found, settings = assignment.task1.sets[index], assignment.settings
    rates = settings.rates(found.schedule)
    course = assignment.world.course(rates, rates, settings.trials)
    target = Target(gamma=found.gamma)
    return RunPlan(assignment.world, course, found.gamma, 0, target, step_cap=None)


def mark_task1(
    player: Player, assignment: Assignment, played: RunsBySet, source: dict[str, str]
) -> TaskResult:
    result = TaskResult()
    for index, outcomes in played.items():
        found = assignment.task1.sets[index]
        earned = max(outcome.worth * outcome.functional for outcome in outcomes)
        if earned < 1 and found.favours_variants and only_unlucky(player, outcomes):
            earned = 1.0
            result.notes.append(
                f"No run reached the goal with {_name(found)}. The agent is correct, and correct "
                "agents of its kind can miss there, so the set earns its points."
            )
        result.share += earned / len(played)
        result.outcomes += outcomes
        result.halved |= 0 < earned < 1
        if not earned and not result.shortfalls:
            result.shortfalls += _explain(assignment, found, outcomes, source)
    return result


def _name(found: SetCalibration) -> str:
    return f"gamma {found.gamma:g} and the schedule {found.schedule}"


def _explain(
    assignment: Assignment,
    found: SetCalibration,
    outcomes: Sequence[Outcome],
    source: dict[str, str],
) -> list[Finding]:
    if failure := next((outcome.failure for outcome in outcomes if outcome.failure), None):
        return [failure_finding(failure, "task1", source, assignment.world.shape)]
    if (best := best_of(outcomes)) is None or best.route is None:
        return []
    states = wording.route(counted_from_one(best.route.loop or best.route.path))
    ending = "is caught in the dead loop" if best.route.loop else "ends short of a goal:"
    message = (
        f"With {_name(found)}, none of {len(outcomes)} runs learned a way to the goal. After "
        f"{best.steps:,} steps the greedy policy {ending} {states}. The exact optimum at this "
        "gamma does reach the goal, so the setting is sound and the agent learned too little."
    )
    hint = (
        "The goal's value must travel back to the start, one update at a time. That takes both "
        "exploring and an update that passes values on."
    )
    code = "dead-loop" if best.route.loop else "not-optimal"
    return [Finding(code=code, check="task1", message=message, hint=hint)]
