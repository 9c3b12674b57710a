"""The greedy policy of a table: where it leads, and what exactly it earns."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from reference.mdp import Floats, Ints, Table, World

# At gamma 1 a policy that never ends has no value to solve for, so this stands in for 1.
NEARLY_ONE = 1 - 1e-9
MOST_STATES_SOLVED_DENSE = 100  # up to here, setting up a sparse matrix costs more than it saves
ENDLESS_STEPS = 100_000  # a policy that earns as much as this many moves can is taken never to end
EVALUATIONS = 10  # of a policy that need not settle: evenly spaced, the last at the run's end
SETTLED_AFTER = 50  # episodes. A policy that flickers between a path and a loop fails sooner


@dataclass(frozen=True)
class Route:
    """What following a policy gives. A random world has no one path, only an expected reward."""

    path: list[int] | None  # up to a terminal state or the first repeat
    loop: list[int] | None  # such as [0, 1, 0]
    total_reward: float | None  # None where the path reaches no goal, or the sum has no bound


class Threshold(NamedTuple):
    """The least total reward, discounted by `gamma`, with which a policy succeeds."""

    total_reward: float = -math.inf
    gamma: float = 0.9


def meets(route: Route, threshold: Threshold) -> bool:
    """Return whether a route earns at least the threshold."""
    return route.total_reward is not None and route.total_reward >= threshold.total_reward


def worth(route: Route) -> float:
    """Return a route's total reward, or -inf if it has none, so that routes can be ranked."""
    return -math.inf if route.total_reward is None else route.total_reward


def greedy_actions(world: World, table: Table) -> Ints:
    """Return each state's best legal action, the first in a tie. NaN counts as the worst value."""
    values = np.nan_to_num(table, nan=np.finfo(float).min)
    return np.asarray(np.where(world.legal, values, -np.inf).argmax(axis=1))


def greedy_policy(world: World, table: Table) -> Floats:
    """Return the greedy policy, as the probability of each action in each state."""
    return np.asarray(np.eye(world.shape[1])[greedy_actions(world, table)])


def random_walk(world: World) -> Floats:
    """Return the policy that takes each legal action with the same probability."""
    return np.asarray(world.legal / world.legal.sum(axis=1, keepdims=True).clip(1))


def greedy_route(world: World, table: Table, gamma: float) -> Route:
    """Follow the greedy policy from the start, discounting its rewards by `gamma`."""
    if world.is_random:
        return Route(None, None, expected_return(world, greedy_policy(world, table), gamma))
    actions = greedy_actions(world, table)
    seen: dict[int, int] = {}
    state, total = world.start, 0.0
    while not world.terminals[state] and state not in seen:
        total += gamma ** len(seen) * float(world.rewards[state, actions[state], 0])
        seen[state] = len(seen)
        state = int(world.next_states[state, actions[state], 0])
    path = [*seen, state]
    loop = path[seen[state] :] if state in seen else None
    return Route(path, loop, total if world.goals[state] else None)


def goal_chance(world: World, policy: Floats) -> float:
    """Return the probability that a policy ever reaches a goal."""
    counting = world.with_rewards(world.goals[world.next_states])
    return round(expected_return(counting, policy, 1.0) or 0.0, 5)


def expected_return(world: World, policy: Floats, gamma: float) -> float | None:
    """Return a policy's exact discounted reward from the start, or None if it has no bound."""
    # The values solve (identity - gamma * transitions) @ values = rewards.
    weights = policy[:, :, None] * world.chances * world.possible
    taken = weights.nonzero()
    states = np.arange(world.shape[0])
    entries = np.concatenate([np.ones(len(states)), -min(gamma, NEARLY_ONE) * weights[taken]])
    indices = np.concatenate([states, taken[0]]), np.concatenate([states, world.next_states[taken]])
    values = _solve(entries, indices, (policy * world.move_rewards).sum(axis=1))
    total = float(world.starts @ values)
    return total if abs(total) <= ENDLESS_STEPS * np.abs(world.rewards).max() else None


def _solve(entries: Floats, indices: tuple[Ints, Ints], right_side: Floats) -> Floats:
    """Solve a linear system whose matrix is given as entries to add at row and column indices."""
    # The copy of this file in a student's kit has to do with NumPy alone.
    if len(right_side) <= MOST_STATES_SOLVED_DENSE or not find_spec("scipy"):
        matrix = np.zeros((len(right_side), len(right_side)))
        np.add.at(matrix, indices, entries)
        return np.asarray(np.linalg.solve(matrix, right_side), np.float64)
    from scipy import sparse  # slow to import, and most worlds do without
    from scipy.sparse.linalg import spsolve

    return np.asarray(spsolve(sparse.csc_array((entries, indices)), right_side))
