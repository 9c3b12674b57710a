import numpy as np

GAMMA = 0.9

def alpha(k):
    return 150.0 / (150.0 + k)

def epsilon(k):
    return 300.0 / (300.0 + k)

def argmax(buf, base, idx, n):
    best = idx[0]
    i = 1
    while i < n:
        if buf[base + idx[i]] > buf[base + best]:
            best = idx[i]
        i += 1
    return best

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.buf = np.zeros(n_states * n_actions)
        self.q = self.buf.reshape(n_states, n_actions)  # same memory
        self.stride = n_actions
        self.g = gamma
        self.rng = rng

    def act(self, s, acts, eps):
        n = len(acts)
        if self.rng.random() < eps:
            return acts[int(self.rng.random() * n)]
        return argmax(self.buf, s * self.stride, acts, n)

    def update(self, s, a, r, s2, acts2, lr):
        p = s * self.stride + a
        base = s2 * self.stride
        t = r
        if len(acts2) > 0:
            t += self.g * self.buf[base + argmax(self.buf, base, acts2, len(acts2))]
        self.buf[p] += lr * (t - self.buf[p])
        return 0
