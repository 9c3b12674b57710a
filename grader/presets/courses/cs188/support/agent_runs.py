"""Runs the student's agents inside the sandbox, on problems that the tests send as arrays.

This module works with the stand-ins beside it, and with the course's own files in their place.
"""

import featureExtractors
import util

TERMINAL = "TERMINAL_STATE"
ONE_FEATURE = (-1, -1)  # a state that no move leads to


class ArrayMdp:
    """An MDP with the project's methods. `chances` goes by state, action and next state."""

    def __init__(self, states, actions, chances, rewards):
        self.was_read = False
        self._rewards = dict(zip(states, rewards.tolist(), strict=True))
        self._outcomes = {state: {} for state in states}
        for s, a, n in zip(*chances.nonzero(), strict=True):
            outcome = states[n], float(chances[s, a, n])
            self._outcomes[states[s]].setdefault(actions[a], []).append(outcome)

    def getStates(self):
        self.was_read = True
        return list(self._outcomes)

    def getStartState(self):
        return self.getStates()[1]

    def getPossibleActions(self, state):
        return tuple(self._outcomes[state])

    def getTransitionStatesAndProbs(self, state, action):
        if action not in self._outcomes[state]:
            raise ValueError(f"{action!r} is not a possible action in the state {state}")
        return list(self._outcomes[state][action])

    def getReward(self, state, action, nextState):
        return self._rewards[state]

    def isTerminal(self, state):
        return state == TERMINAL


def values(agent, states):
    return {state: agent.getValue(state) for state in states}


def policy(agent, states):
    """Read a planner's actions. Older editions have only `getPolicy`."""
    action = getattr(agent, "computeActionFromValues", None) or agent.getPolicy
    return {state: action(state) for state in states}


def planned_q_values(agent, pairs):
    """Read a planner's Q-values. Older editions have only `getQValue`."""
    return q_values(getattr(agent, "computeQValueFromValues", None) or agent.getQValue, pairs)


def q_values(q_value, pairs):
    return {pair: q_value(*pair) for pair in pairs}


def approximate_agent(module, features, alpha, gamma):
    """Make an ApproximateQAgent whose `features` are given for each legal (state, action)."""

    class GivenFeatures:
        def getFeatures(self, state, action):
            return util.Counter(features.get((state, action), {}))

    # For `weights`: a pair that has one feature, of size 1.
    names = {name for row in features.values() for name in row}
    features = features | {(ONE_FEATURE, name): {name: 1.0} for name in names}

    def legal_actions(state):
        return tuple(action for origin, action in features if origin == state)

    # The agent looks its extractor up by name, in one of these modules.
    module.GivenFeatures = featureExtractors.GivenFeatures = GivenFeatures
    return module.ApproximateQAgent(
        extractor="GivenFeatures", actionFn=legal_actions, epsilon=0.0, alpha=alpha, gamma=gamma
    )


def weights(agent, names):
    """Read the weights. Older editions have no `getWeights`, so there each comes as a Q-value."""
    if hasattr(agent, "getWeights"):
        return {name: agent.getWeights()[name] for name in names}
    return {name: agent.getQValue(ONE_FEATURE, name) for name in names}
