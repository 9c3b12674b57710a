"""NumPy's operators and universal functions, as the scalar rule applied to each element."""

import operator as op
from typing import Any

import numpy as np

from .. import guards as g
from ..binding import argument, blank, constant, feed, gather, spread
from ..emit import Code, Plan, Value
from ..kinds import BOOL, FLOAT, INT, SINGLE, Array, Tuple, Type
from ..program import Program
from ..rewrite.forms import at, fail
from ..rules import Primitive, each, rule
from ..unify import NUMBERS
from .arrays import flat
from .memory import new_array, put, view
from .numbers import ARITHMETIC, BITWISE, C_UFUNCS, COMPARISONS, IN_PLACE, round_to
from .values import converted, given, retyped

BINARY = (*ARITHMETIC, *BITWISE, *COMPARISONS, op.pow)
TESTS = (np.isnan, np.isinf, np.isfinite)
UNARY = (*C_UFUNCS, *TESTS)
ON_BOOLEANS = {op.add: op.or_, op.mul: op.and_}


@Primitive
def _flatten(program: Program, operands: g.Tuple) -> Plan:
    inputs = spread([operands], 0)
    return gather([p if p.result in NUMBERS else program.apply(flat, [p]) for p in inputs])


@Primitive
def _common_length(program: Program, operands: g.Tuple) -> Plan:
    """Plan the length that the array operands share. Broadcasting is not supported."""
    lengths = [program.apply(len, [p]) for p in spread([operands], 0) if p.result not in NUMBERS]

    def emit(code: Code, first: Value, *others: Value) -> Value:
        for other in others:
            code.fail_if(code.builder.icmp_signed("!=", first, other))
        return first

    return feed(Plan(INT, emit), lengths)


@Primitive
def _apply_at(program: Program, function: g.Static, operands: g.Tuple, index: Any) -> Plan:
    args = function, operands, index
    wide = any(getattr(kind, "item", None) in (INT, FLOAT) for kind in operands.parts)
    items = []
    for operand in spread(args, 1):
        scalar = operand.result in NUMBERS
        item = operand if scalar else program.apply(at, [operand, argument(args, 2)])
        promoted = wide and item.result == SINGLE  # unlike a Python float, an array does not yield
        items.append(feed(converted(SINGLE, FLOAT), [item]) if promoted else item)
    if function.value in ON_BOOLEANS and all(item.result == BOOL for item in items):
        return program.apply(ON_BOOLEANS[function.value], items)
    return program.apply(function.value, items)


@Primitive
def _example(program: Program, function: g.Static, operands: g.Tuple) -> Plan:
    """Plan a value of the type that `_apply_at` gives, without calling anything."""
    return blank(_apply_at.plan(program, function, operands, INT).result)


@Primitive
def _shaped(program: Program, result: g.Vector, operands: g.Tuple) -> Plan:
    args: tuple[Type, ...] = result, operands
    for operand in spread(args, 1):
        if isinstance(operand.result, Array) and operand.result.ndim > 1:
            shape = [feed(p, [operand]) for p in spread([operand.result], 0)[1:]]
            return program.apply(view, [argument(args, 0), constant(0), *shape])
    return retyped(result)


def elementwise(function: Any, *operands: Any) -> Any:
    items = _flatten(operands)
    result = new_array(_example(function, items), _common_length(items))
    for i in range(len(result)):
        put(result, i, _apply_at(function, items, i))
    return _shaped(result, operands)


@rule(elementwise)
@Primitive
def on_scalars(program: Program, function: g.Static, *operands: g.Scalars) -> Plan:
    return program.apply(function.value, spread([function, Tuple(operands)], 1))


@rule(op.pow, np.power)
def _array_power(base: g.Array, exponent: g.Real) -> Any:
    return elementwise(_power, base, exponent)


def _power(base: Any, exponent: Any) -> Any:
    """Raise to a power, with the short cut that NumPy takes for arrays."""
    return base * base if exponent == 2 else base**exponent


@rule(each(*BINARY))
@Primitive
def array_first(program: Program, function: Any, a: g.Array, b: g.Operand) -> Plan:
    return program.plan(elementwise, function, a, b)


@rule(each(*BINARY))
@Primitive
def array_second(program: Program, function: Any, a: g.Operand, b: g.Array) -> Plan:
    return program.plan(elementwise, function, a, b)


@rule(each(*COMPARISONS))
def _list_against_number(compare: Any, a: g.Numeric, b: g.Number) -> Any:
    return elementwise(compare, a, b)  # as with a NumPy scalar, such as `np.max` gives


@rule(each(op.neg, op.invert, abs, *UNARY))
def _unary(function: Any, values: g.Numbers) -> Any:
    return elementwise(function, values)


@rule(IN_PLACE)
def _in_place(function: Any, array: g.Array, other: g.Operand) -> Any:
    flat(array)[:] = _same_kind(array, flat(elementwise(function, array, other)))
    return array


@Primitive
def _same_kind(program: Program, array: g.Array, result: g.Array) -> Plan:
    if not np.can_cast(result.dtype, array.dtype, "same_kind"):
        return program.apply(fail, [constant(TypeError)])
    return argument([array, result], 1)


def _maximum(a: Any, b: Any) -> Any:
    return a if a >= b or a != a else b


def _minimum(a: Any, b: Any) -> Any:
    return a if a <= b or a != a else b


def _both(a: Any, b: Any) -> Any:
    return bool(a) and bool(b)


def _either(a: Any, b: Any) -> Any:
    return bool(a) or bool(b)


def _choose(condition: Any, a: Any, b: Any) -> Any:
    return a if condition else b


def _clip(value: Any, low: Any, high: Any) -> Any:
    return _minimum(_maximum(value, low), high)


def _close(a: Any, b: Any, rtol: Any, atol: Any) -> Any:
    return (abs(a - b) <= atol + rtol * abs(b) and np.isfinite(b)) or a == b


@rule({np.add: op.add, np.subtract: op.sub, np.multiply: op.mul, np.divide: op.truediv})
@rule({np.power: op.pow, np.mod: op.mod, np.negative: op.neg, np.abs: abs, np.invert: op.invert})
@rule({np.equal: op.eq, np.not_equal: op.ne, np.less: op.lt, np.greater: op.gt})
@rule({np.less_equal: op.le, np.greater_equal: op.ge, np.maximum: _maximum, np.minimum: _minimum})
@rule({np.logical_and: _both, np.logical_or: _either, np.logical_not: op.not_})
def _universal(function: Any, *operands: g.Operands) -> Any:
    return elementwise(function, *operands)


@rule(np.where)
def _where(condition: g.Operand, a: g.Operand, b: g.Operand) -> Any:
    return elementwise(_choose, condition, a, b)


@rule(np.clip, "clip")
def _clip_all(a: g.Operand, a_min: Any = None, a_max: Any = None) -> Any:
    return elementwise(_clip, a, given(a_min, -np.inf), given(a_max, np.inf))


@rule(np.isclose)
def _is_close(a: g.Operand, b: g.Operand, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return elementwise(_close, a, b, rtol, atol)


@rule(np.allclose)
def _all_close(a: g.Operand, b: g.Operand, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return np.all(np.isclose(a, b, rtol, atol))


@rule(np.round, np.around, "round")
def _round(values: g.Numbers, decimals: g.Int = 0) -> Any:
    return elementwise(round_to, values, decimals)
