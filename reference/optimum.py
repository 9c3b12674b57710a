"""The exact answer, by value iteration."""

import numpy as np

from reference.mdp import Table, World
from reference.policy import Route, greedy_route

MOST_SWEEPS = 20_000  # at gamma 1, a loop that pays never converges; its policy does
# Undiscounted, waiting for ever can tie with the best move. This little impatience breaks the tie.
MOST_GAMMA_WHERE_RANDOM = 1 - 1e-7
OPTIMAL_SHARE = 0.99


def optimal_table(world: World, gamma: float) -> Table:
    """Return the optimal Q-table, with -inf for illegal moves."""
    if world.is_random:
        gamma = min(gamma, MOST_GAMMA_WHERE_RANDOM)
    rewards = np.where(world.legal, world.move_rewards, -np.inf)
    values = np.zeros(world.shape[0])
    for _ in range(MOST_SWEEPS):
        table = rewards + gamma * world.expected(values[world.next_states])
        previous, values = values, np.where(world.terminals, 0.0, table.max(axis=1))
        if np.abs(values - previous).max() <= 1e-14 * np.abs(values).max():
            break
    return table


def optimal_route(world: World, gamma: float) -> Route:
    """Return where the optimal policy leads, which is a loop if circling pays more than the goal.

    >>> from reference import worlds
    >>> optimal_route(worlds.graph(), gamma=1.0).path
    [0, 1, 2, 4, 5]
    """
    return greedy_route(world, optimal_table(world, gamma), gamma)


def near_optimal(optimal_total_reward: float) -> float:
    """Return the least total reward that counts as optimal."""
    return optimal_total_reward - (1 - OPTIMAL_SHARE) * abs(optimal_total_reward) - 1e-9
