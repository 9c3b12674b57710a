import random

GAMMA = 0.9

def alpha(k):
    return 200.0 / (200.0 + k)

def epsilon(k):
    return 200.0 / (200.0 + k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = [[0.0 for j in range(n_actions)] for i in range(n_states)]
        self.discountFactor = gamma

    def getMaxValue(self, stateIndex):
        return max(self.q[stateIndex])

    def act(self, state, actions, epsilon):
        if (random.random() < epsilon):
            return actions[random.randrange(len(actions))]
        bestAction = actions[0]
        for currentAction in actions:
            if (self.q[state][currentAction] >= self.q[state][bestAction]):
                bestAction = currentAction
        return bestAction

    def update(self, state, action, reward, next_state, next_actions, alpha):
        isTerminal = len(next_actions) == 0
        maxNext = 0.0 if isTerminal else self.getMaxValue(state)
        oldValue = self.q[state][action]
        self.q[state][action] = oldValue + alpha * (reward + self.discountFactor * maxNext - oldValue)
