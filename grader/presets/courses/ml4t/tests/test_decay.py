"""The rate has no set name, and may decay before or after the choice, so these count actions."""

import numpy as np

PAID = 1


def test_exploration_ends(student, load):
    """With radr = 0.5, random actions soon stop, and a new episode does not bring them back."""
    actions = load("learner_runs").actions_taken(student.QLearner, 0.5, 1500, PAID, 50)
    random_actions = int(len(actions[60:]) - np.bincount(actions[60:]).max())
    assert random_actions == 0


def test_rate_of_decay(student, load):
    """Each call of query multiplies the chance of a random action by radr, once."""
    radr, steps = 0.999, 3000
    actions = load("learner_runs").actions_taken(student.QLearner, radr, steps, PAID, steps)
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
