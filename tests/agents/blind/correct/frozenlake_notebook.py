#!/usr/bin/env python
# coding: utf-8

# In[1]:

import numpy as np
import random

GAMMA = 0.99

def alpha(k):
    return 0.7

def epsilon(k):
    return 0.01 + 0.99 * np.exp(-0.005 * k)

# In[7]:

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.qtable = np.zeros((n_states, n_actions))
        self.q = self.qtable
        self.discount_rate = gamma

    def act(self, state, actions, epsilon):
        exp_exp_tradeoff = random.uniform(0, 1)
        if exp_exp_tradeoff > epsilon and np.any(self.qtable[state, :] != 0):
            action = actions[np.argmax(self.qtable[state, actions])]
        else:
            action = random.choice(actions)
        return action

    def update(self, state, action, reward, next_state, next_actions, alpha):
        done = len(next_actions) == 0
        next_max = np.max(self.qtable[next_state, :]) * (1 - done)
        self.qtable[state, action] = self.qtable[state, action] * (1 - alpha) + \
            alpha * (reward + self.discount_rate * next_max)
