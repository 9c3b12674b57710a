"""What each task asks of an agent. Task 1 gives the settings, and Task 2 hides the world."""

import math
from collections.abc import Callable

from grader.assignment.model import Assignment, HiddenWorld, Part
from grader.calibration.reference_runs import ReferenceRuns, Thresholds
from grader.calibration.results import SetCalibration
from grader.checks.examination import OwnSettings, SettingsResult
from grader.checks.runs import SHORT_RUN_STEPS, Award, RunPlan, ScoredRun, threshold_of
from reference.algorithms import Variant
from reference.experiment import Experiment
from reference.optimum import optimal_table
from reference.policy import Threshold, greedy_route

# The handout's shares of a hidden world's points.
SHARE_IF_FUNCTIONAL, SHARE_IF_OPTIMAL, SHARE_PER_SPEED_LIMIT = 0.5, 0.8, 0.1
TRAINING_LOOP_MARGIN = 3  # times the steps of the reference's whole run


def reference_steps(assignment: Assignment, found: SetCalibration) -> float:
    """Return the steps that the reference takes in a whole run."""
    return found.reference.mean_steps_per_trial * assignment.settings.trials


def set_plan(assignment: Assignment, part: Part, index: int, step_cap: int | None) -> RunPlan:
    """Return the plan for a run of one Task 1 set."""
    assert part.task1
    gamma, formulas = assignment.settings.sets[index]
    schedule, threshold = (
        assignment.settings.schedule(formulas),
        threshold_of(part.task1.sets[index]),
    )
    experiment = Experiment(assignment.world, gamma, schedule, part.algorithm.target)
    # In a random world, a set without a threshold is one that any table would pass.
    is_trivial = assignment.world.is_random and threshold.total_reward == -math.inf
    return RunPlan(
        experiment, Threshold(math.inf) if is_trivial else threshold, threshold, step_cap
    )


def scored_sets(assignment: Assignment, part: Part, is_correct: bool) -> dict[int, ScoredRun]:
    def scored_run(index: int, found: SetCalibration) -> ScoredRun:
        cap = found.step_cap if is_correct else found.step_cap_after_a_mistake
        if part.owns_loop:
            cap = round(TRAINING_LOOP_MARGIN * reference_steps(assignment, found))
        plan = set_plan(assignment, part, index, cap)
        awards = (Award(plan.threshold, 1.0),)
        # A student's own loop has accepted variations that the reference never tries.
        is_excusable = found.favours_variants or part.owns_loop
        return ScoredRun(("task1", index), plan, awards, lambda: is_excusable)

    sets = enumerate(part.task1.sets if part.task1 else [])
    return {index: scored_run(index, found) for index, found in sets if found.scored}


def hidden_world_run(
    assignment: Assignment,
    part: Part,
    hidden: HiddenWorld,
    own: OwnSettings,
    is_correct: bool,
    own_ties: Callable[[], int] | None,
) -> tuple[SettingsResult, ScoredRun]:
    """Return what the student's settings allow in a hidden world, and the runs to play there.

    `own_ties` tells how the agent breaks ties. It is None if the agent missed part of Task 1: it is
    then not known to learn in long runs, and is never excused.
    """
    found, world, gamma = hidden.calibration, hidden.world, assignment.settings.scoring_gamma
    experiment = Experiment(world, own.gamma, own.schedule, part.algorithm.target)
    thresholds = Thresholds.of(found, gamma)
    reference = ReferenceRuns(experiment, part.algorithm, thresholds, found.step_cap)
    reached, steps = reference.measure(Variant(*found.variant))
    exact = thresholds.attainment(greedy_route(world, optimal_table(world, own.gamma), gamma))
    ceiling = min(reached, exact)  # a policy that more learning would undo is no success
    allowed = SettingsResult(hidden, ceiling, exact, steps)

    shares = SHARE_IF_FUNCTIONAL, SHARE_IF_OPTIMAL + SHARE_PER_SPEED_LIMIT * allowed.speed
    awards = tuple(map(Award, thresholds, shares))[:ceiling]
    cap = found.step_cap if is_correct else found.quick_steps[-1]
    plan = RunPlan(experiment, *thresholds, cap if awards else SHORT_RUN_STEPS)

    def excuses_correct_agents() -> bool:
        return own_ties is not None and reference.depends_on_luck(ceiling, own_ties())

    return allowed, ScoredRun(("task2", hidden.name), plan, awards, excuses_correct_agents)
