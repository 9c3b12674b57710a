import numpy as np

GAMMA = 0.9

def schedule(k, c):
    return c / (c + k)

def alpha(k):
    return schedule(k, 500)

def epsilon(k):
    return schedule(k, 100)

def greedy(row, legal, rng):
    values = np.take(row, legal)
    return rng.choice(np.array(legal)[values == values.max()])

def value(row, legal):
    return np.take(row, legal).max() if legal else 0.0

def lerp(a, b, t):
    return a + (b - a) * t

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        if self.rng.binomial(1, min(1, epsilon)) == 1:
            return self.rng.choice(actions)
        return greedy(self.q[state], actions, self.rng)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        target = reward + self.gamma * value(self.q[next_state], next_actions)
        self.q[state, action] = lerp(self.q[state, action], target, min(1, alpha))
