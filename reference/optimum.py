"""The exact answer, by value iteration."""

import numpy as np

from reference.policy import Route, greedy_route
from reference.worlds import Table, World

MOST_SWEEPS = 20_000  # at gamma 1, a loop that pays never converges; its policy does
OPTIMAL_SHARE = 0.99


def optimal_table(world: World, gamma: float) -> Table:
    """Q*, with -inf for illegal moves."""
    rewards = np.where(world.legal, world.rewards, -np.inf)
    values = np.zeros(world.shape[0])
    for _ in range(MOST_SWEEPS):
        table = rewards + gamma * values[world.next_state]
        previous, values = values, np.where(world.terminals, 0.0, table.max(axis=1))
        if np.abs(values - previous).max() <= 1e-14 * np.abs(values).max():
            break
    return table


def optimal_route(world: World, gamma: float) -> Route:
    """Where the exact policy leads. That is a dead loop if circling pays more than the goal."""
    return greedy_route(world, optimal_table(world, gamma), gamma)


def near_optimal(optimal_total_reward: float) -> float:
    """The least total reward that counts as optimal."""
    return optimal_total_reward - (1 - OPTIMAL_SHARE) * abs(optimal_total_reward) - 1e-9
