import random

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 150 / (150 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.S, self.A = range(n_states), range(n_actions)
        self.Q = {(s, a): 0.0 for s in self.S for a in self.A}
        self.gamma = gamma

    @property
    def q(self):
        return [[self.Q[s, a] for a in self.A] for s in self.S]

    def act(self, state, actions, epsilon):
        if random.random() < epsilon:
            return random.choice(actions)
        return max(actions, key=lambda a: self.Q[state, a])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        best = max((self.Q[next_state, a] for a in next_actions), default=0.0)
        self.Q[state, action] += alpha * (reward + self.gamma * (best - self.Q[state, action]))
