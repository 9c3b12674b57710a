import numpy as np

GAMMA = 0.9

def alpha(k):
    return (1 + 5 * np.log(k)) / k

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        u = self.rng.uniform(0, 1)
        x = self.q[state, actions]
        support = actions if u < epsilon else np.array(actions)[x == x.max()]
        return int(self.rng.choice(support))

    def update(self, state, action, reward, next_state, next_actions, alpha):
        # estimate of the future return
        v_hat = self.q[next_state, next_actions].mean() if next_actions else 0.0
        residual = reward + self.gamma * v_hat - self.q[state, action]
        self.q[state, action] += min(alpha, 1) * residual
