"""Q-learning agent with its hyperparameters in one place."""

import numpy as np


class Config:
    gamma = 0.9
    alpha = 0.5
    epsilon = 0.2


GAMMA = Config.gamma


def alpha(k: int) -> float:
    return Config.alpha


def epsilon(k: int) -> float:
    return Config.epsilon


class Agent:
    def __init__(self, n_states: int, n_actions: int, gamma: float, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng
        self.cfg = Config()

    def act(self, state: int, actions: list, epsilon: float) -> int:
        """Choose an action with the epsilon-greedy policy."""
        if self.rng.random() < self.cfg.epsilon:
            return int(self.rng.choice(actions))
        return actions[int(np.argmax(self.q[state, actions]))]

    def update(self, state, action, reward, next_state, next_actions, alpha) -> None:
        """Move Q(state, action) toward the TD target."""
        future = self.q[next_state, next_actions].max() if next_actions else 0.0
        self.q[state, action] += min(alpha, 1.0) * (reward + self.gamma * future - self.q[state, action])
