import numpy as np

GAMMA = 0.9;

def alpha(k):
    return 100/(100+k);

def epsilon(k):
    return 100/(100+k);

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.full((n_states, n_actions), 0);   # Q = zeros(100,4)
        self.gamma = gamma;

    def act(self, state, actions, epsilon):
        if np.random.rand() < epsilon:
            idx = np.random.randint(len(actions));
        else:
            idx = np.argmax(self.q[state, actions]);
        return actions[idx];

    def update(self, state, action, reward, next_state, next_actions, alpha):
        M = 0;
        if len(next_actions) > 0:
            M = np.max(self.q[next_state, next_actions]);
        self.q[state, action] = self.q[state, action] + alpha*(reward + self.gamma*M - self.q[state, action]);
