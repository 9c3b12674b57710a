"""CS50's NimAI: a state is a list of piles, and an action a pile with a count."""

from itertools import product

import student

PILES = [1, 1, 2, 2]
STATES = [list(piles) for piles in product(*(range(size + 1) for size in PILES))] + [[0, 0, 0, 0]]
ACTIONS = [(pile, count) for pile, size in enumerate(PILES) for count in range(1, size + 1)]


class Agent:
    def __init__(self, n_states, n_actions, gamma, rng, alpha, epsilon):
        # The course turns exploring off with a flag, which must win over the agent's own epsilon.
        self.explores = epsilon > 0
        self.ai = student.NimAI(alpha=alpha, epsilon=epsilon if self.explores else 0.5)

    def q(self, state, action):
        pile, count = ACTIONS[action]
        if STATES[state][pile] < count:
            return float("-inf")  # a 0 here would excuse a search that starts from 0
        value = self.ai.get_q_value(STATES[state].copy(), ACTIONS[action])
        assert value is not None, "get_q_value returns None"
        return value

    def act(self, state, actions, epsilon):
        move = self.ai.choose_action(STATES[state].copy(), self.explores)
        is_legal = move in ACTIONS and ACTIONS.index(move) in actions
        assert is_legal, (
            f"choose_action({STATES[state]}, epsilon={self.explores}) returned {move!r}, which is "
            f"not legal. The moves were worth {[round(self.q(state, a), 4) for a in actions]}"
        )
        return ACTIONS.index(move)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        self.ai.update(STATES[state].copy(), ACTIONS[action], STATES[next_state].copy(), reward)
