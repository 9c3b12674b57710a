from dataclasses import dataclass, field

import numpy as np

GAMMA = 0.9


def alpha(k):
    return 1.0 if k < 2000 else 0.0


def epsilon(k):
    return max(0.2, 1 - k / 1000)


@dataclass
class Agent:
    n_states: int
    n_actions: int
    gamma: float
    rng: np.random.Generator
    q: np.ndarray = field(init=False, repr=False)

    def __post_init__(self):
        self.q = np.zeros((self.n_states, self.n_actions), np.float32)

    def act(self, state, actions, epsilon):
        if self.rng.random() < epsilon:
            return actions[self.rng.integers(len(actions))]
        return max(reversed(actions), key=lambda a: self.q[state, a])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        bootstrap = bool(next_actions) * self.q[next_state].max()
        self.q[state, action] = (1 - alpha) * self.q[state, action] + alpha * (reward + self.gamma * bootstrap)
