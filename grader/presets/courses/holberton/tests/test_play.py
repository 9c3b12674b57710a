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


def reaches_the_goal(play):
    for _ in range(10):
        assert play(TO_THE_GOAL)[:2] == (1, [[DOWN, DOWN, RIGHT, RIGHT]])


def ends_elsewhere(play):
    assert play({0: RIGHT, 1: DOWN})[:2] in [(reward, [[RIGHT, DOWN]]) for reward in (0, -1)]
    assert play({0: UP}, max_steps=6)[:2] == (0, [[UP] * 6])


@pytest.mark.parametrize("check", [reaches_the_goal, ends_elsewhere])
def test_plays(play, check):
    """play takes the best actions until the goal, a hole or max_steps, and returns the reward."""
    check(play)


def test_displays(play):
    """The board is displayed, or returned as text, at every step."""
    _, _, boards = play(TO_THE_GOAL)
    assert boards >= 4
