"""A world as people see it: how its states are numbered, named and laid out."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from grader.model import Model

Direction = Literal["up", "right", "down", "left"]
OFFSETS: dict[Direction, tuple[int, int]] = {
    "up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1),
}  # fmt: skip


class WorldMap(Model):
    """Enough of the world to draw it. States and actions are numbered from `first`."""

    kind: Literal["grid", "graph", "table"] = Field(description="A table has no picture.")
    first: Literal[0, 1] = Field(default=1, description="The first state's and action's number.")
    is_random: bool = Field(default=False, description="Chance decides a move, or the start.")
    rows: int | None = None
    columns: int | None = None
    by_rows: bool = Field(default=False, description="States run along rows, not down columns.")
    directions: list[Direction] = Field(default=list(OFFSETS), description="A grid's, by action.")
    start: int | None = Field(description="Null if there are several.")
    goals: list[int]
    obstacles: list[int] = Field(default=[], description="Terminal states that are no goal.")
    cliffs: list[int] = Field(default=[], description="Cells that send the agent back.")
    names: list[str] = Field(default=[], description="A graph's node names, by state.")

    def numbers(self, indices: Iterable[int] | None) -> list[int] | None:
        """States or actions of the code, which counts from 0, as reports number them."""
        return None if indices is None else [int(index) + self.first for index in indices]

    def name(self, state: int) -> str:
        index = state - self.first
        return self.names[index] if 0 <= index < len(self.names) else str(state)

    def spelled_out(self, indices: Iterable[int]) -> str:
        """A path of the code's states, such as `1 -> 2 -> 1`."""
        return " -> ".join(self.name(index + self.first) for index in indices)

    def headings(self, policy: Iterable[int | None]) -> dict[int, Direction]:
        """Which way a grid's policy goes, by state."""
        ways = dict(enumerate(self.directions, self.first))
        return {state: ways[a] for state, a in enumerate(policy, self.first) if a in ways}

    def cell(self, state: int) -> tuple[int, int]:
        """A grid state's row and column, from 0."""
        if self.by_rows:
            return divmod(state - self.first, self.columns or 1)
        column, row = divmod(state - self.first, self.rows or 1)
        return row, column
