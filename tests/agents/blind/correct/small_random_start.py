import numpy as np

GAMMA = 0.92

def alpha(k):
    return 200 / (200 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        # a bit of noise means there are no ties
        self.q = rng.uniform(-0.01, 0.01, size=(n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        best = actions[self.q[state, actions].argmax()]
        if len(actions) > 1 and self.rng.random() < epsilon:
            actions.remove(best)
            return actions[self.rng.integers(len(actions))]
        return best

    def update(self, state, action, reward, next_state, next_actions, alpha):
        nxt = self.q[next_state, next_actions].max() if len(next_actions) else 0.0
        self.q[state, action] -= alpha * (self.q[state, action] - reward - self.gamma * nxt)
