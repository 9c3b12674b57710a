import random

GAMMA = 0.9
C_ALPHA = 150
C_EPSILON = 200

def alpha(k):
    return C_ALPHA / (C_ALPHA + k)

def epsilon(k):
    return C_EPSILON / (C_EPSILON + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        if random.random() < epsilon:
            return random.choice(actions)
        return max(actions, key=lambda a: self.q[state][a])

    def update(self, state, action, reward, next_state, next_actions, alpha):
        best = max((self.q[next_state][a] for a in next_actions), default=0)
        old = self.q[state][action]
        self.q[state][action] = old + alpha * (reward + GAMMA * best - old)
