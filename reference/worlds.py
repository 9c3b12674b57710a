"""Ready-made worlds: maps drawn as text, plain grids and graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reference.mdp import Outcome, World, merged

UP, RIGHT, DOWN, LEFT = range(4)
OFFSETS = {UP: (-1, 0), RIGHT: (0, 1), DOWN: (1, 0), LEFT: (0, -1)}  # of row and column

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


@dataclass(frozen=True)
class Map:
    """A grid drawn as rows of text. States run down each column.

    S is the start, G a goal and . is free. An obstacle, #, ends the episode. A cliff, C, sends the
    agent back to the start.
    """

    layout: Sequence[str] = CHEESE_MAP
    move_cost: float = 0.1
    goal_reward: float = 1.0
    obstacle_reward: float = -1.0
    cliff_reward: float = -100.0
    slip: float = 0.0  # the chance of moving to one side or the other instead
    wind: Sequence[int] = ()  # by column: how far a move out of it is blown upward
    bump: bool = False  # a move off the map is legal, and stays in place

    def world(self) -> World:
        cells = np.array([list(row) for row in self.layout]).ravel(order="F")
        start = int(np.flatnonzero(cells == "S")[0])
        moves = [
            [self._outcomes(state, action, start) for action in OFFSETS]
            for state in range(len(cells))
        ]
        return World.of(moves, cells == "S", np.isin(cells, ["G", "#"]), cells == "G")

    def _outcomes(self, state: int, action: int, start: int) -> list[Outcome]:
        """Return the possible results of a move, allowing for slip and wind."""
        if not self.bump and self._moved(state, *OFFSETS[action]) == state:
            return []
        column = state // len(self.layout)
        blown = self.wind[column] if self.wind else 0
        sides = (action + 1) % 4, (action - 1) % 4
        outcomes = []
        for direction, chance in {
            action: 1 - self.slip,
            **dict.fromkeys(sides, self.slip / 2),
        }.items():
            down, right = OFFSETS[direction]
            outcomes.append(
                (chance, *self._arrival(self._moved(state, down - blown, right), start))
            )
        return merged(outcomes)

    def _moved(self, state: int, down: int, right: int) -> int:
        """Return the state at an offset, or the nearest one inside the map."""
        rows, columns = len(self.layout), len(self.layout[0])
        column, row = divmod(state, rows)
        return min(max(column + right, 0), columns - 1) * rows + min(max(row + down, 0), rows - 1)

    def _arrival(self, state: int, start: int) -> tuple[int, float]:
        """Return where a move onto `state` ends, and its reward."""
        column, row = divmod(state, len(self.layout))
        cell = self.layout[row][column]
        rewards = {"G": self.goal_reward, "#": self.obstacle_reward, "C": self.cliff_reward}
        return start if cell == "C" else state, rewards.get(cell, 0.0) - self.move_cost


def cheese() -> World:
    """Return a 5x5 maze with four obstacles and one goal."""
    return Map().world()


def grid(rows: int = 10, columns: int = 10) -> World:
    """Return a grid from the top left to the bottom right, with no rewards yet."""
    cells = "S" + "." * (rows * columns - 2) + "G"
    layout = [cells[first : first + columns] for first in range(0, len(cells), columns)]
    return Map(layout, move_cost=0.0, goal_reward=0.0).world()


def node_names(edges: Sequence[tuple[str, str]]) -> list[str]:
    """Return a graph's states, in order of first mention."""
    return list(dict.fromkeys(name for edge in edges for name in edge))


def graph(
    edges: Sequence[tuple[str, str]] = GRAPH_EDGES,
    goals: Mapping[str, float] = GRAPH_GOALS,
    start: str = "A",
    move_cost: float = 0.1,
) -> World:
    """Return a world of one-way edges.

    A node's actions are its edges, and a dead end is terminal.
    """
    index = {name: state for state, name in enumerate(node_names(edges))}
    moves: list[list[list[Outcome]]] = [[] for _ in index]
    for source, target in edges:
        moves[index[source]].append([(1.0, index[target], goals.get(target, 0.0) - move_cost)])
    terminals = [name in goals or not moves[state] for name, state in index.items()]
    starts = [name == start for name in index]
    return World.of(moves, starts, terminals, [name in goals for name in index])
