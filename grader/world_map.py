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
        """Convert states or actions that count from 0 to the numbers that reports use."""
        return None if indices is None else [int(index) + self.first for index in indices]

    def name(self, state: int) -> str:
        """Return a state's name, or its number if it has none."""
        index = state - self.first
        return self.names[index] if 0 <= index < len(self.names) else str(state)

    def spelled_out(self, indices: Iterable[int]) -> str:
        """Format a path of states that count from 0, as in `1 -> 2 -> 1`."""
        return " -> ".join(self.name(index + self.first) for index in indices)

    def headings(self, policy: Iterable[int | None]) -> dict[int, Direction]:
        """Return the direction that a grid's policy takes in each state."""
        ways = dict(enumerate(self.directions, self.first))
        return {state: ways[a] for state, a in enumerate(policy, self.first) if a in ways}

    def cell(self, state: int) -> tuple[int, int]:
        """Return a grid state's row and column, counted from 0."""
        if self.by_rows:
            return divmod(state - self.first, self.columns or 1)
        column, row = divmod(state - self.first, self.rows or 1)
        return row, column
