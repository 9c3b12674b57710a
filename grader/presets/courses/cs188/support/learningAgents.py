"""Stands in for the base classes that the project gives its agents."""

from game import Agent


class ValueEstimationAgent(Agent):
    def __init__(self, alpha=1.0, epsilon=0.05, gamma=0.8, numTraining=10):
        self.alpha, self.epsilon, self.discount = alpha, epsilon, gamma
        self.numTraining = numTraining


class ReinforcementAgent(ValueEstimationAgent):
    def __init__(self, actionFn=None, numTraining=100, epsilon=0.5, alpha=0.5, gamma=1):
        self.actionFn, self.numTraining, self.episodesSoFar = actionFn, numTraining, 0
        self.epsilon, self.alpha, self.discount = epsilon, alpha, gamma

    def getLegalActions(self, state):
        return self.actionFn(state)

    def doAction(self, state, action):
        self.lastState, self.lastAction = state, action

    def isInTraining(self):
        return True

    def isInTesting(self):
        return False
