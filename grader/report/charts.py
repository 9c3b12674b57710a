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


def rates_chart(curves: Sequence[Curve], description: str) -> Markup:
    """Schedules against the step, on a logarithmic axis."""
    values = [value for curve in curves for value in curve.values]
    vertical = _linear(min([0, *values]), max([1, *values]))
    return _chart(curves, vertical, (400, 190), "step k of a trial", description)


def trials_chart(curve: Curve, longest_trial: int, description: str) -> Markup:
    """Trial lengths as learning goes on. Both axes are logarithmic."""
    vertical = _logarithmic(max([longest_trial, *curve.values]))
    return _chart([curve], vertical, (230, 112), "steps per trial, by trial", description)


def _chart(
    curves: Sequence[Curve], vertical: Axis, size: tuple[int, int], label: str, description: str
) -> Markup:
    horizontal = _logarithmic(max((k for curve in curves for k in curve.k), default=1))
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
    for position, curve in enumerate(curves):
        points = [f"{x(k)},{y(value):.1f}" for k, value in zip(curve.k, curve.values, strict=False)]
        # The first point is given twice, so that a curve of one point shows as a dot.
        line = " ".join(points[:1] + points)
        shapes.append(f'<polyline class="series s{position % STYLES}" points="{line}"/>')
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, height, visible(description), Markup("".join(shapes)))


def _logarithmic(highest: float) -> Axis:
    span = math.log10(max(highest, 10))
    powers = range(0, int(span) + 1, math.ceil(span / 6))
    return Axis(lambda value: math.log10(max(value, 1)) / span, [10.0**power for power in powers])


def _linear(lowest: float, highest: float) -> Axis:
    # Halves, since a student's schedule may span more than a float holds.
    span = highest / 2 - lowest / 2
    ticks = [half / 2 for half in range(7)] if highest <= 3 and lowest == 0 else [lowest, highest]
    return Axis(lambda value: (value / 2 - lowest / 2) / span, [t for t in ticks if t <= highest])


def _tick(value: float) -> str:
    return f"{value / 1000:g}k" if 1000 <= value < 1e6 else f"{value:.3g}"
