"""Cheese and Graph: two textbook worlds that the robot's agent is tried on, for a note alone."""

import numpy as np

from grader.assignment.model import Assignment
from grader.calibration.panel import Ladder
from grader.checks.outcome import RunPlan
from grader.grading.player import Player
from grader.settings.worlds import Graph, Map
from reference.experiment import Experiment
from reference.optimum import optimal_route
from reference.policy import worth
from reference.schedules import Rates, Schedule

GAMMA, STEP_CAP = 1.0, 20_000
_HALF = Rates(np.full(100, 0.5))
SCHEDULE = Schedule(_HALF, _HALF, trials=3000)


def small_world_notes(player: Player, assignment: Assignment) -> list[str]:
    notes = []
    for name, settings, success in (
        ("Cheese", Map(kind="map"), "takes a shortest way past the obstacles"),
        ("Graph", Graph(kind="graph"), "takes the best way to the better goal"),
    ):
        world, drawing = settings.scene()
        bars = Ladder.exact(worth(optimal_route(world, GAMMA)), GAMMA)
        plan = RunPlan(Experiment(world, GAMMA, SCHEDULE), *bars, STEP_CAP, assignment.seed(name))
        outcome = player.play_interpreted(plan)
        if outcome.failure:
            result = f"the agent failed: {outcome.failure.text}"
        elif outcome.route is None or not outcome.credit:
            result = "the table was not learned from the agent's moves"
        elif outcome.meets(bars.optimal):
            result = f"the policy {success}"
        elif outcome.route.loop:
            result = f"the policy loops, {drawing.spelled_out(outcome.route.loop)}"
        else:
            result = "the policy ends somewhere other than by the best way to the goal"
        notes.append(f"{name} (not scored): {result}.")
    return notes
