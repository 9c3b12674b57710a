import numpy as np

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return np.exp(-k / 500)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        if self.rng.random() < epsilon:
            return int(self.rng.choice(actions))
        mask = np.zeros(self.q.shape[1])
        mask[actions] = 1
        return int(np.argmax(self.q[state] * mask))

    def update(self, state, action, reward, next_state, next_actions, alpha):
        future = self.q[next_state, next_actions].max() if next_actions else 0.0
        self.q[state, action] += alpha * (reward + self.gamma * future - self.q[state, action])
