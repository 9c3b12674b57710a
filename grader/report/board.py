"""A grid in SVG: value shading, policy arrows, the path and any dead loop.

Like shapes share one `<path>`, which keeps a page of eight boards small and quick to make.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from grader.report.escaping import visible
from grader.report.grid import fits_values, shape, short_value
from grader.report.models import Task1Set, Task2Matrix
from grader.world_map import WorldMap

SIDE = 20  # of a cell
SHADES = 7
# Drawn from the centre of a cell.
_ARROWS = {
    "up": "m0-4l3 7h-6z",
    "right": "m4 0l-7 3v-6z",
    "down": "m0 4l3-7h-6z",
    "left": "m-4 0l7 3v-6z",
}


def board(world: WorldMap, result: Task1Set | Task2Matrix, description: str) -> Markup:
    """Empty if the world is no grid."""
    if not (size := shape(world)):
        return Markup()
    rows, columns = size
    centres = _centres(world)
    width, height = columns * SIDE, rows * SIDE
    policy, values = (result.policy, result.values) if isinstance(result, Task1Set) else ([], [])
    headings = world.headings(policy or [])
    arrows = (f"M{centres[s]}{_ARROWS[way]}" for s, way in headings.items() if s in centres)
    dangers = (*world.obstacles, *world.cliffs)
    obstacles = (f"M{centres[s]}m-6-6l12 12m0-12l-12 12" for s in dangers if s in centres)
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
        *_values(list(centres.values()), values or [], size),
        *_column_labels(world, centres),
    ]
    kind = "board broad" if columns > 2 * rows else "board"  # which needs a figure's whole width
    frame = Markup('<svg class="{}" viewBox="-1 -13 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(kind, width + 2, height + 14, visible(description), Markup("".join(shapes)))


def _centres(world: WorldMap) -> dict[int, str]:
    """Return each state's `x y`."""
    states = range(world.first, world.first + (world.rows or 0) * (world.columns or 0))
    cells = {state: world.cell(state) for state in states}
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
    mark = '<circle r="8"/><text y="3.6">G</text>'
    return f'<g class="goal" transform="translate({centre})">{mark}</g>'


def _values(
    centres: Sequence[str], values: Sequence[float | None], size: tuple[int, int]
) -> Iterator[str]:
    for centre, value in zip(centres, values, strict=False):
        if value is not None and fits_values(*size):
            position = f'transform="translate({centre})" y="8.6"'
            yield f'<text class="value" {position}>{short_value(value)}</text>'


def _column_labels(world: WorldMap, centres: dict[int, str]) -> Iterator[str]:
    """Return the state at the top of each column."""
    stride = 1 if world.by_rows else world.rows or 1
    for column, state in enumerate(list(centres)[::stride][: world.columns]):
        yield f'<text x="{column * SIDE + SIDE // 2}" y="-4">{state}</text>'
