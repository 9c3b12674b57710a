import random
import numpy as np

GAMMA = 0.9

def alpha(k):
    return 0.8

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.epsilon = 1.0

    def should_explore(self):
        return random.random() < self.epsilon

    def best_action(self, state, actions):
        return max(actions, key=lambda a: self.q[state, a])

    def best_value(self, state, actions):
        return self.q[state, self.best_action(state, actions)] if actions else 0.0

    def act(self, state, actions, epsilon):
        self.epsilon = epsilon
        if self.should_explore:
            return random.choice(actions)
        return self.best_action(state, actions)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        target = reward + self.gamma * self.best_value(next_state, next_actions)
        self.q[state, action] += alpha * (target - self.q[state, action])
