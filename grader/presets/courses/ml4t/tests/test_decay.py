"""The rate has no set name, and may decay before or after the choice, so these count actions."""

import numpy as np
import pytest

PAID = 1


def exploration_ends(actions_taken):
    actions = actions_taken(0.5, 1500, PAID, 50)[60:]
    count = len(actions) - np.bincount(actions).max()
    assert count == 0, f"with radr = 0.5, it takes {count} random actions after step 60"


def rate_of_decay(actions_taken):
    radr, steps = 0.999, 3000
    actions = actions_taken(radr, steps, PAID, steps)
    # By step 100 the paid action is the best, so any other is a random one.
    is_random, chances = np.array(actions[100:]) != PAID, radr ** np.arange(100, steps)
    assert is_random.sum() > 200, "it hardly explores"
    # Comparing late steps with all steps leaves out how a random action is drawn. The share has a
    # standard deviation of under 0.02, so the margin is 6 of those.
    late_share = is_random[900:].sum() / is_random.sum()
    expected_share = chances[900:].sum() / chances.sum()
    assert abs(late_share - expected_share) < 0.12, (
        f"{late_share:.0%} of its random actions come after step 1000, and not {expected_share:.0%}"
    )


@pytest.mark.follows("never-explores", "inverted-epsilon", "fixed-epsilon", "not-greedy")
@pytest.mark.follows("wrong-exploration-rate", "wrong-entry", "state-not-advanced", "any")
@pytest.mark.points_at(r"def query\(|^\s*self\.\w+ *(\*=|=.*\*).*radr")
@pytest.mark.parametrize("check", [exploration_ends, rate_of_decay])
def test_decay(student, load, check):
    """Each call of query multiplies rar by radr, once, and a new episode does not restore it."""
    check(lambda *settings: load("learner_runs").actions_taken(student.QLearner, *settings))
