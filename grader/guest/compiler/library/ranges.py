"""Ranges, and the ranges that slices stand for."""

from typing import Any

from .. import guards as g
from ..binding import argument, constant
from ..emit import I64, Code, Plan, Value
from ..kinds import INT, RANGE
from ..program import Program
from ..rules import Primitive, rule
from .values import given, parts


@rule(range)
@Primitive
def counting(program: Program, stop: g.Int) -> Plan:
    return program.apply(counting_from, [constant(0), argument([stop], 0)])


@rule(range)
@Primitive
def counting_from(program: Program, start: g.Int, stop: g.Int) -> Plan:
    def emit(code: Code, first: Value, end: Value) -> Value:
        first = code.cast(first, start, INT)
        count = code.builder.sub(code.cast(end, stop, INT), first)
        length = code.intrinsic("llvm.smax.i64", I64, count, I64(0))
        return code.pack(RANGE, [first, I64(1), length])

    return Plan(RANGE, emit)


@Primitive
def _range_of(program: Program, start: Any, step: Any, count: Any) -> Plan:
    return Plan(RANGE, lambda code, *values: code.pack(RANGE, values))


@rule(range)
def _stepping(start: g.Int, stop: g.Int, step: g.Int) -> Any:
    count = -((start - stop) // step)  # (stop - start) / step, rounded up
    return _range_of(int(start), int(step), max(0, count))


def indices(bounds: Any, count: int) -> Any:
    """Return the range that a slice selects."""
    start, stop, given_step = parts(bounds)
    step = given(given_step, 1)
    low, high = (0, count) if step > 0 else (-1, count - 1)
    first = (low if step > 0 else high) if start is None else clamp(start, count, low, high)
    last = (high if step > 0 else low) if stop is None else clamp(stop, count, low, high)
    return range(first, last, step)


def clamp(index: Any, count: int, low: int, high: int) -> Any:
    counted = index + count if index < 0 else index
    return min(max(counted, low), high)
