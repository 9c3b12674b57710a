import numpy as np
import pytest
from grids import random_grid

AGENT = "AsynchronousValueIterationAgent"


def values_after(grid, iterations):
    values = np.zeros(len(grid.states))
    for state in np.arange(iterations) % len(values):
        values[state] = grid.backup(values)[state]
    return values


def test_one_state_at_a_time(solve, runs, rng):
    """Each iteration updates the next state of getStates(). The terminal state uses one up too."""
    grid = random_grid(rng, living_reward=0.3)
    for iterations in 2, 5, 13, 30:
        values = runs.values(solve(AGENT, grid, iterations), grid.states)
        assert values == pytest.approx(grid.by_state(values_after(grid, iterations)))


def test_negative_values_and_policy(solve, runs, rng):
    """The values may be negative, and the action is one that is best by the final values."""
    grid = random_grid(rng, living_reward=-3)
    agent, expected = solve(AGENT, grid, 100), values_after(grid, 100)
    assert runs.values(agent, grid.states) == pytest.approx(grid.by_state(expected))
    best = grid.best_actions(expected)
    for state, action in runs.policy(agent, list(best)).items():
        assert action in best[state], f"in the state {state}"
