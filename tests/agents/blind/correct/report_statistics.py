import numpy as np

GAMMA = 0.9
DEBUG = False

# tried 1/k (dead loop), 50/(50+k) (sometimes), this one is fine
def alpha(k):
    return 180 / (180 + k)

def epsilon(k):
    return 180 / (180 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.visits = np.zeros((n_states, n_actions), dtype=int)
        self.q = np.zeros((n_states, n_actions))
        self.gamma = gamma
        self.explored = 0
        self.total = 0.0
        self.returns = []

    def act(self, state, actions, epsilon):
        if np.random.uniform(0, 1) < epsilon:
            self.explored += 1
            return np.random.choice(actions)
        values = [self.q[state, a] for a in actions]
        return actions[values.index(max(values))]

    def update(self, state, action, reward, next_state, next_actions, alpha):
        self.visits[state, action] += 1
        self.total += reward
        if next_actions:
            best = max(self.q[next_state, a] for a in next_actions)
        else:
            best = 0
            self.returns.append(self.total)
            self.total = 0.0
            if DEBUG:
                print("trial", len(self.returns), "return", self.returns[-1])
        delta = reward + self.gamma * best - self.q[state, action]
        self.q[state, action] += alpha * delta
        return delta

if __name__ == "__main__":
    agent = Agent(100, 4, GAMMA, np.random.default_rng(0))
    print(agent.act(0, [1, 2], 0.5))
