"""A grid in SVG: value shading, policy arrows, the path and any dead loop.

Like shapes share one `<path>`, which keeps a page of eight boards small and quick to make.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markupsafe import Markup

from grader.report.escaping import visible
from grader.report.grid import cell, shape
from grader.report.models import Task1Set, Task2Matrix, WorldMap

SIDE = 20  # of a cell
SHADES = 7
# By action (up, right, down, left), drawn from the centre of a cell.
_ARROWS = {1: "m0-4l3 7h-6z", 2: "m4 0l-7 3v-6z", 3: "m0 4l3-7h-6z", 4: "m-4 0l7 3v-6z"}


def board(world: WorldMap, result: Task1Set | Task2Matrix, description: str) -> Markup:
    """Empty if the world is no grid."""
    if not (size := shape(world)):
        return Markup()
    rows, columns = size
    centres = _centres(rows, columns)
    width, height = columns * SIDE, rows * SIDE
    policy, values = (result.policy, result.values) if isinstance(result, Task1Set) else ([], [])
    arrows = (
        f"M{centre}{_ARROWS[action]}"
        for centre, action in zip(centres.values(), policy or [], strict=False)
        if action in _ARROWS
    )
    obstacles = (f"M{centres[s]}m-6-6l12 12m0-12l-12 12" for s in world.obstacles if s in centres)
    rings = (f"M{centres[s]}m-9-9h18v18h-18z" for s in set(result.loop or []) if s in centres)
    path = " ".join(centres[state] for state in result.path or [] if state in centres)
    shapes = [
        f'<rect class="floor" width="{width}" height="{height}"/>',
        *_shading(list(centres.values()), values or []),
        _lines(rows, columns),
        f'<polyline class="route" points="{path}"/>',
        f'<path class="loop" d="{"".join(rings)}"/>',
        f'<path class="arrows" d="{"".join(arrows)}"/>',
        f'<path class="obstacles" d="{"".join(obstacles)}"/>',
        *(_goal(centres[goal]) for goal in world.goals if goal in centres),
        *_column_labels(rows, columns),
    ]
    frame = Markup('<svg class="board" viewBox="-1 -13 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width + 2, height + 14, visible(description), Markup("".join(shapes)))


@lru_cache(maxsize=4)
def _centres(rows: int, columns: int) -> dict[int, str]:
    """Each state's `x y`."""
    cells = {state: cell(state, rows) for state in range(1, rows * columns + 1)}
    return {
        state: f"{column * SIDE + SIDE // 2} {row * SIDE + SIDE // 2}"
        for state, (row, column) in cells.items()
    }


def _shading(centres: Sequence[str], values: Sequence[float | None]) -> Iterator[str]:
    """By rank: values fall off as gamma to the distance, so a linear scale shows only the goal."""
    ranked = sorted(value for value in values if value is not None)
    squares = defaultdict(list)
    for centre, value in zip(centres, values, strict=False):
        if value is not None:
            shade = bisect_left(ranked, value) * SHADES // len(ranked)
            squares[shade].append(f"M{centre}m-10-10h20v20h-20z")
    for shade, shapes in squares.items():
        yield f'<path class="shade" opacity="{shade / 11:.2f}" d="{"".join(shapes)}"/>'


def _lines(rows: int, columns: int) -> str:
    across = (f"M0 {row * SIDE}h{columns * SIDE}" for row in range(rows + 1))
    down = (f"M{column * SIDE} 0v{rows * SIDE}" for column in range(columns + 1))
    return f'<path class="lines" d="{"".join(across)}{"".join(down)}"/>'


def _goal(centre: str) -> str:
    return f'<g class="goal" transform="translate({centre})"><circle r="8"/><text>G</text></g>'


def _column_labels(rows: int, columns: int) -> Iterator[str]:
    """The state at the top of each column."""
    for column in range(columns):
        yield f'<text x="{column * SIDE + SIDE // 2}" y="-4">{column * rows + 1}</text>'
