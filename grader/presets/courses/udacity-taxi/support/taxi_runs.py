"""Trains an Agent inside the sandbox, and counts the actions that it takes."""

from inspect import signature

import numpy as np

LONGEST_EPISODE = 200


class Training:
    def __init__(self, agent_class, next_states, rewards, ends):
        self.shape = next_states.shape
        self.moves = [
            dict(enumerate(zip(*rows, strict=True)))
            for rows in zip(next_states.tolist(), rewards.tolist(), ends.tolist(), strict=True)
        ]
        # The course passes no argument, but some students take the default away from nA.
        has_size = "nA" in signature(agent_class).parameters
        self.agent = agent_class(nA=self.shape[1]) if has_size else agent_class()

    def play(self, starts):
        """Play an episode from each start. Return how often each action was taken in each state."""
        counts = [[0] * self.shape[1] for _ in self.moves]
        for state in starts:
            for step in range(1, LONGEST_EPISODE + 1):
                action = self.agent.select_action(state)
                assert action in range(self.shape[1]), f"select_action returns {action!r}"
                counts[state][int(action)] += 1
                next_state, reward, done = self.moves[state][int(action)]
                self.agent.step(state, action, reward, next_state, done or step == LONGEST_EPISODE)
                if done:
                    break
                state = next_state
        return np.array(counts)
