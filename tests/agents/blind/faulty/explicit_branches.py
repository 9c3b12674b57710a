import random

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return 100 / (100 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0] * n_actions for i in range(n_states)]
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        if random.random() < epsilon:
            return random.choice(actions)
        elif random.random() >= epsilon:
            scores = [self.q[state][a] for a in actions]
            return actions[scores.index(max(scores))]
        else:
            # just in case
            return random.choice(actions)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if next_actions == []:
            target = reward
        else:
            target = reward + self.gamma * max([self.q[next_state][a] for a in next_actions])
        self.q[state][action] = self.q[state][action] + alpha * (target - self.q[state][action])
