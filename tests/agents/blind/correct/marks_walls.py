import numpy as np

GAMMA = 0.9

def alpha(k):
    return 120 / (120 + k)

def epsilon(k):
    return 120 / (120 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.n_actions = n_actions
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        # walls get -inf so argmax never picks them
        for a in range(self.n_actions):
            if a not in actions:
                self.q[state, a] = -np.inf
        if self.rng.random() < epsilon:
            return actions[self.rng.integers(len(actions))]
        return int(np.argmax(self.q[state]))

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if next_actions == []:
            target = reward
        else:
            target = reward + self.gamma * np.max(self.q[next_state])
        self.q[state, action] += alpha * (target - self.q[state, action])
