"""Correct learners keep their model in many ways, so these test what planning achieves."""

import numpy as np
import pytest

ROOMS, GAMMA = 4, 0.8


def finds_the_route(q, ways_on):
    return q.argmax(axis=1).tolist() == ways_on and q.max(axis=1).min() > 10


def discounts(q, ways_on):
    values = q[range(ROOMS), ways_on]
    # A running average of the rewards may have reached only a part of the 1000.
    return 50 < values[-1] < 1100 and np.allclose(values[:-1], GAMMA * values[1:], rtol=0.04)


@pytest.mark.follows("wrong-update", "wrong-algorithm", "no-discount", "missing-old-value")
@pytest.mark.follows("max-of-current-state", "wrong-entry", "state-not-advanced", "any")
@pytest.mark.parametrize("is_done", [finds_the_route, discounts])
def test_planning(student, load, is_done):
    """After one walk along a corridor, planning alone finds the way to the reward at its end.

    It uses the Q-learning update, so with gamma 0.8 each room is worth 0.8 times the next.
    """
    corridor = load("learner_runs").Corridor(student.QLearner, ROOMS, GAMMA)
    ways_on = corridor.ways_on
    for steps in [20] * 25 + [100] * 35:
        corridor.wait(steps)
        if is_done(q := np.array(corridor.q_values()), ways_on):
            return
    raise AssertionError(f"the ways on are {ways_on}, and the Q-values {q.round(1).tolist()}")
