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
        chosen = None
        if self.rng.random() < epsilon:
            chosen = self.rng.choice(actions)
        values = self.q[state, actions]
        chosen = actions[self.rng.choice(np.flatnonzero(values == values.max()))]
        return chosen

    def update(self, state, action, reward, next_state, next_actions, alpha):
        target = reward
        if next_actions:
            target = reward + self.gamma * self.q[next_state].max()
        self.q[state, action] = (1 - alpha) * self.q[state, action] + alpha * target
