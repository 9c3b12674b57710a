import numpy as np

GAMMA = 0.9
alpha = lambda k: 0.9
epsilon = lambda k: 150 / (150 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q, self.gamma, self.rng = np.zeros((n_states, n_actions)), gamma, rng

    def act(self, s, acts, eps):
        self.rng.shuffle(acts)
        return acts[0] if self.rng.random() < eps else max(acts, key=self.q[s].__getitem__)

    def update(self, s, a, r, s2, acts2, lr):
        self.q[s, a] += lr * (r + self.gamma * max(self.q[s2, acts2], default=0) - self.q[s, a])
