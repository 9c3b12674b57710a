"""Sets of actions, stored as the bits of a number so that compiled code allocates no memory."""

import numpy as np

from reference.jit import inlined
from reference.mdp import Ints, Table, World

WHOLE_ROW = -1  # the set with every bit on


def legal_sets(world: World) -> Ints:
    """Return the set of legal actions of each state."""
    return np.asarray((world.legal << np.arange(world.shape[1])).sum(axis=1))


@inlined
def has(actions: int, action: int) -> bool:
    """Return whether a set of actions contains `action`."""
    return bool(actions >> action & 1)


@inlined
def best_value(table: Table, state: int, actions: int) -> float:
    """Return the highest value that a state has among a set of actions."""
    best = -np.inf
    for action in range(table.shape[1]):
        value = table[state, action] if has(actions, action) else -np.inf
        best = value if value > best else best
    return best


@inlined
def with_value(table: Table, state: int, actions: int, value: float) -> int:
    """Return the subset of `actions` that have exactly this value in the state."""
    found = 0
    for action in range(table.shape[1]):
        if table[state, action] == value:
            found |= 1 << action
    return found & actions


@inlined
def size(actions: int, n_actions: int) -> int:
    """Return the number of actions in a set."""
    count = 0
    for action in range(n_actions):
        count += actions >> action & 1
    return count


@inlined
def nth(actions: int, index: int) -> int:
    """Return the action at an index of the set, counted from 0."""
    for _ in range(index):
        actions &= actions - 1  # without its lowest
    action = 0
    while not has(actions, action):
        action += 1
    return action


@inlined
def mean_value(table: Table, state: int, actions: int) -> float:
    """Return the mean of a state's values over a set of actions."""
    total = 0.0
    for action in range(table.shape[1]):
        if has(actions, action):
            total += table[state, action]
    return total / size(actions, table.shape[1])
