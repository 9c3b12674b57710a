"""What each task asks of an agent. Task 1 gives the settings, and Task 2 hides the world."""

import math
from collections.abc import Callable

from grader.assignment.model import Assignment, HiddenWorld, Part
from grader.calibration.panel import Ladder, Level, Panel
from grader.calibration.results import SetCalibration
from grader.checks.challenge import Challenge, Rung
from grader.checks.examination import OwnSettings, Prospect
from grader.checks.outcome import RunPlan, bar_of
from reference.algorithms import Variant
from reference.experiment import Experiment
from reference.optimum import optimal_table
from reference.policy import Bar, greedy_route

# The handout's shares of a hidden world's points.
SHARE_IF_FUNCTIONAL, SHARE_IF_OPTIMAL, SHARE_PER_SPEED_LIMIT = 0.5, 0.8, 0.1
ROOM_FOR_A_DRIVER = 3  # times the steps of the reference's whole run
GLIMPSE_STEPS = 100_000  # where no point can be won, one short run shows what goes wrong


def reference_steps(assignment: Assignment, found: SetCalibration) -> float:
    """Of a whole run."""
    return found.reference.mean_steps_per_trial * assignment.settings.trials


def set_plan(assignment: Assignment, part: Part, index: int, step_cap: int | None) -> RunPlan:
    """A run of one Task 1 set."""
    assert part.task1
    gamma, formulas = assignment.settings.sets[index]
    schedule, bar = assignment.settings.schedule(formulas), bar_of(part.task1.sets[index])
    experiment = Experiment(assignment.world, gamma, schedule, part.algorithm.target)
    # In a random world, a set without a bar is one that any table would pass.
    is_trivial = assignment.world.is_random and bar.total_reward == -math.inf
    return RunPlan(experiment, Bar(math.inf) if is_trivial else bar, bar, step_cap)


def scored_sets(assignment: Assignment, part: Part, is_correct: bool) -> dict[int, Challenge]:
    def challenge(index: int, found: SetCalibration) -> Challenge:
        cap = found.step_cap if is_correct else found.step_cap_after_a_mistake
        if part.drives:
            cap = round(ROOM_FOR_A_DRIVER * reference_steps(assignment, found))
        plan = set_plan(assignment, part, index, cap)
        rungs = (Rung(plan.bar, 1.0),)
        # A function that drives has liberties, such as its own epsilon, that no variant takes.
        is_excusable = found.favours_variants or part.drives
        return Challenge(("task1", index), plan, rungs, lambda: is_excusable)

    sets = enumerate(part.task1.sets if part.task1 else [])
    return {index: challenge(index, found) for index, found in sets if found.scored}


def hidden_challenge(
    assignment: Assignment,
    part: Part,
    hidden: HiddenWorld,
    own: OwnSettings,
    is_correct: bool,
    own_ties: Callable[[], int] | None,
) -> tuple[Prospect, Challenge]:
    """Return what the student's settings allow in a hidden world, and the runs to play there.

    `own_ties` tells how the agent breaks ties. It is None if the agent missed part of Task 1: it is
    then not known to learn in long runs, and is never excused.
    """
    found, world, gamma = hidden.calibration, hidden.world, assignment.settings.scoring_gamma
    experiment = Experiment(world, own.gamma, own.schedule, part.algorithm.target)
    ladder = Ladder.of(found, gamma)
    panel = Panel(experiment, part.algorithm, ladder, found.step_cap)
    reached, steps = panel.measure(Variant(*found.variant))
    exact = ladder.level(greedy_route(world, optimal_table(world, own.gamma), gamma))
    ceiling = min(reached, exact)  # a policy that more learning would undo is no success
    prospect = Prospect(hidden, ceiling, exact, steps)

    shares = SHARE_IF_FUNCTIONAL, SHARE_IF_OPTIMAL + SHARE_PER_SPEED_LIMIT * prospect.speed
    rungs = tuple(map(Rung, ladder, shares))[:ceiling]
    cap = found.step_cap if is_correct else found.quick_steps[-1]
    plan = RunPlan(experiment, *ladder, GLIMPSE_STEPS if ceiling is Level.FAILED else cap)

    def excuses_correct_agents() -> bool:
        return own_ties is not None and panel.depends_on_luck(ceiling, own_ties())

    return prospect, Challenge(("task2", hidden.name), plan, rungs, excuses_correct_agents)
