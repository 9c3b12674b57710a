"""Your Q-learning agent. HANDOUT.md says what each part must do."""

import numpy as np

# Task 2 only: your own discount factor and schedules. k is the step of a trial, from 1.
GAMMA = 0.5


def alpha(k):
    return 1 / k


def epsilon(k):
    return 1 / k


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        """Return one of `actions`, epsilon-greedily."""
        if self.rng.random() <= epsilon:
            while True:
                a = self.rng.integers(0, len(self.q[state]))
                if a in actions:
                    return a
        for a in np.argsort(-self.q[state], kind="stable"):
            if a in actions:
                return a

    def update(self, state, action, reward, next_state, next_actions, alpha):
        """Apply one Q-learning update to self.q."""
        try:
            m = max([self.q[next_state][a] for a in next_actions])
        except ValueError:  # goal
            m = 0
        self.q[state][action] = self.q[state][action] + alpha * (reward + self.gamma * m - self.q[state][action])
