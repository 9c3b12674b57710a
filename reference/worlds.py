"""One description for the robot's grid, Cheese and Graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reference.loop import Course

Table = NDArray[np.float64]
ILLEGAL = -1
UP, RIGHT, DOWN, LEFT = range(4)

CHEESE_MAP = (
    "S....",
    ".#.#.",
    ".....",
    ".#.#.",
    "....G",
)
GRAPH_EDGES = (
    ("A", "B"), ("B", "C"), ("C", "A"), ("A", "snack"), ("C", "D"), ("D", "B"), ("D", "feast"),
)  # fmt: skip
GRAPH_GOALS = {"snack": 1.0, "feast": 5.0}


@dataclass(frozen=True, eq=False)
class World:
    """A deterministic world. Every goal is terminal; an obstacle is terminal and no goal."""

    next_state: NDArray[np.int64]  # (states, actions); ILLEGAL where there is no such move
    rewards: Table  # (states, actions)
    start: int
    terminals: NDArray[np.bool_]
    goals: NDArray[np.bool_]

    @property
    def shape(self) -> tuple[int, int]:
        return self.next_state.shape[0], self.next_state.shape[1]

    @property
    def legal(self) -> NDArray[np.bool_]:
        """Which moves can be made: none from a terminal state, whatever its rewards hold."""
        return np.asarray((self.next_state != ILLEGAL) & ~self.terminals[:, None])

    def with_rewards(self, rewards: ArrayLike) -> "World":
        return replace(self, rewards=np.where(self.legal, np.asarray(rewards, np.float64), 0.0))

    def course(self, alphas: Table, epsilons: Table, trials: int) -> Course:
        """This world as the trial loop takes it."""
        return Course(
            self.shape[1],
            np.where(self.legal, self.next_state, ILLEGAL).ravel(),
            self.rewards.flatten(),
            self.terminals.copy(),
            np.full(trials, self.start, np.int64),
            np.array(alphas, np.float64),
            np.array(epsilons, np.float64),
        )

    def moves_to_goal(self) -> Table:
        """The fewest moves from each state to a goal; infinite where there is no way."""
        distance = np.where(self.goals, 0.0, np.inf)
        while True:
            through = np.where(self.legal, distance[self.next_state] + 1, np.inf).min(axis=1)
            if not (through < distance).any():
                return distance
            distance = np.minimum(distance, through)


def grid(rows: int = 10, columns: int = 10) -> World:
    """From top left to bottom right, with no rewards yet. States run down each column."""
    state = np.arange(rows * columns)
    column, row = np.divmod(state, rows)
    next_state = np.empty((len(state), 4), np.int64)
    next_state[:, UP] = np.where(row > 0, state - 1, ILLEGAL)
    next_state[:, RIGHT] = np.where(column < columns - 1, state + rows, ILLEGAL)
    next_state[:, DOWN] = np.where(row < rows - 1, state + 1, ILLEGAL)
    next_state[:, LEFT] = np.where(column > 0, state - rows, ILLEGAL)
    goals = state == state[-1]
    return World(next_state, np.zeros(next_state.shape), 0, goals, goals)


def cheese(
    layout: Sequence[str] = CHEESE_MAP,
    move_cost: float = 0.1,
    goal_reward: float = 1.0,
    obstacle_reward: float = -1.0,
) -> World:
    """A grid drawn as rows of text: S is the start, G a goal, # an obstacle and . is free."""
    cells = np.array([list(row) for row in layout]).ravel(order="F")
    next_state = grid(len(layout), len(layout[0])).next_state
    goals, obstacles = cells == "G", cells == "#"
    on_arrival = goal_reward * goals + obstacle_reward * obstacles - move_cost
    start = int(np.flatnonzero(cells == "S")[0])
    world = World(next_state, np.zeros(next_state.shape), start, goals | obstacles, goals)
    return world.with_rewards(on_arrival[next_state])


def node_names(edges: Sequence[tuple[str, str]]) -> list[str]:
    """A graph's states, in order of first mention."""
    return list(dict.fromkeys(name for edge in edges for name in edge))


def graph(
    edges: Sequence[tuple[str, str]] = GRAPH_EDGES,
    goals: Mapping[str, float] = GRAPH_GOALS,
    start: str = "A",
    move_cost: float = 0.1,
) -> World:
    """One-way edges, where a node's actions are its edges in order. A dead end is terminal."""
    index = {name: state for state, name in enumerate(node_names(edges))}
    targets: list[list[int]] = [[] for _ in index]
    for source, target in edges:
        targets[index[source]].append(index[target])
    width = max(map(len, targets))
    next_state = np.array([row + [ILLEGAL] * (width - len(row)) for row in targets], np.int64)
    is_goal = np.array([name in goals for name in index])
    terminals = is_goal | (next_state == ILLEGAL).all(axis=1)
    on_arrival = np.array([goals.get(name, 0.0) for name in index]) - move_cost
    world = World(next_state, np.zeros(next_state.shape), index[start], terminals, is_goal)
    return world.with_rewards(on_arrival[next_state])
