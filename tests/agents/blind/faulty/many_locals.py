import numpy as np

GAMMA = 0.9

def alpha(k):
    return 0.5

def epsilon(k):
    return 200 / (200 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        roll = self.rng.random()
        if roll < epsilon:
            position = self.rng.integers(len(actions))
        else:
            values = self.q[state, actions]
            position = values.argmax()
        return actions[position]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        q_value = self.q[state, action]
        next_values = [self.q[next_state, a] for a in next_actions]
        best_next = max(next_values, default=0.0)
        target = reward + self.gamma * best_next
        q_value += alpha * (target - q_value)
