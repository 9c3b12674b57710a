import pytest
from grids import TERMINAL, random_grid

AGENT = "ValueIterationAgent"


def test_first_sweeps(solve, runs, rng):
    """Each iteration computes every state's value from the values of the iteration before."""
    grid = random_grid(rng, living_reward=0.3)
    for sweeps in range(4):
        values = runs.values(solve(AGENT, grid, sweeps), grid.states)
        assert values == pytest.approx(grid.by_state(grid.values_after(sweeps)))


def test_negative_values(solve, runs, rng):
    """A state's value is its highest Q-value, even where all of its Q-values are negative."""
    grid = random_grid(rng, living_reward=-3)
    values = runs.values(solve(AGENT, grid, 12), grid.states)
    assert values == pytest.approx(grid.by_state(grid.values_after(12)))


def test_q_values(solve, runs, rng):
    """A Q-value averages the reward and the discounted value over the possible next states."""
    grid = random_grid(rng, living_reward=-0.5)
    expected = grid.by_pair(grid.q_values(grid.values_after(3)))
    q_values = runs.planned_q_values(solve(AGENT, grid, 3), list(expected))
    assert q_values == pytest.approx(expected)


@pytest.mark.parametrize("living_reward", [0.3, -3])
def test_policy(solve, runs, rng, living_reward):
    """After any number of iterations, the action is one that is best by the current values."""
    grid = random_grid(rng, living_reward)
    for sweeps in 1, 2, 5:
        best = grid.best_actions(grid.values_after(sweeps))
        for state, action in runs.policy(solve(AGENT, grid, sweeps), list(best)).items():
            assert action in best[state], f"in the state {state}, after {sweeps} iterations"


def test_terminal_state(solve, runs, rng):
    """The terminal state has the value 0, and its action is None."""
    agent = solve(AGENT, random_grid(rng, living_reward=-0.5), 2)
    assert agent.getValue(TERMINAL) == 0
    assert runs.policy(agent, [TERMINAL]) == {TERMINAL: None}
