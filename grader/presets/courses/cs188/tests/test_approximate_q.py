import numpy as np
import pytest
from grids import MOVES, TERMINAL

STATES = [(0, 0), (0, 1), (1, 0)]
PAIRS = [(state, action) for state in STATES for action in MOVES]
NAMES = ["bias", "distance", "food", "ghosts"]
ALPHA, GAMMA = 0.2, 0.8


class Learners:
    """The student's agent, beside the weights that it should have."""

    def __init__(self, student, runs, features):
        self.runs, self.features, self.expected = runs, features, np.zeros(len(NAMES))
        named = {
            pair: {name: value for name, value in zip(NAMES, row, strict=True) if value}
            for pair, row in zip(PAIRS, features.tolist(), strict=True)
        }
        self.agent = runs.approximate_agent(student, named, ALPHA, GAMMA)

    def update(self, pair, next_state, reward):
        """Show both a transition, and check the student's weights."""
        self.agent.update(*PAIRS[pair], next_state, reward)
        q = self.features @ self.expected
        next_value = max(q[[state == next_state for state, _ in PAIRS]], default=0.0)
        self.expected += ALPHA * (reward + GAMMA * next_value - q[pair]) * self.features[pair]
        weights = self.runs.weights(self.agent, NAMES)
        assert weights == pytest.approx(dict(zip(NAMES, self.expected.tolist(), strict=True)))


def test_one_feature(student, runs):
    """With a single feature that is always 1, its weight moves as a Q-value would."""
    learners = Learners(student, runs, np.tile([1.0, 0, 0, 0], (len(PAIRS), 1)))
    for pair, next_state in enumerate([*STATES, TERMINAL]):
        learners.update(pair, next_state, reward=5.0)


def test_q_values(student, runs, rng):
    """A Q-value is the sum of each feature's value times its weight."""
    features = rng.uniform(-1, 1, (len(PAIRS), len(NAMES)))
    agent = Learners(student, runs, features).agent
    agent.update(*PAIRS[0], TERMINAL, 5.0)
    weights = list(runs.weights(agent, NAMES).values())
    assert any(weights), "update leaves every weight at 0"
    expected = dict(zip(PAIRS, (features @ weights).tolist(), strict=True))
    assert runs.q_values(agent.getQValue, PAIRS) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1], ids=["gains", "losses"])
def test_weights(student, runs, rng, sign):
    """Each weight moves by alpha times its feature's value times the same difference."""
    features = rng.uniform(0.1, 1, (len(PAIRS), len(NAMES)))
    features[::2, -1] = 0  # an extractor leaves such features out
    learners = Learners(student, runs, features)
    for next_state in 2 * [*STATES, TERMINAL]:
        learners.update(int(rng.integers(len(PAIRS))), next_state, sign * rng.uniform(1, 5))
