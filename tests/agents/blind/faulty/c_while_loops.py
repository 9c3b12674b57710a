import random

GAMMA = 0.9

def alpha(k):
    return 100.0 / (100.0 + k)

def epsilon(k):
    return 100.0 / (100.0 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0] * n_actions for i in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        n = len(actions)
        if random.random() < epsilon:
            return actions[int(random.random() * n)]
        best = actions[0]
        i = 1
        while i < n:
            if self.q[state][actions[i]] > self.q[state][best]:
                best = actions[i]
            i += 1
        return best

    def update(self, state, action, reward, next_state, next_actions, alpha):
        mx = 0.0
        i = 0
        while i < len(next_actions):
            if self.q[next_state][next_actions[i]] > mx:
                mx = self.q[next_state][next_actions[i]]
            i += 1
        self.q[state][action] += alpha * (reward + self.gamma * mx - self.q[state][action])
