"""Primitives for tuples, None, strings and closures."""

import operator
from typing import Any

from .. import guards as g
from .. import kinds
from ..binding import argument, constant, feed, gather, spread
from ..emit import Code, Plan, Value
from ..errors import NotCompilable
from ..kinds import BOOL, NONE, TEXT, Static, Tuple, Type
from ..program import Program
from ..rewrite import forms
from ..rules import Primitive, each, rule


def retyped(kind: Type) -> Plan:
    """Plan the first argument as another type with the same parts."""
    return Plan(kind, lambda code, value, *_: value)


def converted(old: Type, new: Type) -> Plan:
    return Plan(new, lambda code, value, *_: code.cast(value, old, new))


@rule(forms.new_tuple)
@Primitive
def new_tuple(program: Program, *items: Any) -> Plan:
    return retyped(Tuple(items))


@rule(slice)
@Primitive
def new_slice(program: Program, start: Any, stop: Any, step: Any) -> Plan:
    kind = kinds.Slice([start, stop, step])
    return Plan(kind, lambda code, *bounds: code.pack(kind, bounds))


@rule(forms.closure)
@Primitive
def closure(program: Program, function: g.Static, *captured: Any) -> Plan:
    return Plan(kinds.Partial(captured, function.value), lambda code, _, values: values)


@Primitive
def parts(program: Program, value: Any) -> Plan:
    return retyped(Tuple(value.parts))


@Primitive
def value_of(program: Program, number: g.Static) -> Plan:
    return constant(number.value)


@Primitive
def rest(program: Program, items: g.Tuple) -> Plan:
    """Plan all items but the first."""
    return gather(spread([items], 0)[1:])


@Primitive
def picked(program: Program, items: g.Tuple, indices: g.Static) -> Plan:
    """Plan the items at these indices."""
    return gather([spread([items], 0)[index] for index in indices.value])


@Primitive
def given(program: Program, value: Any, default: Any) -> Plan:
    """Plan `default` if `value` is None. This is decided when compiling, so types may differ."""
    return argument([value, default], 1 if value == NONE else 0)


@Primitive
def keyed(program: Program, key: Any, value: Any) -> Plan:
    return argument([key, value], 1) if key == NONE else program.plan(operator.call, key, value)


@rule(forms.fixed_item)
@Primitive
def fixed_item(program: Program, items: g.Definite, index: g.Static) -> Plan:
    if isinstance(items, Tuple) and -len(items.parts) <= index.value < len(items.parts):
        return spread([items], 0)[int(index.value)]
    return program.apply(operator.getitem, [argument([items], 0), constant(index.value)])


@rule(len)
@Primitive
def tuple_length(program: Program, items: g.Tuple) -> Plan:
    return constant(len(items.parts))


@rule(forms.sequence)
@Primitive
def as_sequence(program: Program, items: g.Sequence) -> Plan:
    return retyped(items)


@rule(forms.sequence)
@Primitive
def tuple_as_sequence(program: Program, items: g.Tuple) -> Plan:
    return program.apply(forms.new_list, [constant(Static(items)), *spread([items], 0)])


@rule(forms.unpack)
@Primitive
def unpack(program: Program, items: g.Iterable, count: g.Static, more: g.Static) -> Plan:
    if isinstance(items, Tuple) and len(items.parts) == count.value:
        return retyped(items)
    inputs = [argument([items], 0), constant(count.value), constant(more.value)]
    return program.apply(_unpack, inputs)


def _unpack(items: Any, count: int, more: bool) -> Any:
    values = forms.sequence(items)
    if len(values) < count or (len(values) > count and not more):
        raise ValueError
    return values


@rule(operator.not_)
@Primitive
def negation(program: Program, value: Any) -> Plan:
    flip = Plan(BOOL, lambda code, truth: code.builder.not_(truth))
    return feed(flip, [program.plan(bool, value)])


@rule(bool)
@Primitive
def constant_truth(program: Program, value: g.Opaque) -> Plan:
    if isinstance(value, Static):
        return constant(bool(value.value))
    return constant(value != NONE)


@rule(bool)
def _maybe_truth(value: g.Maybe) -> Any:
    present, held = parts(value)
    return present and bool(held)


@rule(bool)
def _text_truth(value: g.Text) -> Any:
    return value != ""


@rule(operator.is_)
@Primitive
def identical(program: Program, a: Any, b: Any) -> Plan:
    def same_address(code: Code, x: Value, y: Value) -> Value:
        return code.builder.icmp_unsigned("==", code.part(x, 0), code.part(y, 0))

    if NONE in (a, b) and (isinstance(a, kinds.Maybe) or isinstance(b, kinds.Maybe)):
        present, _ = spread([a, b], 0 if b == NONE else 1)
        return program.apply(operator.not_, [present])
    if NONE in (a, b) or (isinstance(a, Static) and isinstance(b, Static)):
        return constant(a == b)
    if a == b and isinstance(a, kinds.List | kinds.Record):
        return Plan(BOOL, same_address)
    if a == b == BOOL or (kinds.is_text(a) and kinds.is_text(b)):
        return program.plan(operator.eq, a, b)
    raise NotCompilable("`is` is supported only for None, booleans, lists and objects.")


@rule(operator.eq)
def _equal_none(a: Any, b: g.Nothing) -> Any:
    return a is None


@rule(operator.eq)
def _none_equal(a: g.Nothing, b: Any) -> Any:
    return b is None


@rule(operator.eq)
def _maybe_equal(a: g.Maybe, b: Any) -> Any:
    present, held = parts(a)
    return held == b if present else b is None


@rule(operator.eq)
def _equal_maybe(a: Any, b: g.Maybe) -> Any:
    return b == a


@rule(operator.eq)
@Primitive
def text_equal(program: Program, a: g.Text, b: g.Text) -> Plan:
    def emit(code: Code, x: Value, y: Value) -> Value:
        first, second = code.cast(x, a, TEXT), code.cast(y, b, TEXT)
        return code.builder.icmp_signed("==", code.part(first, 0), code.part(second, 0))

    return Plan(BOOL, emit)


@rule(operator.ne)
@Primitive
def unequal(program: Program, a: g.NoArray, b: g.NoArray) -> Plan:
    same = program.plan(operator.eq, a, b)
    return program.apply(operator.not_ if same.result == BOOL else operator.invert, [same])


@rule(operator.eq)
def _tuples_equal(a: g.Tuple, b: g.Tuple) -> Any:
    return len(a) == len(b) and _same_items(a, b)


def _same_items(a: Any, b: Any) -> Any:
    return a[0] == b[0] and _same_items(rest(a), rest(b))


@rule(_same_items)
def _no_items(a: g.Empty, b: g.Empty) -> Any:
    return True


@rule(each(operator.lt, operator.le, operator.gt, operator.ge))
def _order_last(compare: Any, a: g.One, b: g.One) -> Any:
    return compare(a[0], b[0])


@rule(each(operator.lt, operator.le, operator.gt, operator.ge))
def _order_tuples(compare: Any, a: g.Tuple, b: g.Tuple) -> Any:
    return compare(rest(a), rest(b)) if a[0] == b[0] else compare(a[0], b[0])


@rule(operator.add)
def _join_tuples(a: g.Tuple, b: g.Tuple) -> Any:
    return (*a, *b)
