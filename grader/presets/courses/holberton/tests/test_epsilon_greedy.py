"""Each margin is at least 6 standard deviations of the count."""

import numpy as np
import pytest

TABLE = np.array([[0.1, 0.0, 0.7, 0.3], [-0.5, -0.2, -0.9, -1.0], [0.0, -1.0, 0.5, 0.6]])
DRAWS = 2000
DECISION, DRAW = r"[<>].*\beps|\beps.*[<>]", r"randint|choice|sample|integers|randrange"


@pytest.fixture
def counts(load, runs, request):
    """Give a function that counts actions. A failure points at the branch that seemed to run."""
    choose = load("2-epsilon_greedy").epsilon_greedy

    def count(state, epsilon, draws):
        found = runs.action_counts(choose, TABLE.copy(), state, epsilon, draws)
        line = {(0, True): "argm", (1, False): DRAW}.get((epsilon, draws in found), DECISION)
        request.applymarker(pytest.mark.points_at(line))
        return found

    return count


def test_exploits(counts):
    """With epsilon 0 the action is always the one with the state's highest value."""
    for state, row in enumerate(TABLE):
        assert counts(state, 0.0, 20) == [20 * int(value == row.max()) for value in row]


def test_explores(counts):
    """With epsilon 1 all four actions are equally likely."""
    assert counts(0, 1.0, DRAWS) == pytest.approx([DRAWS / 4] * 4, abs=120)


def test_rate(counts):
    """The action is a random one with probability epsilon, and otherwise the best."""
    for epsilon in 0.2, 0.7:
        best_share = counts(0, epsilon, DRAWS)[2] / DRAWS
        assert best_share == pytest.approx(1 - epsilon + epsilon / 4, abs=0.07)
