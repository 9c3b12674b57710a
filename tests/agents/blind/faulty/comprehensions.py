import random

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0 for _ in range(n_actions)] for _ in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        top = max([self.q[state][a] for a in actions])
        greedy = [a for a in actions if self.q[state][a] == top]
        return random.choice(actions if random.random() < epsilon else greedy)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        top = max([self.q[next_state][a] for a in next_actions])
        self.q[state][action] += alpha * (reward + self.gamma * top - self.q[state][action])
