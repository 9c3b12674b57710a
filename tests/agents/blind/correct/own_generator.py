from numpy import zeros
from numpy.random import default_rng

GAMMA = 0.85

def alpha(k):
    return 300 / (300 + k)

def epsilon(k):
    return 300 / (300 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = zeros((n_states, n_actions))
        self.discount = gamma
        self.gen = default_rng()

    def act(self, state, actions, epsilon):
        pool = actions
        if self.gen.random() >= epsilon:
            top = max(self.q[state][a] for a in actions)
            pool = [a for a in actions if self.q[state][a] == top]
        return pool[self.gen.integers(len(pool))]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if next_actions:
            reward += self.discount * self.q[next_state].max()
        self.q[state][action] += alpha * (reward - self.q[state][action])
