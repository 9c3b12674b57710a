"""Line charts in SVG. Lines differ in their dashes as well as their colour."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from grader.report.escaping import visible
from grader.report.models import Curve

LEFT, RIGHT, TOP, BOTTOM = 32, 14, 8, 30  # margins
STYLES = 4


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
