import math
import random

GAMMA = 0.9

def alpha(k):
    return (1 + 5 * math.log(k)) / k

def epsilon(k):
    return (1 + 5 * math.log(k)) / k

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        row = self.q[state]
        top = max(row[a] for a in actions)
        good = [a for a in actions if row[a] == top]
        worse = [a for a in actions if row[a] < top]
        if worse and random.random() < epsilon:
            return random.choice(worse)
        return random.choice(good)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if alpha > 1:
            alpha = 1
        top = max((self.q[next_state][a] for a in next_actions), default=0)
        self.q[state][action] += alpha * (reward + self.gamma * top - self.q[state][action])
