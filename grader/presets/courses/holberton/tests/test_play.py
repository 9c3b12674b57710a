"""The Gym edition returns the total reward. The Gymnasium edition adds a list of the boards."""

import numpy as np
import pytest

LEFT, DOWN, RIGHT, UP = range(4)
ROWS = ["SFF", "FHH", "FFG"]
TO_THE_GOAL = {0: DOWN, 3: DOWN, 6: RIGHT, 7: RIGHT}


@pytest.fixture
def play(load, runs):
    """Give a function that plays a policy, and returns the reward, actions and number of boards."""

    def run(policy, max_steps=100):
        table = np.full((9, 4), 0.1)
        table[list(policy), list(policy.values())] = 0.5
        result, episodes, boards = runs.run(load("4-play").play, ROWS, table, max_steps)
        if isinstance(result, tuple | list):
            result, boards = result[0], max(boards, len(result[1]))
        return result, episodes, boards

    return run


def test_exploits(play):
    """play takes the best action of the table at every step, and returns the total reward."""
    for _ in range(10):
        assert play(TO_THE_GOAL)[:2] == (1, [[DOWN, DOWN, RIGHT, RIGHT]])


def test_ends(play):
    """The episode ends in a hole, or after max_steps steps, and its reward is still returned."""
    reward, episodes, _ = play({0: RIGHT, 1: DOWN})
    assert episodes == [[RIGHT, DOWN]]
    assert reward in (0, -1)
    assert play({0: UP}, max_steps=6)[:2] == (0, [[UP] * 6])


def test_displays(play):
    """The board is displayed, or returned as text, at every step."""
    _, _, boards = play(TO_THE_GOAL)
    assert boards >= 4
