"""The greedy policy of a table, and where it leads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reference.worlds import Table, World


@dataclass(frozen=True)
class Route:
    """The states that a policy visits, up to a terminal state or the first repeat."""

    path: list[int]
    loop: list[int] | None  # such as [0, 1, 0]
    total_reward: float | None  # None unless the path ends at a goal

    @property
    def functional(self) -> bool:
        return self.total_reward is not None


def greedy_actions(world: World, table: Table) -> NDArray[np.int64]:
    """Each state's best legal action, the first among equals. NaN counts as worst."""
    values = np.nan_to_num(table, nan=np.finfo(float).min)
    return np.asarray(np.where(world.legal, values, -np.inf).argmax(axis=1))


def greedy_route(world: World, table: Table, gamma: float) -> Route:
    """Follow the greedy policy from the start, discounting its rewards by `gamma`."""
    actions = greedy_actions(world, table)
    seen: dict[int, int] = {}
    state, total = world.start, 0.0
    while not world.terminals[state] and state not in seen:
        total += gamma ** len(seen) * float(world.rewards[state, actions[state]])
        seen[state] = len(seen)
        state = int(world.next_state[state, actions[state]])
    path = [*seen, state]
    loop = path[seen[state] :] if state in seen else None
    return Route(path, loop, total if world.goals[state] else None)
