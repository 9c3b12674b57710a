"""Lists and deques."""

import copy
import operator
from collections import deque
from typing import Any

from .. import guards as g
from ..binding import constant
from ..emit import Plan
from ..program import Program
from ..rewrite.forms import at, member, sequence
from ..rules import Primitive, each, rule
from .memory import drop_first, list_like, position, push, put, truncate
from .ranges import indices
from .values import keyed


@rule(bool)
@Primitive
def not_empty(program: Program, items: g.Collection) -> Plan:
    return program.apply(bool, [program.plan(len, items)])


@rule("append")
def _append_bounded(items: g.Bounded, value: Any) -> None:
    push(items, value)
    if len(items) > items.maxlen:
        drop_first(items)


rule("append")(push)


@rule(".maxlen")
@Primitive
def maxlen(program: Program, items: g.List) -> Plan:
    return constant(items.maxlen)


@rule(list, tuple, deque, iter)
def to_list(iterable: g.Iterable) -> Any:
    items = sequence(iterable)
    result = list_like(items, len(items))
    for i in range(len(items)):
        put(result, i, at(items, i))
    return result


@rule(list, deque)
def _empty_list() -> Any:
    return []


@rule("copy", copy.copy)
def _copy(items: g.List) -> Any:
    return to_list(items)


@rule(copy.deepcopy)
def _deep_copy(items: g.List) -> Any:
    return [copy.deepcopy(item) for item in items]


@rule(copy.copy, copy.deepcopy)
def _copy_number(value: g.Number) -> Any:
    return value


@rule(operator.getitem)
def _slice(items: g.Listed, bounds: g.Slice) -> Any:
    chosen = indices(bounds, len(items))
    result = list_like(items, len(chosen))
    for i in range(len(chosen)):
        put(result, i, at(items, at(chosen, i)))
    return result


@rule(operator.getitem)
def _tuple_item(items: g.Tuple, index: g.Int) -> Any:
    return sequence(items)[index]


@rule(operator.getitem)
def _get_by_float(items: g.Sequence, index: g.Float) -> Any:
    return items[operator.index(index)]


@rule(operator.setitem)
def _set_by_float(items: g.Mutable, index: g.Float, value: Any) -> None:
    items[operator.index(index)] = value


@rule("__getitem__")
def _get_item(items: Any, index: Any) -> Any:
    return items[index]


@rule("extend", operator.iadd)
def _extend(items: g.List, more: g.Iterable) -> Any:
    values = sequence(more)
    for i in range(len(values)):
        items.append(at(values, i))
    return items


@rule(operator.add)
def _concatenate(a: g.List, b: g.List) -> Any:
    return [*a, *b]


@rule(operator.mul)
def _repeat(items: g.List, times: g.Int) -> Any:
    result = list_like(items, 0)
    for _ in range(times):
        result.extend(items)
    return result


@rule(operator.eq)
def _lists_equal(a: g.List, b: g.List) -> Any:
    return len(a) == len(b) and _matching(a, b) == len(a)


@rule(each(operator.lt, operator.le, operator.gt, operator.ge))
def _order_lists(compare: Any, a: g.List, b: g.List) -> Any:
    i = _matching(a, b)
    return compare(at(a, i), at(b, i)) if i < len(a) and i < len(b) else compare(len(a), len(b))


def _matching(a: Any, b: Any) -> int:
    """Return how many items are equal from the start."""
    i = 0
    while i < len(a) and i < len(b) and at(a, i) == at(b, i):
        i += 1
    return i


def find(items: Any, value: Any) -> int:
    """Return the index of the first match, or -1."""
    for i in range(len(items)):
        if at(items, i) == value:
            return i
    return -1


@rule(member)
def _contains(value: Any, items: g.Ordered) -> Any:
    return find(sequence(items), value) >= 0


@rule("index")
def _index(items: g.Ordered, value: Any) -> Any:
    if (i := find(sequence(items), value)) < 0:
        raise ValueError
    return i


@rule("count")
def _count(items: g.Ordered, value: Any) -> Any:
    return len([item for item in items if item == value])


@rule("pop", operator.delitem)
def _pop(items: g.List, index: g.Int = -1) -> Any:
    start = position(items, index)
    value = at(items, start)
    if start == 0:
        drop_first(items)
        return value
    for i in range(start + 1, len(items)):
        put(items, i - 1, at(items, i))
    truncate(items, len(items) - 1)
    return value


@rule("popleft")
def _pop_first(items: g.List) -> Any:
    return items.pop(0)


@rule("remove")
def _remove(items: g.List, value: Any) -> None:
    items.pop(items.index(value))


@rule("clear")
def _clear(items: g.List) -> None:
    truncate(items, 0)


def swap(items: Any, i: int, j: int) -> None:
    first = at(items, i)
    put(items, i, at(items, j))
    put(items, j, first)


@rule("reverse")
def _reverse(items: g.List) -> None:
    for i in range(len(items) // 2):
        swap(items, i, len(items) - 1 - i)


@rule("sort")
def sort(items: g.Flat, *, key: Any = None, reverse: Any = False) -> None:
    """Sort by insertion, which is stable and quick for a handful of items."""
    keys = [keyed(key, item) for item in items]
    for end in range(1, len(items)):
        i = end
        while i and (at(keys, i - 1) < at(keys, i) if reverse else at(keys, i) < at(keys, i - 1)):
            swap(keys, i, i - 1)
            swap(items, i, i - 1)
            i -= 1
