"""NumPy's reductions, with its order of summation and its treatment of NaN."""

import bisect
import operator
from typing import Any

import numpy as np

from .. import guards as g
from ..rewrite.forms import at
from ..rules import each, rule
from .arrays import flat, to_array
from .builtin import decided_by
from .memory import put

LANES = 8  # NumPy sums this many interleaved series
BLOCK = 128  # and above this many numbers, it sums halves
LARGEST = dict.fromkeys((np.max, np.amax, "max"), operator.gt)
SMALLEST = dict.fromkeys((np.min, np.amin, "min"), operator.lt)


@rule(LARGEST, SMALLEST)
def _extreme(beats: Any, a: g.Numbers, axis: g.Nothing = None) -> Any:
    items = flat(a)
    if len(items) == 0:
        raise ValueError
    best = at(items, 0)
    has_nan = False
    for i in range(1, len(items)):
        item = at(items, i)
        has_nan |= item != item  # `or` would branch
        best = item if beats(item, best) else best
    return at(items, _first_nan(items)) if has_nan else best


@rule(dict.fromkeys((np.argmax, "argmax"), operator.gt))
@rule(dict.fromkeys((np.argmin, "argmin"), operator.lt))
def _position_of_extreme(beats: Any, a: g.Numbers, axis: g.Nothing = None) -> Any:
    items = flat(a)
    if len(items) == 0:
        raise ValueError
    best = at(items, 0)
    index, has_nan = 0, best != best
    for i in range(1, len(items)):
        item = at(items, i)
        has_nan |= item != item
        better = beats(item, best)
        index = i if better else index
        best = item if better else best
    return _first_nan(items) if has_nan else index


def _first_nan(items: Any) -> int:
    i = 0
    while at(items, i) == at(items, i):
        i += 1
    return i


@rule({np.nanmax: np.max, np.nanmin: np.min, np.nanmean: np.mean, np.nansum: np.sum})
def _without_nan(reduce: Any, a: g.Numeric) -> Any:
    return reduce([item for item in a if item == item])


@rule({np.nanargmax: np.nanmax, np.nanargmin: np.nanmin})
def _position_without_nan(reduce: Any, a: g.Numeric) -> Any:
    return list(a).index(reduce(a))


@rule({np.any: True, "any": True, np.all: False, "all": False})
def _any_or_all(truth: Any, a: g.Numbers, axis: g.Nothing = None) -> Any:
    return decided_by(truth, flat(a))


@rule(np.any, np.all, "any", "all")
def _truth(value: g.Number) -> Any:
    return bool(value)


@rule(np.max, np.amax, np.min, np.amin, np.sum)
def _only(value: g.Number) -> Any:
    return value


@rule(np.count_nonzero)
def _count_nonzero(a: g.Numbers) -> Any:
    return len(np.flatnonzero(a))


@rule(np.sum, "sum")
def _sum(a: g.Numbers, axis: g.Nothing = None) -> Any:
    items = flat(a)
    if len(items) > BLOCK:
        raise NotImplementedError
    whole = len(items) - len(items) % LANES
    total = _sum_of_lanes(items, whole) if whole else 0
    for i in range(whole, len(items)):
        total = total + at(items, i)
    return total


def _sum_of_lanes(items: Any, count: int) -> Any:
    lanes = [at(items, i) + 0 for i in range(LANES)]  # booleans become integers
    for i in range(LANES, count):
        put(lanes, i % LANES, at(lanes, i % LANES) + at(items, i))
    for i in range(LANES - 1):  # neighbours, then pairs of pairs
        lanes.append(at(lanes, 2 * i) + at(lanes, 2 * i + 1))
    return lanes[-1]


@rule(np.mean, np.average, "mean")
def _mean(a: g.Numbers, axis: g.Nothing = None) -> Any:
    return np.sum(a) / len(flat(a))


@rule(np.dot, "dot", operator.matmul)
def _dot(a: g.Numeric, b: g.Numeric) -> Any:
    return sum(np.multiply(a, b))


@rule(np.cumsum, "cumsum")
def _cumulative_sum(a: g.Numeric) -> Any:
    totals = to_array(a) + 0  # booleans become integers
    for i in range(1, len(totals)):
        put(totals, i, at(totals, i - 1) + at(totals, i))
    return totals


@rule(np.searchsorted, "searchsorted")
def _search_sorted(a: g.Numeric, v: g.Number, side: g.Text = "left") -> Any:
    return _bisect(side == "right", a, v)


@rule({bisect.bisect_right: True, bisect.bisect_left: False})
def _bisect(right: Any, a: g.Ordered, x: Any) -> Any:
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) >> 1
        if (not x < a[middle]) if right else a[middle] < x:
            low = middle + 1
        else:
            high = middle
    return low


REDUCTIONS = (np.max, np.amax, np.min, np.amin, np.argmax, np.argmin, np.sum, np.mean)
METHODS = {name: getattr(np, name) for name in ("max", "min", "argmax", "argmin", "sum", "mean")}


@rule(each(*REDUCTIONS), METHODS)
def _along_only_axis(reduce: Any, a: g.Numeric, axis: g.Int) -> Any:
    if axis not in (0, -1):
        raise IndexError
    return reduce(a)
