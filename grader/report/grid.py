"""Where a world's states lie, and a path drawn over them in characters."""

from collections.abc import Sequence
from itertools import pairwise

from grader.report.models import WorldMap

LARGEST_DRAWN = 10_000  # states; a path through a larger grid is only listed
_ARROWS = {(-1, 0): "^", (0, 1): ">", (1, 0): "v", (0, -1): "<"}


def shape(world: WorldMap) -> tuple[int, int] | None:
    """Rows and columns, if the world is a grid that can be drawn."""
    rows, columns = world.rows or 0, world.columns or 0
    drawable = world.kind == "grid" and rows > 0 and 0 < rows * columns <= LARGEST_DRAWN
    return (rows, columns) if drawable else None


def cell(state: int, rows: int) -> tuple[int, int]:
    """Row and column, from 0. States run down each column."""
    column, row = divmod(state - 1, rows)
    return row, column


def path_in_characters(world: WorldMap, path: Sequence[int], loop: Sequence[int]) -> list[str]:
    """One string a row, with a dead loop's states in brackets. Empty if there is no grid."""
    if not (size := shape(world)):
        return []
    rows, columns = size
    signs = {world.start: "S"}
    for here, there in [*pairwise(path), *pairwise(loop)]:
        (row, column), (next_row, next_column) = cell(here, rows), cell(there, rows)
        signs[here] = _ARROWS.get((next_row - row, next_column - column), "o")
    signs |= dict.fromkeys(world.obstacles, "#") | dict.fromkeys(world.goals, "G")
    looping = set(loop)

    def drawn(state: int) -> str:
        sign = signs.get(state, ".")
        return f"[{sign}]" if state in looping else f" {sign} "

    return [
        "".join(drawn(column * rows + row + 1) for column in range(columns)).rstrip()
        for row in range(rows)
    ]
