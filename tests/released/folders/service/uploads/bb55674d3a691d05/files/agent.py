"""The update forgets that a terminal state has no actions."""

import numpy as np

# Task 2: explore hard at the start of a trial, then settle quickly.
GAMMA = 0.9


def alpha(k):
    return np.exp(-0.015 * k)


def epsilon(k):
    return np.exp(-0.015 * k)


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        values = self.q[state, actions]
        if np.all(values == 0):  # nothing learned here yet
            return self.rng.choice(actions)
        best = actions[np.argmax(values)]
        if len(actions) > 1 and self.rng.random() < epsilon:
            return self.rng.choice([a for a in actions if a != best])
        return best

    def update(self, state, action, reward, next_state, next_actions, alpha):
        future = np.max(self.q[next_state, next_actions])
        target = reward + self.gamma * future
        self.q[state, action] += alpha * (target - self.q[state, action])
