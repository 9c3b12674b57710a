"""Uniform random numbers, drawn from a stream exactly as `random` and NumPy draw them."""

import operator
from typing import Any

from llvmlite import ir

from .. import guards as g
from ..binding import blank
from ..emit import F64, I1, I32, I64, Code, Plan, Value
from ..kinds import ADDRESS, FLOAT, INT, POINTER
from ..program import Program
from ..rules import Primitive, rule
from ..state import streams
from .arrays import empty, flat
from .memory import put
from .values import given

WORD_VALUES = 2**32


def call_with(code: Code, function: Value, result: Any, argument: Value) -> Value:
    function.type = ir.FunctionType(result, [POINTER]).as_pointer()
    return code.mark(code.builder.call(function, [argument]), "stream")


def _next(code: Code, stream: Value, word: int, result: Any) -> Value:
    address = code.part(stream, 0)
    function, state = (code.load(ADDRESS, address, "bits", i) for i in (word, streams.STATE))
    return call_with(code, function, result, state)


@rule("random", "rand", "random_sample")
@Primitive
def next_double(program: Program, stream: g.Stream) -> Plan:
    return Plan(FLOAT, lambda code, value: _next(code, value, streams.NEXT_DOUBLE, F64))


@Primitive
def next_word(program: Program, stream: g.Stream) -> Plan:
    return Plan(INT, lambda c, value: c.builder.zext(_next(c, value, streams.NEXT_32, I32), I64))


@Primitive
def bit_length(program: Program, number: g.Int) -> Plan:
    def emit(code: Code, value: Value) -> Value:
        return code.builder.sub(I64(64), code.intrinsic("llvm.ctlz.i64", I64, value, I1(0)))

    return Plan(INT, emit)


def masked(stream: Any, top: int) -> int:
    """Draw from 0 to `top` by rejection, as NumPy's shuffles and old `randint` do."""
    if top == 0:
        return 0
    mask = (1 << bit_length(top)) - 1
    while (value := next_word(stream) & mask) > top:
        pass
    return int(value)


def below(stream: Any, count: int) -> int:
    """Draw from 0 to `count - 1`, as CPython does."""
    _check_count(count)
    shift = 32 - bit_length(count)
    while (value := next_word(stream) >> shift) >= count:
        pass
    return int(value)


@rule(below)
def _below_legacy(stream: g.Legacy, count: int) -> int:
    _check_count(count)
    return masked(stream, count - 1)


@rule(below)
def _below_by_lemire(stream: g.Generator, count: int) -> int:
    _check_count(count)
    if count == 1:
        return 0
    while True:
        product = next_word(stream) * count
        low = product & (WORD_VALUES - 1)
        if low >= count or low >= WORD_VALUES % count:
            return int(product >> 32)


def _check_count(count: int) -> None:
    if count <= 0:
        raise ValueError
    if count >= WORD_VALUES // 2:
        raise NotImplementedError


def repeated(size: Any, draw: Any) -> Any:
    """Return an array of draws, or one draw if there is no size."""
    result = empty(size, _example(draw))
    items = flat(result)
    for i in range(len(items)):
        put(items, i, draw())
    return result


@rule(repeated)
def _once(size: g.Nothing, draw: Any) -> Any:
    return draw()


@Primitive
def _example(program: Program, draw: Any) -> Plan:
    return blank(program.plan(operator.call, draw).result)


@rule("random", "random_sample")
def _doubles(stream: g.NumPyStream, size: Any) -> Any:
    return repeated(size, lambda: next_double(stream))


@rule("rand")
def _rand(stream: g.Legacy, *shape: g.Ints) -> Any:
    return stream.random(shape)


@rule("uniform")
def _uniform(stream: g.Stream, low: g.Real = 0.0, high: g.Real = 1.0, size: Any = None) -> Any:
    return low + (high - low) * stream.random(size)


@rule("random")
def _double(stream: g.Random, size: g.Nothing) -> Any:
    return next_double(stream)


@rule("randint")
def _python_randint(stream: g.Random, a: g.Int, b: g.Int) -> Any:
    return a + below(stream, b - a + 1)


@rule("randrange")
def _randrange(stream: g.Random, *bounds: g.Ints) -> Any:
    values = range(*bounds)
    return values[below(stream, len(values))]


@rule("getrandbits")
def _random_bits(stream: g.Random, k: g.Int) -> Any:
    return next_word(stream) >> (32 - k) if k else 0


@rule("integers", "randint")
def _integers(
    stream: g.NumPyStream,
    low: g.Int,
    high: Any = None,
    size: Any = None,
    dtype: g.WideInteger = int,
    endpoint: g.Bool = False,
) -> Any:
    first = 0 if high is None else low
    last = operator.index(given(high, low))
    count = last - first + 1 if endpoint else last - first
    return repeated(size, lambda: first + below(stream, count))
