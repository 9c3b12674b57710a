"""Computes the reward that a policy must earn, in worlds where reaching a goal proves little."""

import math

import numpy as np

from reference.mdp import World
from reference.optimum import near_optimal
from reference.policy import ENDLESS_STEPS, expected_return, greedy_policy, random_walk

RANDOM_TABLES = 200  # more than the evaluations that all of an agent's runs in one set get
CLEAR_SHARE = 0.25  # of the way from the best unlearned policy to the optimum
# A margin for correct agents that are no variant of the reference, such as one with a bolder start.
SHARE_OF_SHORTFALL, SHARE_OF_OPTIMUM = 0.25, 0.05


def unlearned_return(world: World, gamma: float) -> float:
    """Return the most that a policy earns without any learning.

    A random walk alone would be too easy to beat, since going in circles often does better.
    """
    n_states, n_actions = world.shape
    rng = np.random.default_rng(0)
    tables = [
        *(np.tile(row, (n_states, 1)) for row in np.eye(n_actions)),  # always the same action
        *(rng.random(world.shape) for _ in range(RANDOM_TABLES)),
    ]
    policies = [random_walk(world), *(greedy_policy(world, table) for table in tables)]
    returns = (expected_return(world, policy, gamma) for policy in policies)
    endless = -ENDLESS_STEPS * float(np.abs(world.rewards).max())
    return max((total for total in returns if total is not None), default=endless)


def lowest_threshold(world: World, gamma: float, optimum: float) -> float:
    """Return the least reward that is clearly above every policy that needs no learning.

    It is infinite where such a policy is itself as good as the optimum.
    """
    unlearned = unlearned_return(world, gamma)
    if unlearned >= near_optimal(optimum):
        return math.inf
    return unlearned + CLEAR_SHARE * (optimum - unlearned)


def threshold_below(reached: float, optimum: float) -> float:
    """Return a threshold that is a safe margin below the reward that was `reached`."""
    return reached - SHARE_OF_SHORTFALL * (optimum - reached) - SHARE_OF_OPTIMUM * abs(optimum)
