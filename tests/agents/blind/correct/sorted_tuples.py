from random import random, randrange

GAMMA = 0.8

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0 for a in range(n_actions)] for s in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        ranking = sorted((self.q[state][a], a) for a in actions)
        _, winner = ranking.pop()
        if ranking and random() < epsilon:
            return ranking[randrange(len(ranking))][1]
        return winner

    def update(self, state, action, reward, next_state, next_actions, alpha):
        best = max(self.q[next_state]) if next_actions else 0
        self.q[state][action] *= 1 - alpha
        self.q[state][action] += alpha * (reward + self.gamma * best)
