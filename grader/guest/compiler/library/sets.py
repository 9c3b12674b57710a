"""Sets."""

import operator
from typing import Any

from .. import guards as g
from ..rewrite import forms
from ..rules import rule
from .dicts import delete, insert, locate
from .values import parts

SMALLEST_TABLE = 8


@rule(forms.sequence)
def _in_order(items: g.Set) -> Any:
    """Return small integers in order, as CPython does. Its order of other items is not copied."""
    ordered = sorted(parts(items)[0])
    if ordered and not 0 <= ordered[0] <= operator.index(ordered[-1]) < SMALLEST_TABLE:
        raise NotImplementedError
    return ordered


@rule("add")
def _add(items: g.Set, item: Any) -> None:
    if item not in items:
        insert(items, item, None)


@rule("update", operator.ior)
def _update(items: g.Set, more: g.Iterable) -> Any:
    for item in _members(more):
        items.add(item)
    return items


def _members(items: Any) -> Any:
    """Return the items in any order."""
    return items


@rule(_members)
def _members_of_set(items: g.Set) -> Any:
    return parts(items)[0]


@rule(set, frozenset)
def _from_items(items: g.Iterable) -> Any:
    return _update(set(), items)


@rule("discard")
def _discard(items: g.Set, item: Any) -> None:
    if (i := locate(items, item)) >= 0:
        delete(items, i)


@rule("remove")
def _remove(items: g.Set, item: Any) -> None:
    if item not in items:
        raise KeyError
    items.discard(item)


@rule(operator.sub, "difference")
def _difference(items: g.Set, other: g.Iterable) -> Any:
    return {item for item in _members(items) if item not in other}
