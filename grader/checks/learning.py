"""Signs that a table was not learned from the agent's moves."""

import numpy as np

from grader.checks.history import LARGEST_START
from reference.mdp import Table, World
from reference.optimum import optimal_table
from reference.policy import Bar, greedy_actions, greedy_route, meets

BEYOND_LUCK = 1e-8  # the chance that a random table takes one given path
MANY_ENTRIES = 10  # fewer could be a slip of an index, or a coincidence


def starts_solved(world: World, first: Table, bar: Bar, learns: bool = True) -> bool:
    """Whether a table succeeds before anything is learned, and not by chance.

    `bar` is the lowest that earns points. In a random world it is set above what chance gives.
    An agent that is not known to `learn` rightly gets no benefit of the doubt.
    """
    route = greedy_route(world, first, bar.gamma)
    if not meets(route, bar):
        return False
    if route.path is None:
        return True
    states = route.path[:-1]
    chosen = first[states, greedy_actions(world, first)[states]]
    if not (world.legal[states] & (first[states] < chosen[:, None])).any():
        return False  # only ties lead there
    chance = np.prod(1 / world.legal[states].sum(axis=1))
    return bool(not learns or chance < BEYOND_LUCK or np.abs(chosen).max() > LARGEST_START)


def knows_too_much(
    world: World, gamma: float, first: Table, replayed: Table, claimed: Table, slack: float
) -> bool:
    """Early in a run: values for moves never made, or exact ones where learning has just begun."""
    with np.errstate(invalid="ignore"):
        changed = world.legal & (np.abs(claimed - first) > slack)
        exact = optimal_table(world, gamma)
        claims, earns = (np.isclose(t, exact, rtol=1e-4)[changed] for t in (claimed, replayed))
    always_pays = ((world.rewards != 0) | ~world.possible).all(axis=2)
    never_made = changed & (replayed == first) & always_pays
    too_exact = len(claims) >= MANY_ENTRIES and claims.mean() > 0.9 and earns.mean() < 0.1
    return bool(never_made.sum() >= MANY_ENTRIES or too_exact)
