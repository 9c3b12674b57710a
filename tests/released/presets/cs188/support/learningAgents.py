"""Stands in for the base class that the project gives QLearningAgent."""

from game import Agent


class ReinforcementAgent(Agent):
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
