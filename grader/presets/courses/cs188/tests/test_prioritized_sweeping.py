import numpy as np
import pytest
from grids import random_grid

AGENT = "PrioritizedSweepingValueIterationAgent"


def values_after(grid, iterations, theta):
    values = np.zeros(len(grid.states))
    leads_to = grid.chances.any(axis=1)
    queued = abs(grid.backup(values))  # a state's error while it is queued, and otherwise 0
    for _ in range(iterations):
        if not queued.any():
            break
        state = queued.argmax()
        values[state], queued[state] = grid.backup(values)[state], 0
        errors = abs(grid.backup(values) - values)
        queued = np.maximum(queued, errors * (leads_to[:, state] & (errors > theta)))
    return values


def test_first_update(solve, runs, rng):
    """The first iteration updates only the state whose value is furthest from its best Q-value."""
    for living_reward in 0.3, -20:
        grid = random_grid(rng, living_reward)
        targets = grid.values_after(1)
        expected = np.where(abs(targets) == abs(targets).max(), targets, 0.0)
        values = runs.values(solve(AGENT, grid, 1), grid.states)
        assert values == pytest.approx(grid.by_state(expected))


def test_order_of_updates(solve, runs, rng):
    """After an update, each predecessor of the state is queued once, with its largest error."""
    grid = random_grid(rng, living_reward=0.3)
    for iterations in 4, 9, 25:
        values = runs.values(solve(AGENT, grid, iterations, theta=1e-5), grid.states)
        assert values == pytest.approx(grid.by_state(values_after(grid, iterations, 1e-5)))


def test_theta_and_policy(solve, runs, rng):
    """Only an error above theta queues a state, and the action is best by the final values."""
    grid = random_grid(rng, living_reward=-1)
    agent, expected = solve(AGENT, grid, 200, theta=0.4), values_after(grid, 200, 0.4)
    assert runs.values(agent, grid.states) == pytest.approx(grid.by_state(expected))
    best = grid.best_actions(expected)
    for state, action in runs.policy(agent, list(best)).items():
        assert action in best[state], f"in the state {state}"
