import numpy as np

GAMMA = 0.9

def alpha(k):
    return 100 / (99 + k)

def epsilon(k):
    return k ** -0.15

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.size = (n_states, n_actions)
        self.rows = {}
        self.gamma = gamma
        self.rng = rng

    @property
    def q(self):
        return [self.rows.get(s, np.zeros(self.size[1])) for s in range(self.size[0])]

    def _row(self, state, legal):
        if state not in self.rows:
            self.rows[state] = np.full(self.size[1], -np.inf)
            self.rows[state][legal] = 0.0
        return self.rows[state]

    def act(self, state, actions, epsilon):
        row = self._row(state, actions)
        if self.rng.random() < epsilon:
            return actions[self.rng.integers(len(actions))]
        return row.argmax()

    def update(self, state, action, reward, next_state, next_actions, alpha):
        future = self._row(next_state, next_actions).max() if next_actions else 0.0
        row = self.rows.setdefault(state, np.zeros(self.size[1]))
        row[action] += alpha * (reward + self.gamma * future - row[action])
