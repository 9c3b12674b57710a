import numpy as np

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def act(self, state, actions, epsilon):
        # Step 1: explore?
        if self.rng.random() < epsilon:
            return self.rng.choice(actions)
        # Step 2: exploit
        return actions[np.argmax(self.q[state, actions])]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        # Step 3: best next value
        best = 0
        if next_actions:
            best = max(self.q[next_state, next_actions])
        # Step 4: move towards the target
        self.q[state, action] += alpha * (reward + self.gamma * best)
