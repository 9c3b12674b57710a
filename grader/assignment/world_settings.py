"""The `[world]` table of assignment.toml."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from grader.report.models import WorldMap
from reference import worlds

MOST_ROWS = 100  # and as many columns
MOST_NODES = 1000
MOST_ACTIONS = 16


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )


class Grid(Table):
    kind: Literal["grid"] = "grid"
    rows: int = Field(default=10, ge=2, le=MOST_ROWS)
    columns: int = Field(default=10, ge=2, le=MOST_ROWS)

    def build(self) -> worlds.World:
        return worlds.grid(self.rows, self.columns)

    def drawing(self) -> WorldMap:
        return _drawing(self.build(), rows=self.rows, columns=self.columns)


class Map(Table):
    kind: Literal["map"]
    layout: tuple[str, ...] = Field(default=worlds.CHEESE_MAP, min_length=1, max_length=MOST_ROWS)
    move_cost: float = 0.1
    goal_reward: float = 1.0
    obstacle_reward: float = -1.0

    @field_validator("layout")
    @classmethod
    def _is_a_map(cls, layout: tuple[str, ...]) -> tuple[str, ...]:
        rows = tuple(row.replace(" ", "").upper() for row in layout)
        cells = Counter("".join(rows))
        if len({len(row) for row in rows}) > 1 or len(rows[0]) > MOST_ROWS:
            raise ValueError(f"rows must be equally long, with at most {MOST_ROWS} cells")
        if set(cells) - set("SG#.") or cells["S"] != 1 or not cells["G"]:
            raise ValueError("use one S (start), at least one G (goal), # (obstacle) and . (free)")
        return rows

    def build(self) -> worlds.World:
        return worlds.cheese(self.layout, self.move_cost, self.goal_reward, self.obstacle_reward)

    def drawing(self) -> WorldMap:
        return _drawing(self.build(), rows=len(self.layout), columns=len(self.layout[0]))


class Graph(Table):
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

    def build(self) -> worlds.World:
        return worlds.graph(self.edges, self.goals, self.start, self.move_cost)

    def drawing(self) -> WorldMap:
        return _drawing(self.build(), names=worlds.node_names(self.edges))


WorldSettings = Annotated[Grid | Map | Graph, Field(discriminator="kind")]


def _drawing(
    world: worlds.World,
    rows: int | None = None,
    columns: int | None = None,
    names: list[str] | None = None,
) -> WorldMap:
    return WorldMap(
        kind="graph" if names else "grid",
        rows=rows,
        columns=columns,
        start=world.start + 1,
        goals=(world.goals.nonzero()[0] + 1).tolist(),
        obstacles=((world.terminals & ~world.goals).nonzero()[0] + 1).tolist(),
        names=names or [],
    )
