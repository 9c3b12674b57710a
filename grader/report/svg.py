"""Boards and line charts in SVG.

A board shows a grid's values, its policy, the path and any dead loop. Like shapes share one
`<path>`, which keeps a page of eight boards small and quick to make. A chart's lines differ in
their dashes as well as their colour.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from grader.report.escaping import visible
from grader.report.grid import fits_values, shape, short_value
from grader.report.models import Curve, Task1Set, Task2Matrix
from grader.world_map import WorldMap

LEFT, RIGHT, TOP, BOTTOM = 32, 14, 8, 30  # a chart's margins
STYLES = 4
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


@dataclass(frozen=True)
class Axis:
    share: Callable[[float], float]  # how far along a value lies, from 0 to 1
    ticks: list[float]


def rates_chart(curves: Sequence[Curve], description: str, first_style: int = 0) -> Markup:
    """Schedules against the episode, or against the step on a logarithmic axis."""
    counts = [1, *(k for curve in curves for k in curve.k)]
    rates = _linear([value for curve in curves for value in curve.values])
    if any(curve.by_episode for curve in curves):
        steps, label = _linear(counts), "episode"
    else:
        steps, label = _logarithmic(counts), "step k of an episode"
    return _chart(curves, (steps, rates), (400, 190), label, description, first_style)


def lengths_chart(curve: Curve, longest_trial: int, description: str) -> Markup:
    """Draw the episodes' lengths, on a logarithmic axis up to the longest allowed."""
    axes = _linear(curve.k), _logarithmic([10, longest_trial, *curve.values])
    return _chart([curve], axes, (230, 120), "steps per episode, by episode", description)


def rewards_chart(curve: Curve, description: str) -> Markup:
    """Draw the learning curve: what episodes earned as learning went on."""
    axes = _linear(curve.k), _linear(curve.values)
    return _chart([curve], axes, (230, 120), "reward per episode, by episode", description)


def _chart(
    curves: Sequence[Curve],
    axes: tuple[Axis, Axis],
    size: tuple[int, int],
    label: str,
    description: str,
    first_style: int = 0,
) -> Markup:
    horizontal, vertical = axes
    width, height = size
    right, floor = width - RIGHT, height - BOTTOM

    def x(k: float) -> int:
        return round(LEFT + horizontal.share(k) * (right - LEFT))

    def y(value: float) -> float:
        return floor - vertical.share(value) * (floor - TOP)

    rules = "".join(f"M{LEFT} {y(tick):.0f}H{right}" for tick in vertical.ticks)
    rules += "".join(f"M{x(tick)} {floor}v4" for tick in horizontal.ticks)
    shapes = [f'<path class="rules" d="{rules}"/>']
    for tick in vertical.ticks:
        shapes.append(
            f'<text class="end" x="{LEFT - 4}" y="{y(tick) + 3:.0f}">{_tick(tick)}</text>'
        )
    for tick in horizontal.ticks:
        shapes.append(f'<text x="{x(tick)}" y="{floor + 14}">{_tick(tick)}</text>')
    shapes.append(f'<text x="{(LEFT + right) // 2}" y="{height - 3}">{label}</text>')
    for position, curve in enumerate(curves, first_style):
        points = [f"{x(k)},{y(value):.1f}" for k, value in zip(curve.k, curve.values, strict=False)]
        # The first point is given twice, so that a curve of one point shows as a dot.
        line = " ".join(points[:1] + points)
        shapes.append(f'<polyline class="series s{position % STYLES}" points="{line}"/>')
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, height, visible(description), Markup("".join(shapes)))


def _logarithmic(values: Sequence[float]) -> Axis:
    first = int(math.log10(max(min(values), 1)))
    span = max(math.log10(max([1, *values])) - first, 1)
    powers = range(first, first + int(span) + 1, math.ceil(span / 6))
    return Axis(
        lambda value: (math.log10(max(value, 1)) - first) / span, [10.0**power for power in powers]
    )


def _linear(values: Sequence[float]) -> Axis:
    """From 0 to 1 at least, with round ticks."""
    lowest, highest = min([0, *values]), max([1, *values])
    half = highest / 2 - lowest / 2  # a student's schedule may span more than a float holds
    unit = 10.0 ** math.floor(math.log10(half / 2))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= half / 2.2)
    ticks = range(math.ceil(lowest / step), math.floor(highest / step) + 1)
    return Axis(lambda value: (value / 2 - lowest / 2) / half, [tick * step for tick in ticks])


def _tick(value: float) -> str:
    for unit, letter in ((1e3, "k"), (1e6, "M")):
        if unit <= abs(value) < 1000 * unit:
            return f"{value / unit:g}{letter}"
    return f"{value:.3g}"
