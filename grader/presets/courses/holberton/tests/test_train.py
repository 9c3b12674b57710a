"""The check `update` grades the update and a hole's reward. The decay has no set formula."""

import numpy as np
import pytest

LEFT, DOWN, RIGHT, UP = range(4)
SMALL = ["SG", "HF"]  # from the start, right wins, down falls in, and the others stay
ENDLESS = ["SF", "FF"]


@pytest.fixture
def train(student, runs):
    """Give a function that trains from epsilon 1. With alpha 0, left stays the best action."""

    def run(rows, episodes, max_steps, min_epsilon):
        table, rates = np.tile([1.0, 0, 0, 0], (4, 1)), (0.0, 0.99, 1, min_epsilon, 0.05)
        return runs.run(student.train, rows, table, episodes, max_steps, *rates)[:2]

    return run


def test_total_rewards(train):
    """train returns the table, and a list with the total reward of each episode."""
    result, episodes = train(SMALL, episodes=30, max_steps=100, min_epsilon=1)
    assert len(result) == 2, "train returns Q and total_rewards"
    assert len(episodes) == 30
    wins = [actions[-1] == RIGHT for actions in episodes]
    # The course does not say whether a hole's -1 counts in the total.
    assert list(result[1]) in [[1 if won else hole for won in wins] for hole in (-1, 0)]


def test_max_steps(train):
    """An episode that reaches neither a hole nor the goal ends after max_steps steps."""
    result, episodes = train(ENDLESS, episodes=3, max_steps=7, min_epsilon=1)
    assert [len(actions) for actions in episodes] == [7, 7, 7]
    assert len(result[1]) == 3, "each of these episodes has a total reward too"


@pytest.mark.follows("fixed-epsilon", "inverted-epsilon", "never-explores", "never-exploits")
@pytest.mark.follows("wrong-exploration-rate", "not-greedy")
@pytest.mark.points_at(r"for .* in .*episodes|^\s*eps\w* *[-*/]?=[^,]*(decay|\()")
def test_epsilon_decays(train):
    """Epsilon starts at `epsilon`, and decays between episodes until it is `min_epsilon`."""

    def estimated_epsilon(skipped, **options):
        _, episodes = train(ENDLESS, **options)
        return float(np.mean(np.concatenate(episodes[skipped:]) != LEFT) * 4 / 3)

    # Each margin is 6 standard deviations, beyond the 0.05 by which formulas differ.
    at_first = estimated_epsilon(0, episodes=1, max_steps=300, min_epsilon=0.1)
    assert at_first == pytest.approx(1, abs=0.27)
    at_last = estimated_epsilon(200, episodes=500, max_steps=5, min_epsilon=0.4)
    assert at_last == pytest.approx(0.4, abs=0.15)
