GAMMA = 0.9
DECAY_CONSTANT = 200.0


def alpha(k):
    return DECAY_CONSTANT / (DECAY_CONSTANT + k)


def epsilon(k):
    return DECAY_CONSTANT / (DECAY_CONSTANT + k)


class QTable(object):
    def __init__(self, numRows, numCols):
        self.__values = [[0.0] * numCols for _ in range(numRows)]

    def getValue(self, row, col):
        return self.__values[row][col]

    def setValue(self, row, col, value):
        self.__values[row][col] = value

    def toArray(self):
        return [list(row) for row in self.__values]


class Agent(object):
    def __init__(self, n_states, n_actions, gamma, rng):
        self.__table = QTable(n_states, n_actions)
        self.__gamma = gamma
        self.__random = rng

    @property
    def q(self):
        return self.__table.toArray()

    def getBestAction(self, state, actions):
        bestAction = None
        bestValue = float("-inf")
        for candidate in actions:
            if (self.__table.getValue(state, candidate) >= bestValue):
                bestValue = self.__table.getValue(state, candidate)
                bestAction = candidate
        return bestAction

    def act(self, state, actions, epsilon):
        if (self.__random.random() < min(epsilon, 1.0)):
            return actions[self.__random.integers(0, len(actions))]
        return self.getBestAction(state, actions)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        learningRate = min(alpha, 1.0)
        nextValue = 0.0
        if (len(next_actions) != 0):
            nextValue = self.__table.getValue(next_state, self.getBestAction(next_state, next_actions))
        oldValue = self.__table.getValue(state, action)
        target = reward + self.__gamma * nextValue
        self.__table.setValue(state, action, (1.0 - learningRate) * oldValue + learningRate * target)
