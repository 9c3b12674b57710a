"""Normal and binomial numbers, drawn exactly as `random` and NumPy draw them."""

import ctypes
import math
from functools import cache
from typing import Any

import numpy as np

from .. import guards as g
from ..emit import F64, I64, Code, Plan, Value
from ..kinds import BOOL, FLOAT, POINTER, Maybe
from ..program import Program
from ..rules import Primitive, outlined, rule
from ..state import streams
from .draws import call_with, next_double, repeated

SPARE = Maybe([BOOL, FLOAT])


@Primitive
def _swap_spare(program: Program, stream: g.Stream, spare: Any) -> Plan:
    """Store the second of a pair of normal deviates, or None, and return the previous one."""

    def emit(code: Code, value: Value, new: Value) -> Value:
        address = code.part(value, 0)
        old = code.load(SPARE, address, "spare", streams.HAS_SPARE)
        code.store(SPARE, code.cast(new, spare, SPARE), address, "spare", streams.HAS_SPARE)
        return old

    return Plan(SPARE, emit)


@cache
def _ziggurat() -> int:
    """Return the address of NumPy's own C function, which its module exports."""
    function = ctypes.CDLL(np.random._generator.__file__).random_standard_normal
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@Primitive
def _ziggurat_normal(program: Program, stream: g.Generator) -> Plan:
    def emit(code: Code, value: Value) -> Value:
        function = code.builder.inttoptr(I64(_ziggurat()), POINTER)
        return call_with(code, function, F64, code.part(value, 0))

    return Plan(FLOAT, emit)


def _deviate(stream: Any) -> Any:
    """Draw a standard normal number, as CPython's `gauss` does."""
    if (spare := _swap_spare(stream, None)) is not None:
        return float(spare)
    angle = next_double(stream) * math.tau
    radius = math.sqrt(-2.0 * math.log(1.0 - next_double(stream)))
    _swap_spare(stream, math.sin(angle) * radius)
    return math.cos(angle) * radius


rule(_deviate)(_ziggurat_normal)


@rule(_deviate)
@outlined
def _polar_normal(stream: g.Legacy) -> Any:
    if (spare := _swap_spare(stream, None)) is not None:
        return float(spare)
    while True:
        x, y = 2.0 * next_double(stream) - 1.0, 2.0 * next_double(stream) - 1.0
        if 0.0 < (square := x * x + y * y) < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            _swap_spare(stream, scale * x)
            return scale * y


@rule("normal", "gauss")
def _normal(stream: g.Stream, loc: g.Real = 0.0, scale: g.Real = 1.0, size: Any = None) -> Any:
    return repeated(size, lambda: loc + scale * _deviate(stream))


@rule("standard_normal")
def _standard_normal(stream: g.NumPyStream, size: Any = None) -> Any:
    return repeated(size, lambda: _deviate(stream))


@rule("randn")
def _randn(stream: g.Legacy, *shape: g.Ints) -> Any:
    return stream.standard_normal(shape)


@rule("randn")
def _one_randn(stream: g.Legacy) -> Any:
    return _deviate(stream)


@rule("binomial")
def _binomial(stream: g.NumPyStream, n: g.Int, p: g.Number, size: Any = None) -> Any:
    if n < 0 or not 0 <= p <= 1:
        raise ValueError
    return repeated(size, lambda: _successes(stream, n, float(p)))


def _successes(stream: Any, n: int, p: float) -> Any:
    """Draw by inversion, as NumPy does while few successes or few failures are expected."""
    if (n == 0 or p == 0) and isinstance(stream, np.random.Generator):
        return 0
    rare = p if p <= 0.5 else 1.0 - p
    if rare * n > 30:
        raise NotImplementedError
    other, mean = 1.0 - rare, n * rare
    none, bound = math.exp(n * math.log1p(-rare)), min(n, mean + 10 * math.sqrt(mean * other + 1))
    count, chance, left = 0, none, next_double(stream)
    while left > chance:
        count += 1
        if count > bound:
            count, chance, left = 0, none, next_double(stream)
        else:
            left -= chance
            chance = (n - count + 1) * rare * chance / (count * other)
    return count if p <= 0.5 else n - count
