import random

GAMMA = 0.9

def alpha(k):
    return 100/(100+k)

def epsilon(k):
    return 100/(100+k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = []
        for i in range(n_states):
            row = []
            for j in range(n_actions):
                row.append(0)
            self.q.append(row)
        self.gamma = gamma

    def act(self, state, actions, epsilon):
        number = random.randint(1, 1000000)
        if number <= epsilon * 1000000:
            return actions[random.randint(0, len(actions)-1)]
        else:
            best = actions[0]
            for a in actions:
                if self.q[state][a] > self.q[state][best]:
                    best = a
            return best

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if len(next_actions) == 0:
            biggest = 0
        else:
            values = []
            for a in next_actions:
                values.append(self.q[next_state][a])
            biggest = max(values)
        old = self.q[state][action]
        #print(old, biggest)
        self.q[state][action] = old + alpha*(reward + self.gamma*biggest - old)
