import random
from collections import defaultdict

GAMMA = 0.9

def alpha(k):
    return 0.8

def epsilon(k):
    return max(0.1, 0.998 ** k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.shape = n_states, n_actions
        self.gamma = gamma
        self.values = defaultdict(float)

    @property
    def q(self):
        rows, cols = self.shape
        return [[self.values[s, a] for a in range(cols)] for s in range(rows)]

    def act(self, state, actions, epsilon):
        if random.random() < epsilon:
            return random.choice(actions)
        return max(actions, key=lambda a: self.values[state, a])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        future = max([self.values[next_state, a] for a in next_actions] or [0])
        self.values[state, action] += alpha * (reward + self.gamma * future - self.values[state, action])
