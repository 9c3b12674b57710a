import numpy as np

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    return min(1, 80 / k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.rng = rng

    def policy(self, state, actions, epsilon):
        # pi(a|s), Sutton & Barto section 5.4
        epsilon = min(epsilon, 1.0)
        probs = np.ones(len(actions)) * epsilon / len(actions)
        probs[np.argmax(self.q[state][actions])] += 1.0 - epsilon
        return probs

    def act(self, state, actions, epsilon):
        return self.rng.choice(actions, p=self.policy(state, actions, epsilon))

    def update(self, state, action, reward, next_state, next_actions, alpha):
        td_target = reward
        if next_actions:
            td_target += self.gamma * np.amax(self.q[next_state][next_actions])
        self.q[state][action] += alpha * (td_target - self.q[state][action])
