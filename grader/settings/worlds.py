"""The `[world]` table of assignment.toml."""

from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, JsonValue, PositiveFloat, field_validator, model_validator

from grader.model import Section, optional
from grader.world_map import WorldMap
from reference import worlds
from reference.mdp import Outcome, World, merged

MOST_ROWS = 100  # and as many columns
MOST_NODES = 1000
MOST_ACTIONS = 16


class Scene(NamedTuple):
    """A world, and how to draw it."""

    world: World
    drawing: WorldMap


def scene_of(world: World, first: Literal[0, 1] = 1, **layout: Any) -> Scene:
    """Pair a world with its drawing. `layout` has the WorldMap fields that the world lacks."""
    starts = np.flatnonzero(world.starts) + first
    drawing = WorldMap(
        first=first,
        is_random=world.is_random,
        start=int(starts[0]) if len(starts) == 1 else None,
        goals=(np.flatnonzero(world.goals) + first).tolist(),
        obstacles=(np.flatnonzero(world.terminals & ~world.goals) + first).tolist(),
        **layout,
    )
    return Scene(world, drawing)


class Grid(Section):
    kind: Literal["grid"] = "grid"
    rows: int = Field(default=10, ge=2, le=MOST_ROWS)
    columns: int = Field(default=10, ge=2, le=MOST_ROWS)

    def scene(self) -> Scene:
        return scene_of(worlds.grid(self.rows, self.columns), **self.model_dump())


class Map(Section):
    kind: Literal["map"]
    layout: tuple[str, ...] = Field(default=worlds.CHEESE_MAP, min_length=1, max_length=MOST_ROWS)
    move_cost: float = 0.1
    goal_reward: float = 1.0
    obstacle_reward: float = -1.0
    cliff_reward: float = optional(-100.0)
    slip: float = optional(0.0, ge=0, lt=1)
    wind: tuple[int, ...] = optional(())
    bump: bool = optional(False)

    @field_validator("layout")
    @classmethod
    def _is_a_map(cls, layout: tuple[str, ...]) -> tuple[str, ...]:
        rows = tuple(row.replace(" ", "").upper() for row in layout)
        cells = Counter("".join(rows))
        if len({len(row) for row in rows}) > 1 or len(rows[0]) > MOST_ROWS:
            raise ValueError(f"rows must be equally long, with at most {MOST_ROWS} cells")
        if set(cells) - set("SG#C.") or cells["S"] != 1 or not cells["G"]:
            raise ValueError(
                "use one S (start), at least one G (goal), # (obstacle), C (cliff) and . (free)"
            )
        return rows

    @model_validator(mode="after")
    def _wind_fits(self) -> Self:
        if self.wind and len(self.wind) != len(self.layout[0]):
            raise ValueError(f"wind needs a number for each of the {len(self.layout[0])} columns")
        return self

    def scene(self) -> Scene:
        world = worlds.Map(**{key: value for key, value in self if key != "kind"}).world()
        cells = (cell for column in zip(*self.layout, strict=True) for cell in column)
        cliffs = [state for state, cell in enumerate(cells, 1) if cell == "C"]
        rows, columns = len(self.layout), len(self.layout[0])
        return scene_of(world, kind="grid", rows=rows, columns=columns, cliffs=cliffs)


class Graph(Section):
    kind: Literal["graph"]
    edges: tuple[tuple[str, str], ...] = Field(default=worlds.GRAPH_EDGES, min_length=1)
    goals: dict[str, float] = Field(default=worlds.GRAPH_GOALS, min_length=1)
    start: str = "A"
    move_cost: float = 0.1

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        names = worlds.node_names(self.edges)
        exits = Counter(source for source, _ in self.edges)
        if len(names) > MOST_NODES or max(exits.values()) > MOST_ACTIONS:
            raise ValueError(f"use at most {MOST_NODES} nodes, with {MOST_ACTIONS} edges from each")
        if unknown := sorted({self.start, *self.goals} - set(names)):
            raise ValueError(f"no edge mentions {unknown[0]!r}; start and goals must be nodes")
        if max(exits.values()) < 2:
            raise ValueError("some node needs two edges, or the agent has nothing to choose")
        if self.start in self.goals:
            raise ValueError("the start cannot be a goal")
        return self

    def scene(self) -> Scene:
        world = worlds.graph(self.edges, self.goals, self.start, self.move_cost)
        return scene_of(world, kind="graph", names=worlds.node_names(self.edges))


Index = Annotated[int, Field(ge=0, lt=MOST_NODES)]
# A state, an action, the next state and the reward; then the chance, where it is not 1.
Move = tuple[Index, Index, Index, float] | tuple[Index, Index, Index, float, PositiveFloat]


class Table(Section):
    """Any small world, move by move. States and actions count from 0, as they do in code."""

    kind: Literal["table"]
    moves: tuple[Move, ...] = Field(min_length=2, max_length=MOST_NODES * MOST_ACTIONS)
    starts: tuple[Index, ...] = Field(default=(0,), min_length=1)
    goals: tuple[Index, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_a_world(self) -> Self:
        has_moves, reached = ({move[index] for move in self.moves} for index in (0, 2))
        if not 1 <= max(move[1] for move in self.moves) < MOST_ACTIONS:
            raise ValueError(f"use from 2 to {MOST_ACTIONS} actions")
        if not set(self.starts) <= has_moves or not set(self.goals) <= reached - has_moves:
            raise ValueError(
                "a start needs a move from it, and a goal a move to it but none from it"
            )
        if max(Counter(move[:2] for move in self.moves).values()) > MOST_ACTIONS:
            raise ValueError(f"a move has at most {MOST_ACTIONS} outcomes")
        return self

    def scene(self) -> Scene:
        states = np.arange(1 + max(max(move[0], move[2]) for move in self.moves))
        actions = range(1 + max(move[1] for move in self.moves))
        moves: list[list[list[Outcome]]] = [[[] for _ in actions] for _ in states]
        for state, action, next_state, reward, *chance in self.moves:
            moves[state][action].append((sum(chance) or 1.0, next_state, reward))
        starts, ends = np.isin(states, self.starts), [not any(row) for row in moves]
        outcomes = [[merged(move) for move in row] for row in moves]
        world = World.of(outcomes, starts / starts.sum(), ends, np.isin(states, self.goals))
        return scene_of(world, first=0, kind="table")


class Gymnasium(Section):
    """A Gymnasium environment. Its scene comes from a stored copy of its table."""

    kind: Literal["gymnasium"]
    id: str = Field(max_length=200)
    options: dict[str, JsonValue] = Field(default={})


KINDS: dict[str, type[Section]] = {
    "grid": Grid,
    "map": Map,
    "graph": Graph,
    "table": Table,
    "gymnasium": Gymnasium,
}
WorldSettings = Annotated[Grid | Map | Graph | Table | Gymnasium, Field(discriminator="kind")]
