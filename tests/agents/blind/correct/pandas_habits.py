import random
import numpy as np
# import pandas as pd   (not allowed, so dicts instead)

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 250 / (250 + k)

def idxmax(series):
    top = max(series.values())
    return random.choice([label for label, v in series.items() if v == top])

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.df = {s: dict.fromkeys(range(n_actions), 0.0) for s in range(n_states)}
        self.gamma = gamma
        self.records = []

    @property
    def q(self):
        return np.array([list(row.values()) for row in self.df.values()])

    def loc(self, index, columns):
        return {c: self.df[index][c] for c in columns}

    def act(self, state, actions, epsilon):
        if random.uniform(0, 1) < epsilon:
            return random.sample(actions, 1)[0]
        return idxmax(self.loc(state, actions))

    def update(self, state, action, reward, next_state, next_actions, alpha):
        q_predict = self.df[state][action]
        q_target = reward + self.gamma * max(self.loc(next_state, next_actions).values(), default=0)
        self.df[state][action] += alpha * (q_target - q_predict)
        if not next_actions:
            self.records.append({"state": next_state, "reward": reward})
