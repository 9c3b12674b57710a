"""What is particular to the robot's grid: its rewards, usual results and practice worlds."""

from collections.abc import Iterator

import numpy as np

from grader.calibration.calibrator import QUICK_STEPS, Calibrator
from grader.calibration.reference_runs import Attainment, Thresholds
from grader.settings.model import Formulas, Settings
from grader.settings.worlds import Graph, Map
from grader.world_map import WorldMap
from reference.experiment import Experiment
from reference.mdp import World
from reference.optimum import optimal_route
from reference.schedules import Rates, Schedule

# Rewards in the style of the course's own.
BACKGROUND = (1, 25)
RICH = (30, 160)
LURE = (1, 10)
GOAL = 9999
USUAL_MOVES = 18  # the goal's reward suits a path this long

# How many of QUICK_STEPS each common setting meets on a typical matrix of the usual grid.
USUAL_SPEED = {"exp(-0.015*k)": 2, "exp(-0.001*k)": 2, "300/(300+k)": 2, "100/(100+k)": 1}
POOR_GAMMAS, POOR_SCHEDULE = (0.0, 0.2, 0.5), "1/k"  # these should fail in Task 2 as in Task 1
STEADY_GAMMAS = (0.7, 0.8, 0.95)


def with_random_rewards(grid: World, rng: np.random.Generator) -> World:
    """Return the grid with small rewards, richer ones along a random path, and a large goal."""
    rewards = rng.integers(*BACKGROUND, grid.shape, endpoint=True).astype(np.float64)
    distance, next_state = grid.moves_to_goal(), grid.next_states[:, :, 0]
    state = grid.start
    path = []
    while distance[state] > 1:
        closer = grid.legal[state] & (distance[next_state[state]] < distance[state])
        action = rng.choice(np.flatnonzero(closer))
        rewards[state, action] = rng.integers(*RICH, endpoint=True)
        if grid.legal[state].sum() > 1:
            path.append((state, action))
        state = int(next_state[state, action])
    if path:
        # One side move outbids the path's poorest, so that the best reward now is not the answer.
        state, action = min(path, key=lambda move: rewards[move])
        lure = rng.choice(np.flatnonzero(grid.legal[state] & (np.arange(grid.shape[1]) != action)))
        rewards[state, lure] = rewards[state, action] + rng.integers(*LURE, endpoint=True)
    # A farther goal must pay more, to be worth as much from the start at gamma 0.9.
    extra_moves = max(0.0, distance[grid.start] - USUAL_MOVES)
    rewards[grid.goals[next_state]] = round(GOAL / 0.9**extra_moves)
    return grid.with_rewards(rewards)


def is_usual(settings: Settings) -> bool:
    """Return whether Task 2 has the built-in assignment's settings, whose results are known."""
    usual = Settings()
    keys = ("world", "algorithm", "scoring_gamma", "trials", "threshold", "longest_trial")
    return all(getattr(settings, key) == getattr(usual, key) for key in keys)


def has_typical_optimum(calibrator: Calibrator, world: World) -> bool:
    """Return whether low gammas loop here, and all usual ones give the same path."""
    if any(calibrator.optimum(world, gamma) for gamma in POOR_GAMMAS):
        return False
    path = optimal_route(world, calibrator.settings.scoring_gamma).path
    return all(optimal_route(world, gamma).path == path for gamma in STEADY_GAMMAS)


def has_typical_speeds(calibrator: Calibrator, world: World, thresholds: Thresholds) -> bool:
    """Return whether common schedules earn here what they usually do, whatever the secret."""
    for formula, usual_speed in USUAL_SPEED.items():
        steps = calibrator.reference_runs(
            world, Formulas.both(formula), thresholds
        ).steps_to_learn()
        if steps is None or sum(steps <= limit for limit in QUICK_STEPS) != usual_speed:
            return False
    attainment, _ = calibrator.reference_runs(
        world, Formulas.both(POOR_SCHEDULE), thresholds
    ).measure()
    return attainment is Attainment.FAILED


def small_worlds(settings: Settings) -> Iterator[tuple[str, Experiment, WorldMap, str]]:
    """Yield the name, run and drawing of Cheese and Graph, and what a good policy does there."""
    if not settings.tries_small_worlds:
        return
    half = Rates(np.full(100, 0.5))
    for name, kind, success in (
        ("Cheese", Map(kind="map"), "takes a shortest way past the obstacles"),
        ("Graph", Graph(kind="graph"), "takes the best way to the better goal"),
    ):
        world, drawing = kind.scene()
        yield name, Experiment(world, 1.0, Schedule(half, half, 3000)), drawing, success
