"""Arrays indexed by tuples, slices, lists of indices and masks."""

import operator
from typing import Any

import numpy as np

from .. import guards as g
from ..binding import argument, spread
from ..emit import Plan
from ..kinds import Tuple
from ..program import Program
from ..rewrite.forms import at, sequence
from ..rules import Primitive, rule
from .arrays import flat, to_array
from .memory import new_array, put, view
from .ranges import indices
from .values import parts, retyped


@rule(operator.getitem)
@Primitive
def get_nested(program: Program, array: g.Array, index: g.Nested) -> Plan:
    """`a[i, j]` is `a[i][j]` when `i` is an integer."""
    plan = argument([array], 0)
    for each in spread([array, index], 1):
        if isinstance(each.result, Tuple):  # within an index, a tuple counts as a list
            each = program.apply(sequence, [each])
        plan = program.apply(operator.getitem, [plan, each])
    return plan


@rule(operator.setitem)
@Primitive
def set_nested(program: Program, array: g.Array, index: g.Nested, value: Any) -> Plan:
    args = array, index, value
    plan = argument(args, 0)
    *outer, last = spread(args, 1)
    for each in outer:
        plan = program.apply(operator.getitem, [plan, each])
    return program.apply(operator.setitem, [plan, last, argument(args, 2)])


@rule(operator.getitem)
@Primitive
def whole(program: Program, array: g.Array, bounds: g.WholeSlice) -> Plan:
    return retyped(array)


@rule(operator.getitem)
def _window(array: g.Vector, bounds: g.UnitSlice) -> Any:
    start, _, count = parts(indices(bounds, len(array)))
    return view(array, start, count)


@rule(operator.getitem)
def _strided(array: g.Vector, bounds: g.Slice) -> Any:
    return array[indices(bounds, len(array))]  # a copy, where NumPy gives a view


@rule(operator.getitem, "take", np.take)
def take(array: g.Vector, chosen: g.Indices) -> Any:
    result = new_array(array, len(chosen))
    for i in range(len(result)):
        put(result, i, array[at(chosen, i)])
    return result


@rule("take", np.take)
def _take_from(items: g.Numeric, chosen: Any) -> Any:
    return np.asarray(items)[chosen]


@rule(operator.getitem)
def _masked(array: g.Vector, mask: g.Mask) -> Any:
    return take(array, _selected(array, mask))


@rule(operator.getitem)
def _from_view(items: g.View, index: g.Ordered) -> Any:
    return to_array(items)[index]  # only an array can be indexed so


@rule(operator.getitem)
def _column(array: g.Matrix, index: g.Pair) -> Any:
    rows, column = index
    return to_array([array[row, operator.index(column)] for row in _selected(array, rows)], array)


def _selected(array: Any, index: Any) -> Any:
    """Return the indices that a slice, mask or list selects."""
    return sequence(index)


@rule(_selected)
def _selected_by_slice(array: Any, bounds: g.Slice) -> Any:
    return indices(bounds, len(array))


@rule(_selected)
def _selected_by_mask(array: Any, mask: g.Mask) -> Any:
    if len(mask) != len(array):
        raise IndexError
    return np.flatnonzero(mask)


@rule(operator.setitem)
def _set_row(array: g.Matrix, index: g.Int, values: Any) -> None:
    array[index][:] = values


@rule(operator.setitem)
def _set_all(array: g.Vector, index: g.Present, value: g.Number) -> None:
    for i in _selected(array, index):
        array[operator.index(i)] = value


@rule(operator.setitem)
def _set_each(array: g.Vector, index: g.Present, values: g.Numeric) -> None:
    chosen, items = _selected(array, index), to_array(values)  # a copy, in case they overlap
    if len(items) != len(chosen) and len(items) != 1:
        raise ValueError
    for i in range(len(chosen)):
        array[operator.index(at(chosen, i))] = at(items, i if len(items) > 1 else 0)


@rule(np.flatnonzero)
def _flat_nonzero(values: g.Numbers) -> Any:
    items = flat(values)
    result, count = new_array(int, len(items)), 0
    for i in range(len(items)):
        put(result, count, i)  # outside the test, so that no branch is needed
        if at(items, i):
            count += 1
    return view(result, 0, count)


@rule(np.where, np.nonzero, "nonzero")
def _nonzero(values: g.Numeric) -> Any:
    return (np.flatnonzero(values),)


@rule(np.argwhere)
def _coordinates(values: g.Numeric) -> Any:
    found = np.flatnonzero(values)
    return view(found, 0, len(found), 1)
