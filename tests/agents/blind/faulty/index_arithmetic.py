import numpy as np

GAMMA = 0.9

def alpha(k):
    return 250 / (250 + k)

def epsilon(k):
    return 250 / (250 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        last = len(actions) - 1
        if last == 0:
            return actions[0]
        if self.rng.random() < epsilon:
            i = self.rng.integers(0, last)
        else:
            i = np.argmax(self.q[state, actions])
        return actions[i]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        m = self.q[next_state, next_actions].max() if len(next_actions) > 0 else 0
        self.q[state, action] += alpha * (reward + self.gamma * m - self.q[state, action])
