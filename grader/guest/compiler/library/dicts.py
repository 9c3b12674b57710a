"""Dicts, and what sets share with them. Keys are in a list, with a hash index if it is long."""

import copy
import operator
from collections import Counter, defaultdict
from typing import Any

from .. import guards as g
from .. import kinds
from ..binding import argument, constant, feed, gather
from ..emit import Plan
from ..kinds import INT, NONE, Static
from ..program import Program
from ..rewrite import forms
from ..rewrite.forms import at
from ..rules import Primitive, outlined, rule
from .lists import find
from .memory import as_item, list_like, push, put, truncate
from .values import parts, rest, retyped

FEW = 8  # keys that are searched in order
GOLDEN = 0x1E3779B97F4A7C15  # odd, with well-mixed bits


def _new(program: Program, cls: Any, origin: Any, factory: Plan) -> Plan:
    def guessed(role: str) -> Plan:
        return program.apply(forms.new_list, [constant(Static((origin, role)))])

    def fixed(item: Any) -> Plan:
        return feed(list_like.plan(program, kinds.List(item), INT), [constant(0), constant(0)])

    values = guessed("values") if cls is kinds.Dict else fixed(NONE)
    members = gather([guessed("keys"), values, fixed(INT), factory])
    return feed(retyped(cls(members.result.parts)), [members])


@rule({forms.new_dict: kinds.Dict, forms.new_set: kinds.Set, dict: kinds.Dict, set: kinds.Set})
@Primitive
def new_keyed(program: Program, cls: Any, origin: g.Static = "called") -> Plan:
    return _new(program, cls.value, origin, constant(None))


@rule(defaultdict)
@Primitive
def new_defaultdict(program: Program, factory: Any) -> Plan:
    return _new(program, kinds.Dict, factory, argument([factory], 0))


def digest(key: Any) -> Any:
    return int(key)


@rule(digest)
def _digest_text(key: g.Text) -> Any:
    return parts(key)[0]


@rule(digest)
def _digest_list(key: g.List) -> Any:
    return sum([digest(item) * (2 * i + 1) for i, item in enumerate(key)])  # made by `tuple`


@rule(digest)
def _digest_nothing(key: g.Empty) -> Any:
    return 0


@rule(digest)
def _digest_tuple(key: g.Tuple) -> Any:
    return digest(key[0]) + digest(rest(key)) * 1_000_003


def _probe(keys: Any, slots: Any, key: Any) -> int:
    """Return the slot that holds the key's index, or the free one (-1) where it belongs."""
    mask = len(slots) - 1
    slot = (digest(key) * GOLDEN >> 32) & mask
    while at(slots, slot) >= 0 and at(keys, at(slots, slot)) != key:
        slot = (slot + 1) & mask
    return int(slot)


@outlined
def _build_index(keys: Any, slots: Any) -> None:
    size = 4 * FEW
    while size < 4 * len(keys):
        size *= 2
    for _ in range(size):
        push(slots, -1)
    for i in range(len(keys)):
        put(slots, _probe(keys, slots, at(keys, i)), i)


def locate(table: Any, given: Any) -> int:
    """Return the key's position among the keys, or -1. The hash index is built on first use."""
    keys, _, slots, _ = parts(table)
    key = as_item(keys, given)
    if len(keys) <= FEW:
        return find(keys, key)
    if not slots:
        _build_index(keys, slots)
    return int(at(slots, _probe(keys, slots, key)))


def insert(table: Any, key: Any, value: Any) -> Any:
    """Add a key that is absent, and give the value as it is stored."""
    keys, values, slots, _ = parts(table)
    push(keys, key)
    push(values, value)
    last = len(keys) - 1
    if len(slots) >= 2 * len(keys):
        put(slots, _probe(keys, slots, at(keys, last)), last)
    else:
        truncate(slots, 0)
    return at(values, last)


def delete(table: Any, index: int) -> Any:
    keys, values, slots, _ = parts(table)
    truncate(slots, 0)
    keys.pop(index)
    return values.pop(index)


@rule(len)
def _length(table: g.Keyed) -> Any:
    return len(parts(table)[0])


@rule(forms.member)
def _contains(key: Any, table: g.Keyed) -> Any:
    return locate(table, key) >= 0


@rule("clear")
def _clear(table: g.Keyed) -> None:
    keys, values, slots, _ = parts(table)
    truncate(keys, 0)
    truncate(values, 0)
    truncate(slots, 0)


@rule(operator.getitem)
def _get_item(table: g.Dict, key: Any) -> Any:
    _, values, _, factory = parts(table)
    i = locate(table, key)
    return at(values, i) if i >= 0 else _missing(table, key, factory)


def _missing(table: Any, key: Any, factory: Any) -> Any:
    return insert(table, key, factory())


@rule(_missing)
def _missing_in_dict(table: Any, key: Any, factory: g.Nothing) -> Any:
    raise KeyError


@rule(_missing)
def _missing_in_counter(table: g.Counts, key: Any, factory: Any) -> Any:
    return 0


@rule(operator.setitem, forms.with_item)
def _set_item(table: g.Dict, key: Any, value: Any) -> Any:
    if (i := locate(table, key)) >= 0:
        put(parts(table)[1], i, value)
    else:
        insert(table, key, value)
    return table


@rule("get")
def _get(table: g.Dict, key: Any, default: Any = None) -> Any:
    i = locate(table, key)
    return at(parts(table)[1], i) if i >= 0 else default


@rule("setdefault")
def _set_default(table: g.Dict, key: Any, default: Any) -> Any:
    i = locate(table, key)
    return at(parts(table)[1], i) if i >= 0 else insert(table, key, default)


@rule("pop", operator.delitem)
def _pop(table: g.Dict, key: Any) -> Any:
    if (i := locate(table, key)) < 0:
        raise KeyError
    return delete(table, i)


@rule("pop")
def _pop_or(table: g.Dict, key: Any, default: Any) -> Any:
    i = locate(table, key)
    return delete(table, i) if i >= 0 else default


@rule("keys", forms.sequence)
def _keys(table: g.Dict) -> Any:
    return parts(table)[0]


@rule("values")
def _values(table: g.Dict) -> Any:
    return parts(table)[1]


@rule("items")
def _items(table: g.Dict) -> Any:
    keys, values, _, _ = parts(table)
    return [(at(keys, i), at(values, i)) for i in range(len(keys))]


@rule("update")
def _add_counts(table: g.Counts, other: g.Dict) -> None:
    for key, count in other.items():
        table[key] += count


@rule("update")
def _update(table: g.Dict, other: g.Dict) -> None:
    for key, value in other.items():
        table[key] = value


@rule(dict, "copy", copy.copy)
def _copy(table: g.Dict) -> Any:
    return dict(table.items())


@rule(dict)
def _from_pairs(pairs: g.Sequence) -> Any:
    return {pair[0]: pair[1] for pair in pairs}


@rule(Counter)
@Primitive
def new_counter(program: Program) -> Plan:
    return _new(program, kinds.Dict, Static(Counter), constant(Counter))


@rule(vars(dict)["fromkeys"])
def _from_keys(keys: g.Iterable, value: Any = None) -> Any:
    return dict([(key, value) for key in keys])  # noqa: C404  (`fromkeys` is what this defines)
