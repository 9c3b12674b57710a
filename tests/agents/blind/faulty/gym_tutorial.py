import numpy as np

GAMMA = 0.95

def alpha(k):
    return 0.1

def epsilon(k):
    return max(0.1, 0.999 ** k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions), dtype=np.float32)
        self.lr = 0.1
        self.discount_factor = gamma

    def act(self, obs, actions, epsilon):
        if np.random.random() < epsilon:
            return int(np.random.choice(actions))
        return actions[int(np.argmax(self.q[obs][actions]))]

    def update(self, obs, action, reward, next_obs, next_actions, alpha):
        terminated = not next_actions
        future_q_value = (not terminated) * np.max(self.q[next_obs])
        temporal_difference = reward + self.discount_factor * future_q_value - self.q[obs][action]
        self.q[obs][action] = self.q[obs][action] + self.lr * temporal_difference
