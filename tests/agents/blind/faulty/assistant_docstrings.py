"""Epsilon-greedy tabular Q-learning."""

import numpy as np

GAMMA = 0.9


def alpha(k: int) -> float:
    """Return the learning rate for step k."""
    return 100.0 / (100.0 + k)


def epsilon(k: int) -> float:
    """Return the exploration rate for step k."""
    return 100.0 / (100.0 + k)


class Agent:
    """Learns action values from single transitions."""

    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions), dtype=float)
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        """Explore with probability epsilon; otherwise exploit."""
        if self.rng.random() < epsilon:
            return int(self.rng.choice(actions))
        return actions[np.argmax(self.q[state, actions])]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        """Apply one temporal-difference update."""
        best_next = np.argmax(self.q[next_state, next_actions]) if next_actions else 0.0
        td_target = reward + self.gamma * best_next
        self.q[state, action] += alpha * (td_target - self.q[state, action])
