"""Correct learners keep their model in many ways, so these test what planning achieves."""

import numpy as np

ROOMS, GAMMA = 4, 0.8


def plan_until(is_done, corridor):
    """Return the rooms' Q-values once they satisfy `is_done`, or after 4,000 steps elsewhere."""
    for steps in [20] * 25 + [100] * 35:
        corridor.wait(steps)
        if is_done(q := np.array(corridor.q_values())):
            break
    return q


def test_planning_finds_the_route(student, load):
    """After one walk along a corridor, planning alone finds the way to the reward at its end."""
    corridor = load("learner_runs").Corridor(student.QLearner, ROOMS, GAMMA)
    ways_on = corridor.ways_on

    def is_found(q):
        return q.argmax(axis=1).tolist() == ways_on and q.max(axis=1).min() > 10

    q = plan_until(is_found, corridor)
    assert is_found(q), f"the ways on are {ways_on}, and the rooms' Q-values {q.round(1).tolist()}"


def test_planning_discounts(student, load):
    """Planning uses the Q-learning update, so each room is worth gamma times the next."""
    corridor = load("learner_runs").Corridor(student.QLearner, ROOMS, GAMMA)
    ways_on = corridor.ways_on

    def is_discounted(q):
        values = q[range(ROOMS), ways_on]
        # A running average of the rewards may have reached only a part of the 1000.
        return 50 < values[-1] < 1100 and np.allclose(values[:-1], GAMMA * values[1:], rtol=0.04)

    q = plan_until(is_discounted, corridor)
    assert is_discounted(q), f"with gamma {GAMMA} the rooms are worth {q.max(1).round(1).tolist()}"
