"""Arithmetic and mathematical functions of single numbers."""

import math
import operator as op
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core.typing import signature

from .. import guards as g
from ..binding import constant
from ..emit import F64, I1, I64, Code, Plan, Value
from ..kinds import BOOL, FLOAT, INT, SINGLE
from ..program import Program
from ..rewrite import forms
from ..rules import Primitive, each, rule
from .values import converted, retyped

ARITHMETIC = (op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod)
BITWISE = (op.and_, op.or_, op.xor, op.lshift, op.rshift)
COMPARISONS = (op.eq, op.ne, op.lt, op.le, op.gt, op.ge)
IN_PLACE = {getattr(op, f"i{f.__name__.rstrip('_')}"): f for f in (*ARITHMETIC, *BITWISE, op.pow)}
C_NAMES = ("exp", "log", "log2", "log10", "log1p", "expm1", "sqrt", "sin", "cos", "tanh", "fabs")
C_UFUNCS = {getattr(np, name): name for name in (*C_NAMES, "floor", "ceil", "rint")}
LARGEST_WITH_HALVES = 2.0**52  # every larger float is a whole number


@rule(each(*ARITHMETIC, *COMPARISONS))
@Primitive
def arithmetic(program: Program, function: Any, a: g.Real, b: g.Real) -> Plan:
    """Use Numba's arithmetic, which rounds and raises on a zero divisor as CPython's does."""
    kind = FLOAT if FLOAT in (a, b) or function.value is op.truediv else INT
    types = signature(BOOL if function.value in COMPARISONS else kind, kind, kind)

    def emit(code: Code, _: Value, x: Value, y: Value) -> Value:
        operands = code.cast(x, a, kind), code.cast(y, b, kind)
        return code.context.get_function(function.value, types)(code.builder, operands)

    return Plan(types.return_type, emit)


@rule(each(*BITWISE))
@Primitive
def bitwise(program: Program, function: Any, a: g.Int, b: g.Int) -> Plan:
    name = {op.lshift: "shl", op.rshift: "ashr"}.get(function.value, function.value.__name__)
    shift = function.value in (op.lshift, op.rshift)
    kind = BOOL if a == b == BOOL and not shift else INT

    def emit(code: Code, _: Value, x: Value, y: Value) -> Value:
        x, y = code.cast(x, a, kind), code.cast(y, b, kind)
        if shift:
            code.fail_if(code.builder.icmp_unsigned(">", y, I64(63)))
        return getattr(code.builder, name)(x, y)

    return Plan(kind, emit)


@Primitive
def call_c(program: Program, name: g.Static, *args: Any) -> Plan:
    """Call a function of doubles in the C library, as CPython's `math` does."""

    def emit(code: Code, _: Value, given: Value) -> Value:
        values = [code.cast(*each, FLOAT) for each in zip(code.parts(given), args, strict=True)]
        if name.value in ("sqrt", "fabs", "floor", "ceil", "rint"):
            return code.intrinsic(f"llvm.{name.value}.f64", F64, *values)
        call = code.intrinsic(name.value, F64, *values)
        # LLVM would otherwise turn `pow(x, 2)` into `x * x`, whose last bit can differ.
        call.callee.attributes.add("nobuiltin")
        return code.mark(call, "errno")

    return Plan(FLOAT, emit)


@rule({bool: BOOL, int: INT, float: FLOAT, math.trunc: INT})
@rule({np.bool_: BOOL, np.int64: INT, np.int32: INT, np.float64: FLOAT})
@Primitive
def convert(program: Program, kind: Any, value: g.Number = 0) -> Plan:
    return Plan(kind.value, lambda code, _, given: code.cast(given, value, kind.value))


@rule(float)
@Primitive
def parse_float(program: Program, text: g.Static) -> Plan:
    return constant(float(text.value))


@rule(op.index, ".value")  # an IntEnum is held as its value
@Primitive
def as_index(program: Program, value: g.Int) -> Plan:
    return converted(value, INT)


@rule(op.pos, "item", "copy", "sum", "max", "min")
@Primitive
def itself(program: Program, value: g.Real) -> Plan:
    return retyped(value)


@rule("item")
def _single_item(value: g.Single) -> Any:
    return float(value)


@rule(np.float32)
@Primitive
def narrowed(program: Program, value: g.Number) -> Plan:
    def emit(code: Code, given: Value) -> Value:
        rounded = code.builder.fptrunc(code.cast(given, value, FLOAT), ir.FloatType())
        return code.pack(SINGLE, [code.builder.fpext(rounded, F64), I1(1)])

    return Plan(SINGLE, emit)


@Primitive
def is_narrow(program: Program, value: g.Number) -> Plan:
    return Plan(BOOL, lambda code, given: code.part(given, 1) if value == SINGLE else I1(0))


