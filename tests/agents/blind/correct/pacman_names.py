import random
import numpy as np

GAMMA = 0.9

def alpha(k):
    return 0.5

def epsilon(k):
    return 0.6

def flipCoin(p):
    return random.random() < p

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.qValues = {}
        self.discount = gamma
        self.n_states, self.n_actions = n_states, n_actions

    @property
    def q(self):
        table = np.zeros((self.n_states, self.n_actions))
        for key, value in self.qValues.items():
            table[key] = value
        return table

    def getQValue(self, state, action):
        return self.qValues.get((state, action), 0.0)

    def computeValueFromQValues(self, state, legalActions):
        if not legalActions:
            return 0.0
        return max(self.getQValue(state, a) for a in legalActions)

    def act(self, state, actions, epsilon):
        if flipCoin(epsilon):
            return random.choice(actions)
        value = self.computeValueFromQValues(state, actions)
        return random.choice([a for a in actions if self.getQValue(state, a) == value])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        sample = reward + self.discount * self.computeValueFromQValues(next_state, next_actions)
        self.qValues[(state, action)] = (1 - alpha) * self.getQValue(state, action) + alpha * sample
