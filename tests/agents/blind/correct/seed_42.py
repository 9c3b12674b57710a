import numpy as np

GAMMA = 0.9
SEED = 42

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = np.random.default_rng(SEED)  # reproducible results for my report

    def act(self, state, actions, epsilon):
        if self.rng.uniform() < epsilon:
            return actions[self.rng.integers(len(actions))]
        return max(actions, key=lambda a: self.q[state, a])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        v = max((self.q[next_state, a] for a in next_actions), default=0.0)
        self.q[state, action] = (1 - alpha) * self.q[state, action] + alpha * (reward + self.gamma * v)
