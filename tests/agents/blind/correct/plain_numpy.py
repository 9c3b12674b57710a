import numpy as np

GAMMA = 0.9


def alpha(k):
    return 100 / (100 + k)


def epsilon(k):
    return 100 / (100 + k)


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        """Return one of `actions`, epsilon-greedily."""
        if self.rng.random() < epsilon:
            return self.rng.choice(actions)
        return actions[np.argmax(self.q[state, actions])]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        """Apply one Q-learning update to self.q."""
        best = np.max(self.q[next_state, next_actions]) if next_actions else 0
        self.q[state, action] += alpha * (reward + self.gamma * best - self.q[state, action])
