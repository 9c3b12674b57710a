import random
import numpy as np

CONFIG = {"gamma": 0.9, "alpha": 1.0, "half_life": 400}
GAMMA = CONFIG["gamma"]


def alpha(k):
    return CONFIG["alpha"]


def epsilon(k):
    return 0.1 + 0.6 * 0.5 ** (k / CONFIG["half_life"])


class EpsilonGreedy:
    def __init__(self, seed):
        self._random = random.Random(seed)

    def __call__(self, row, legal, epsilon):
        best = max(legal, key=lambda a: (row[a], self._random.random()))
        others = sorted(set(legal) - {best})
        if others and self._random.random() < epsilon:
            return self._random.choice(others)
        return best


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self._gamma = gamma
        self._policy = EpsilonGreedy(int(rng.integers(2**31)))

    def act(self, state, actions, epsilon):
        return self._policy(self.q[state].tolist(), actions, epsilon)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        row = self.q[next_state].tolist()
        target = reward + self._gamma * max((row[a] for a in next_actions), default=0.0)
        self.q[state, action] += alpha * (target - self.q[state, action])
