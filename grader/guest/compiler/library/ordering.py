"""NumPy's argsort."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import guards as g
from ..emit import I64, Code, Plan, Value
from ..kinds import POINTER, Array
from ..program import Program
from ..rules import Primitive, rule
from .arrays import to_array
from .lists import sort
from .memory import dtype_of

TABULATED = 5  # the longest array whose ties are ordered by asking NumPy


@cache
def _orders(dtype: Any) -> NDArray[np.int8]:
    """Tabulate NumPy's argsort of short arrays, by length and by their ranks read as digits."""
    table = np.zeros((TABULATED + 1, TABULATED**TABULATED, TABULATED), np.int8)
    for length in range(1, TABULATED + 1):
        ranks = np.indices((TABULATED,) * length).reshape(length, -1).T
        table[length, : len(ranks), :length] = np.argsort(ranks.astype(dtype, order="C"))
    return table


@Primitive
def _order_table(program: Program, like: g.Vector) -> Plan:
    table, kind = _orders(dtype_of(like)), Array(np.int8, 3)

    def emit(code: Code, _: Value) -> Value:
        address = code.builder.inttoptr(I64(table.ctypes.data), POINTER)
        return code.pack(kind, [address, *map(I64, table.shape)])

    return Plan(kind, emit)


@rule(np.argsort, "argsort")
def _argsort(a: g.Numeric, axis: g.Int = -1, kind: g.Nothing = None) -> Any:
    """Sort as NumPy's default does, whose order of ties depends on the processor."""
    values = np.asarray(a)
    if len(values) > TABULATED:
        order = np.argsort(values, kind="stable")
        if np.any(values[order[1:]] == values[order[:-1]]):
            raise NotImplementedError
        return order
    pattern = 0  # each value's rank, as a digit
    for value in values:
        if value != value:
            raise NotImplementedError
        pattern *= TABULATED
        for other in values:
            if other < value:
                pattern += 1
    return to_array(_order_table(values)[len(values), pattern, : len(values)], int)


@rule(np.argsort, "argsort")
def _stable_argsort(a: g.Numeric, axis: g.Int = -1, kind: g.Text = "stable") -> Any:
    if kind not in ("stable", "mergesort"):
        raise NotImplementedError
    order = np.arange(len(a))
    sort(order, key=a.__getitem__)
    return order
