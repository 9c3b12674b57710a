import random

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 300 / (300 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0] * n_actions for _ in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        if random.random() < epsilon:
            return random.choice(actions)
        ranked = sorted(actions, key=lambda a: self.q[state][a])
        return ranked[0]  # top of the ranking

    def update(self, state, action, reward, next_state, next_actions, alpha):
        future = max(self.q[next_state]) if next_actions else 0.0
        self.q[state][action] += alpha * (reward + self.gamma * future - self.q[state][action])
