"""Making, converting and rearranging arrays."""

import copy
import math
from typing import Any

import numpy as np

from .. import guards as g
from ..binding import constant, gather, spread
from ..emit import Plan
from ..program import Program
from ..rewrite.forms import at, sequence
from ..rules import Primitive, rule
from .memory import new_array, put, view
from .values import given, retyped


@rule(".shape", np.shape)
@Primitive
def shape_of(program: Program, array: g.Array) -> Plan:
    return gather(spread([array], 0)[1:])


@rule(".ndim")
@Primitive
def dimensions(program: Program, array: g.Array) -> Plan:
    return constant(array.ndim)


@rule(".dtype")
@Primitive
def dtype(program: Program, array: g.Array) -> Plan:
    return constant(array.dtype)


@rule(".size", np.size)
def _length(items: g.Numeric) -> Any:
    return len(items)


@rule(".size", np.size)
def _size(array: g.Matrix) -> Any:
    return math.prod(array.shape)


@rule(np.asarray, np.asanyarray, np.atleast_1d, np.ravel, "ravel", ".T", ".flat")
@Primitive
def same_vector(program: Program, array: g.Vector) -> Plan:
    return retyped(array)


@rule(np.asarray)
def _same_matrix(array: g.Matrix) -> Any:
    return array


@rule(np.ravel, "ravel", ".flat")
def _ravel(array: g.Matrix) -> Any:
    return view(array, 0, array.size)


def flat(values: Any) -> Any:
    """Return the numbers of an array or other sequence, in one dimension."""
    return np.ravel(values)


@rule(flat)
@Primitive
def already_flat(program: Program, values: g.Numeric) -> Plan:
    return program.plan(sequence, values)


@rule("reshape", np.reshape)
def _reshape_to_row(array: g.Array, length: g.Int) -> Any:
    return flat(array) if length == -1 else _reshape(array, (length,))


@rule("reshape")
def _reshape_by_parts(array: g.Array, *shape: g.Ints) -> Any:
    return _reshape(array, shape)


@rule("reshape", np.reshape)
def _reshape(array: g.Array, shape: g.Ints) -> Any:
    if min(shape) < 0 or math.prod(shape) != array.size:
        raise NotImplementedError
    return view(array, 0, *shape)


@rule(np.asarray)
@Primitive
def as_dtype(program: Program, array: g.Array, dtype: g.Static) -> Plan:
    return retyped(array) if array.dtype == dtype.value else program.plan("astype", array, dtype)


@rule(np.array, np.asarray, np.asanyarray, np.atleast_1d, np.ravel, np.copy, "astype")
def to_array(values: g.Numeric, dtype: Any = None, *, copy: Any = True) -> Any:
    items = sequence(values)
    result = new_array(given(dtype, items), len(items))
    for i in range(len(items)):
        put(result, i, at(items, i))
    return result


@rule(np.array, np.copy, "astype")
def _copy_matrix(array: g.Matrix, dtype: Any = None) -> Any:
    return view(to_array(flat(array), dtype), 0, *array.shape)


@rule(np.array, np.asarray)
def _from_rows(rows: g.Listed, dtype: Any = None) -> Any:
    result = new_array(given(dtype, flat(rows[0])), len(rows), len(rows[0]))
    for i in range(len(rows)):
        result[i] = rows[i]
    return result


@rule("copy", copy.copy, copy.deepcopy)
def _copy(array: g.Array) -> Any:
    return np.array(array)


@rule("flatten")
def _flatten(array: g.Array) -> Any:
    return to_array(flat(array))


@rule("tolist")
def _to_list(array: g.Vector) -> Any:
    return [item.item() for item in array]


@rule("item", np.ndarray.item, int, float)
def _only_item(array: g.Array) -> Any:
    if array.size != 1:
        raise ValueError
    return flat(array)[0].item()


@rule(bool)
def _truth(array: g.Array) -> Any:
    return bool(array.item())


def empty(shape: Any, like: Any) -> Any:
    return new_array(like, *shape)


@rule(empty)
def _empty_vector(length: g.Int, like: Any) -> Any:
    return new_array(like, int(length))


@rule("fill")
def fill(array: g.Array, value: g.Number) -> Any:
    items = flat(array)
    for i in range(len(items)):
        put(items, i, value)
    return array


@rule(np.full)
def _full(shape: Any, fill_value: g.Number, dtype: Any = None) -> Any:
    return fill(empty(shape, given(dtype, fill_value)), fill_value)


@rule({np.zeros: 0, np.empty: 0, np.ones: 1})
def _filled(value: Any, shape: Any, dtype: Any = float) -> Any:
    return fill(empty(shape, dtype), value)


@rule(np.full_like)
def _full_like(a: g.Typed, fill_value: g.Number, dtype: Any = None) -> Any:
    return fill(empty(np.asarray(a).shape, given(dtype, a)), fill_value)


@rule({np.zeros_like: 0, np.empty_like: 0, np.ones_like: 1})
def _filled_like(value: Any, a: g.Typed, dtype: Any = None) -> Any:
    return _full_like(a, value, dtype)


@rule(np.arange)
def _arange(*bounds: g.Ints, dtype: Any = None) -> Any:
    return to_array(range(*bounds), dtype)


@rule(np.delete)
def _delete_one(array: g.Numeric, index: g.Int) -> Any:
    items = list(array)
    items.pop(index)
    return to_array(items, array)


@rule(np.delete)
def _delete(array: g.Numeric, chosen: g.Ordered) -> Any:
    keep = np.ones(len(array), bool)
    keep[chosen] = False
    return to_array(array)[keep]


@rule(np.asarray, np.array)
def _number(value: g.Number) -> Any:
    return value
