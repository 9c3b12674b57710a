from collections import deque, namedtuple
import math
import random
import numpy as np

GAMMA = 0.95
EPS_START = 1.0
EPS_END = 0.05
EPS_DECAY = 300

Transition = namedtuple("Transition", "obs action reward next_obs done")


def alpha(k):
    return 0.5


def epsilon(k):
    return EPS_END + (EPS_START - EPS_END) * math.exp(-1. * k / EPS_DECAY)


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions), dtype=np.float32)
        self.gamma = gamma
        self.losses = deque(maxlen=1000)
        self.steps_done = 0

    def forward(self, obs, legal):
        mask = np.full(self.q.shape[1], -np.inf, dtype=np.float32)
        mask[legal] = 0
        return self.q[obs] + mask

    def act(self, state, actions, epsilon):
        self.steps_done += 1
        if random.random() > epsilon:
            return self.forward(state, actions).argmax().item()
        return random.choice(actions)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        t = Transition(state, action, reward, next_state, not next_actions)
        next_q = 0.0 if t.done else self.forward(t.next_obs, next_actions).max()
        td_error = t.reward + self.gamma * next_q - self.q[t.obs, t.action]
        self.q[t.obs, t.action] += alpha * td_error
        self.losses.append(abs(float(td_error)))
