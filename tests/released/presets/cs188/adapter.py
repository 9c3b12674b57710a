"""CS188's QLearningAgent: states are (x, y) pairs, and actions are words."""

import student

COLUMNS, ROWS = 5, 4
STATES = [(x, y) for x in range(COLUMNS) for y in reversed(range(ROWS))]
ACTIONS = ["north", "east", "south", "west"]


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng, alpha, epsilon):
        self.terminals = set()
        self.learner = student.QLearningAgent(
            actionFn=self.legal_actions, alpha=alpha, epsilon=epsilon, gamma=gamma
        )

    def legal_actions(self, state):
        return () if state in self.terminals else tuple(ACTIONS)

    def q(self, state, action):
        value = self.learner.getQValue(STATES[state], ACTIONS[action])
        assert value is not None, "getQValue returns None"
        return value

    def act(self, state, actions, epsilon):
        move = self.learner.getAction(STATES[state])
        assert move in ACTIONS, f"getAction({STATES[state]}) returned {move!r}, which is no action"
        return ACTIONS.index(move)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        if not next_actions:
            self.terminals.add(STATES[next_state])
        self.learner.update(STATES[state], ACTIONS[action], STATES[next_state], reward)
