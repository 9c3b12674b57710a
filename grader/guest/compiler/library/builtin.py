"""Python's built-in functions over iterables. Those that are lazy in Python give lists here."""

import itertools
import math
import operator
from typing import Any

from .. import guards as g
from ..binding import argument, constant, gather, spread
from ..emit import Plan
from ..kinds import Static, Tuple
from ..program import Program
from ..rewrite.forms import at, closure, compensated_sum, fail, fixed_item, sequence
from ..rules import Primitive, rule
from .values import keyed

NO_DEFAULT = object()
BEATS = {max: operator.gt, min: operator.lt}


@Primitive
def _default_or(program: Program, default: Any, error: g.Static) -> Plan:
    args = default, error
    if default == Static(NO_DEFAULT):
        return program.apply(fail, [argument(args, 1)])
    return argument(args, 0)


@rule(BEATS)
def _extreme(
    beats: Any, iterable: g.Iterable, *, key: Any = None, default: Any = NO_DEFAULT
) -> Any:
    items = sequence(iterable)
    if len(items) == 0:
        return _default_or(default, ValueError)
    best = at(items, 0)
    best_score = keyed(key, best)
    for i in range(1, len(items)):
        item = at(items, i)
        score = keyed(key, item)
        if beats(score, best_score):
            best = item
            best_score = score
    return best


@rule(BEATS)
def _extreme_of_two(beats: Any, a: g.Definite, b: g.Definite, *, key: Any = None) -> Any:
    return b if beats(keyed(key, b), keyed(key, a)) else a


@rule(BEATS)
def _extreme_of_more(beats: Any, a: Any, b: Any, c: Any, *more: Any, key: Any = None) -> Any:
    return _extreme(beats, (a, b, c, *more), key=key)


@rule(compensated_sum)
def _neumaier_sum(iterable: g.Floats, start: g.Real = 0) -> Any:
    total, lost = float(start), 0.0
    for item in iterable:
        rounded = total + item
        lost += (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
        total = rounded
    return total + lost if lost and math.isfinite(lost) else total


@rule(sum, compensated_sum)  # the line may sum other things too
def _sum(iterable: g.Iterable, start: Any = 0) -> Any:
    total = start
    for item in iterable:
        total = total + item
    return total


@rule(math.prod)
def _product(iterable: g.Iterable) -> Any:
    product = 1
    for item in iterable:
        product = product * item
    return product


@rule({any: True, all: False})
def decided_by(truth: Any, iterable: g.Iterable) -> Any:
    for item in iterable:
        if bool(item) == bool(truth):
            return bool(truth)
    return not truth


@rule(next)
def _next(items: g.List, default: Any = NO_DEFAULT) -> Any:
    return items.pop(0) if items else _default_or(default, StopIteration)


@rule(sorted)
def _sorted(iterable: g.Iterable, *, key: Any = None, reverse: Any = False) -> Any:
    items = list(iterable)
    items.sort(key=key, reverse=reverse)
    return items


@rule(reversed)
def _reversed(iterable: g.Iterable) -> Any:
    return list(iterable)[::-1]


@rule(enumerate)
def _enumerate(iterable: g.Iterable, start: g.Int = 0) -> Any:
    items = sequence(iterable)
    return [(start + i, at(items, i)) for i in range(len(items))]


@Primitive
def _map_parts(program: Program, function: g.Static, items: g.Tuple, *more: Any) -> Plan:
    """Plan a tuple of `function(item, *more)` for each item."""
    args = function, items, Tuple(more)
    return gather([program.apply(function.value, [p, *spread(args, 2)]) for p in spread(args, 1)])


@rule(zip)
def _zip(*iterables: Any, strict: Any = False) -> Any:
    columns = _map_parts(sequence, iterables)
    lengths = _map_parts(len, columns)
    if strict and min(lengths) != max(lengths):
        raise ValueError
    return [_map_parts(at, columns, i) for i in range(min(lengths))]


@rule(map)
def _map(function: Any, iterable: g.Iterable) -> Any:
    return [function(item) for item in iterable]


@rule(filter)
def _filter(function: Any, iterable: g.Iterable) -> Any:
    return [item for item in iterable if keyed(function, item)]


@rule(itertools.accumulate)
def _accumulate(iterable: g.Iterable) -> Any:
    totals = list(iterable)
    for i in range(1, len(totals)):
        totals[i] = totals[i - 1] + totals[i]
    return totals


@rule(operator.itemgetter)
@Primitive
def item_getter(program: Program, index: g.Static) -> Plan:
    return program.apply(closure, [constant(_get_fixed), argument([index], 0)])


def _get_fixed(index: Any, items: Any) -> Any:
    return fixed_item(items, index)
