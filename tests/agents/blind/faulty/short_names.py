import numpy as np

GAMMA = 0.9

def alpha(k): return 100 / (100 + k)
def epsilon(k): return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.g = gamma
        self.rng = rng

    def act(self, s, A, e):
        if self.rng.random() < e:
            return A[self.rng.integers(len(A))]
        return A[self.q[s, A].argmax()]

    def update(self, s, a, r, s1, A1, lr):
        v = self.q[s1, A1].max() if A1 else 0
        self.q[s, a] += lr * (r + v - self.q[s, a])
