"""Tabular Q-learning with an epsilon-greedy behaviour policy."""

from __future__ import annotations

from typing import Sequence

import numpy as np

GAMMA: float = 0.9


def alpha(k: int) -> float:
    """Learning rate: the world is deterministic, so a full step is safe."""
    return 1.0


def epsilon(k: int) -> float:
    """Exploration rate: high early in a trial, then decaying."""
    return 200.0 / (200.0 + k)


class Agent:
    """A tabular Q-learning agent.

    Attributes:
        q: Action values, of shape (n_states, n_actions).
    """

    def __init__(self, n_states: int, n_actions: int, gamma: float, rng: np.random.Generator) -> None:
        if not 0.0 <= gamma <= 1.0:
            raise ValueError(f"gamma must be in [0, 1], got {gamma}")
        self.q = np.zeros((n_states, n_actions), dtype=np.float64)
        self.gamma = float(gamma)
        self.rng = rng

    @staticmethod
    def _clip(rate: float) -> float:
        return max(0.0, min(1.0, float(rate)))

    def act(self, state: int, actions: Sequence[int], epsilon: float) -> int:
        """Select a legal action, breaking ties at random."""
        if not actions:
            raise ValueError("No legal actions available.")
        if self.rng.random() < self._clip(epsilon):
            return int(self.rng.choice(actions))
        values = self.q[state, actions]
        best = np.flatnonzero(values == values.max())
        return int(actions[self.rng.choice(best)])

    def update(self, state: int, action: int, reward: float, next_state: int,
               next_actions: Sequence[int], alpha: float) -> None:
        """Apply the Bellman update. Terminal states have no future value."""
        future = float(self.q[next_state, next_actions].max()) if next_actions else 0.0
        td_error = reward + self.gamma * future - self.q[state, action]
        self.q[state, action] += self._clip(alpha) * td_error
