import numpy as np

GAMMA = 0.9   # reward decay

def alpha(k):
    return 0.3   # learning rate

def epsilon(k):
    return 0.9   # greedy policy

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        if np.random.uniform() < epsilon:
            state_action = self.q[state, actions]
            return actions[np.random.choice(np.where(state_action == np.max(state_action))[0])]
        return np.random.choice(actions)

    def update(self, s, a, r, s_, actions_, alpha):
        q_predict = self.q[s, a]
        if actions_:
            q_target = r + self.gamma * self.q[s_, actions_].max()
        else:
            q_target = r
        self.q[s, a] += alpha * (q_target - q_predict)