@rule(each(*COMPARISONS))
def _compare_singles(compare: Any, a: g.Number, b: g.Number) -> Any:
    if is_narrow(a) or is_narrow(b):
        return compare(float(narrowed(a)), float(narrowed(b)))
    return compare(float(a), float(b))


@rule(op.pow, pow)
def _integer_power(base: g.Int, exponent: g.Int) -> Any:
    if exponent < 0 or abs(call_c("pow", base, exponent)) > 2.0**62:
        raise OverflowError  # Python would give a float or a long integer
    result = 1
    for _ in range(exponent):
        result *= base
    return result


@rule(op.pow, pow, math.pow)
def _power(base: g.Real, exponent: g.Real) -> Any:
    return _in_domain(call_c("pow", base, exponent), base)


@rule(each(*ARITHMETIC, op.pow))
def _single_arithmetic(function: Any, a: g.Number, b: g.Number) -> Any:
    """Compute in float32 if an operand is one. Rounding the float64 result gives the same value."""
    if is_narrow(a) or is_narrow(b):
        return narrowed(function(float(narrowed(a)), float(narrowed(b))))
    return function(float(a), float(b))


@rule(IN_PLACE)
@Primitive
def in_place(program: Program, function: Any, a: g.Immutable, b: g.Definite) -> Plan:
    plan = program.plan(function.value, a, b)
    return Plan(plan.result, lambda code, _, x, y: plan.emit(code, x, y))


@rule(op.neg)
def _negative(value: g.Number) -> Any:
    return value * -1


@rule(op.invert)
def _complement(value: g.Bool) -> Any:
    return not value  # as NumPy's booleans do; for Python's own, `~` is deprecated


@rule(abs)
def _integer_magnitude(value: g.Int) -> Any:
    return -value if value < 0 else int(value)


@rule(abs)
def _magnitude(value: g.Real) -> Any:
    return call_c("fabs", value)


@rule(abs)
def _single_magnitude(value: g.Single) -> Any:
    return -value if value < 0 else value


def _in_domain(result: float, argument: float) -> float:
    if not math.isfinite(result) and math.isfinite(argument):
        raise ArithmeticError
    return result


@rule({getattr(math, name): name for name in C_NAMES})
def _math(name: Any, value: g.Number) -> Any:
    return _in_domain(call_c(name, value), value)


@rule(C_UFUNCS)
def _ufunc(name: Any, value: g.Real) -> Any:
    return call_c(name, value)


@rule(C_UFUNCS)
def _single_ufunc(name: Any, value: g.Single) -> Any:
    return narrowed(call_c(name, value)) if is_narrow(value) else call_c(name, value)


@rule({math.floor: "floor", math.ceil: "ceil", round: "rint", forms.exact_round: "rint"})
def _to_integer(name: Any, value: g.Number) -> Any:
    return int(call_c(name, value))


@rule(np.round, np.around, "round")
def round_to(number: g.Number, decimals: g.Int = 0) -> Any:
    if decimals < 0:
        raise NotImplementedError
    scale = 10.0**decimals
    return np.rint(number * scale) / scale


@rule(round)
def _round_digits(number: g.Number, ndigits: g.Int) -> Any:
    return round_to(number, ndigits)


@rule(forms.exact_round)
def _round_exactly(number: g.Number, ndigits: g.Int) -> Any:
    """Round as Python does, correcting for scaling that makes an exact half, as in 0.15 * 10."""
    scale = 10.0**ndigits
    scaled = float(number) * scale
    if ndigits < 0 or LARGEST_WITH_HALVES < abs(scaled) < math.inf:
        raise NotImplementedError
    left_over = scaled - np.rint(scaled)
    lost_in_scaling = call_c("fma", number, scale, -scaled)
    if abs(left_over) == 0.5 and lost_in_scaling * left_over > 0:
        return (scaled + left_over) / scale
    return np.rint(scaled) / scale


@rule(divmod)
def _divmod(a: g.Number, b: g.Number) -> Any:
    return a // b, a % b


@rule(math.isnan, np.isnan)
def _is_nan(value: g.Number) -> Any:
    return value != value


@rule(math.isinf, np.isinf)
def _is_infinite(value: g.Number) -> Any:
    return abs(value) == math.inf


@rule(math.isfinite, np.isfinite)
def _is_finite(value: g.Number) -> Any:
    return abs(value) < math.inf


@rule(math.isclose)
def _is_close(a: g.Number, b: g.Number, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    x, y = float(a), float(b)
    gap = abs(x - y)
    near = gap <= abs(rel_tol * y) or gap <= abs(rel_tol * x) or gap <= abs_tol
    return x == y or (near and gap < math.inf)


@rule(op.index)
def _whole_number(value: g.Float) -> Any:
    """Recover an integer that shared a list or variable with floats, as in `[action, value]`."""
    if value != int(value):
        raise TypeError
    return int(value)
