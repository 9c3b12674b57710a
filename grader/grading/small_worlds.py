"""Cheese and Graph: two textbook worlds that every agent is tried on, for a note and no points."""

import numpy as np

from grader.assignment.model import Assignment
from grader.grading.outcome import RunPlan
from grader.grading.player import Player
from reference import worlds
from reference.optimum import near_optimal, optimal_route
from reference.run import Target, meets

GAMMA, ALPHA, EPSILON = 1.0, 0.5, 0.5
TRIAL_LENGTH, TRIALS, STEP_CAP = 100, 3000, 20_000


def small_world_notes(player: Player, assignment: Assignment) -> list[str]:
    notes = []
    nodes = worlds.node_names(worlds.GRAPH_EDGES)
    for name, world, names, success in (
        ("Cheese", worlds.cheese(), [], "takes a shortest way past the obstacles"),
        ("Graph", worlds.graph(), nodes, "takes the best way to the better goal"),
    ):
        target = Target(near_optimal(optimal_route(world, GAMMA).total_reward or 0.0), GAMMA)
        course = world.course(np.full(TRIAL_LENGTH, ALPHA), np.full(TRIAL_LENGTH, EPSILON), TRIALS)
        plan = RunPlan(world, course, GAMMA, assignment.seed(name), target, STEP_CAP)
        outcome = player.play_interpreted(plan)
        if outcome.failure:
            result = f"the agent failed: {outcome.failure.text}"
        elif outcome.route is None or not outcome.worth:
            result = "the table was not learned from the agent's moves"
        elif meets(outcome.route, target):
            result = f"the policy {success}"
        elif outcome.route.loop:
            states = (names[state] if names else str(state + 1) for state in outcome.route.loop)
            result = f"the policy loops, {' -> '.join(states)}"
        else:
            result = "the policy ends somewhere other than by the best way to the goal"
        notes.append(f"{name} (not scored): {result}.")
    return notes
