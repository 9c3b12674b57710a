"""CS188's QLearningAgent: states are (x, y) pairs, and actions are words."""

import student

COLUMNS, ROWS = 5, 4
STATES = [(x, y) for x in range(COLUMNS) for y in reversed(range(ROWS))]
ACTIONS = ["north", "east", "south", "west"]
TERMINAL = "TERMINAL_STATE"  # where every episode of the project's grids ends


def legal_actions(state):
    return () if state == TERMINAL else tuple(ACTIONS)


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng, alpha, epsilon):
        self.learner = student.QLearningAgent(
            actionFn=legal_actions, alpha=alpha, epsilon=epsilon, gamma=gamma
        )

    def q(self, state, action):
        value = self.learner.getQValue(STATES[state], ACTIONS[action])
        assert value is not None, "getQValue returns None"
        return value

    def act(self, state, actions, epsilon):
        move = self.learner.getAction(STATES[state])
        assert move in ACTIONS, f"getAction({STATES[state]}) returned {move!r}, which is no action"
        return ACTIONS.index(move)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        after = STATES[next_state] if next_actions else TERMINAL
        self.learner.update(STATES[state], ACTIONS[action], after, reward)
