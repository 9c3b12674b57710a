"""Primitives that make, read and write lists and arrays."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir

from .. import guards as g
from .. import kinds
from ..binding import argument, spread
from ..emit import CAPACITY, F64, HEADER, I1, I8, I64, ITEMS, LENGTH, WORD, Arena, Code, Plan, Value
from ..kinds import ADDRESS, BOOL, INT, NONE, SINGLE, Array, List, Type, leaves
from ..program import Program
from ..rewrite import forms
from ..rules import Primitive, rule
from ..unify import admit

FIRST_CAPACITY = 16


@rule(len)
@Primitive
def length(program: Program, items: g.Sequence) -> Plan:
    if isinstance(items, List):
        return Plan(INT, lambda code, value: code.header(value, LENGTH))
    parts = spread([items], 0)
    return parts[2] if items == kinds.RANGE else parts[1]


def _size(kind: Type) -> int:
    """Return the bytes that each item takes."""
    return int(kind.dtype.itemsize) if isinstance(kind, Array) else WORD * len(leaves(kind.item))


def _slot(code: Code, kind: Type, items: Value, index: Value) -> Value:
    start = code.header(items, ITEMS) if isinstance(kind, List) else code.part(items, 0)
    return code.offset(start, index, _size(kind))


def _element(kind: Type) -> Any:
    if kind.dtype.kind == "f":
        return F64 if kind.dtype.itemsize == WORD else ir.FloatType()
    return ir.IntType(8 * kind.dtype.itemsize)


@rule(forms.at)
@Primitive
def at(program: Program, items: g.Sequence, index: Any) -> Plan:
    def emit(code: Code, value: Value, i: Value) -> Value:
        build = code.builder
        if items == kinds.RANGE:
            return build.add(code.part(value, 0), build.mul(code.part(value, 1), i))
        if not isinstance(items, Array):
            return code.load(items.item, _slot(code, items, value, i), "item")
        if items.ndim > 1:
            shape = code.parts(value)[2:]
            for extent in shape:
                i = build.mul(i, extent)
            return code.pack(items.item, [_slot(code, items, value, i), *shape])
        raw = build.load(_slot(code, items, value, i), typ=_element(items))
        code.mark(raw, f"item {raw.type}")
        if items.item == SINGLE:
            return code.pack(SINGLE, [build.fpext(raw, F64), I1(1)])
        if items.item == INT:
            return (build.zext if items.dtype.kind == "u" else build.sext)(raw, I64)
        return build.icmp_unsigned("!=", raw, I8(0)) if items.item == BOOL else raw

    return Plan(items.item, emit)


@Primitive
def as_item(program: Program, items: g.List, value: Any) -> Plan:
    """Convert the value to the list's item type."""
    unwrap = isinstance(value, kinds.Maybe) and not isinstance(items.item, kinds.Maybe)
    admit(items, value.parts[1] if unwrap and items.site is None else value)
    return Plan(items.item, lambda code, _, given: code.cast(given, value, items.item))


@Primitive
def put(program: Program, items: g.Mutable, index: Any, value: Any) -> Plan:
    """Store at an index that is known to be in range."""
    if isinstance(items, Array):
        return program.plan(_put_number, items, index, value)
    convert = as_item.plan(program, items, value)

    def emit(code: Code, target: Value, i: Value, given: Value) -> None:
        item = convert.emit(code, target, given)
        code.store(items.item, item, _slot(code, items, target, i), "item")
        if ADDRESS in leaves(items.item):
            code.keep_for(code.part(target, 0))

    return Plan(NONE, emit)


@Primitive
def _put_number(program: Program, items: g.Vector, index: Any, value: g.Number) -> Plan:
    def emit(code: Code, target: Value, i: Value, given: Value) -> None:
        build, element = code.builder, _element(items)
        raw = code.cast(given, value, kinds.SCALAR_OF_KIND[items.dtype.kind])
        if raw.type != element:
            narrow = build.fptrunc if items.item == SINGLE else build.trunc
            raw = (build.zext if items.item == BOOL else narrow)(raw, element)
        code.mark(build.store(raw, _slot(code, items, target, i)), f"item {element}")

    return Plan(NONE, emit)


@Primitive
def position(program: Program, items: g.Sequence, index: g.Int) -> Plan:
    """Turn an index that may be negative into one counted from the start."""

    def emit(code: Code, value: Value, given: Value) -> Value:
        build, i = code.builder, code.cast(given, index, INT)
        count, usual = length.plan(program, items).emit(code, value), build.block
        with build.if_then(build.icmp_unsigned(">=", i, count), likely=False):
            wrapped = build.add(i, count)
            code.fail_if(build.icmp_unsigned(">=", wrapped, count), IndexError)
            unusual = build.block
        result = build.phi(I64)
        result.add_incoming(i, usual)
        result.add_incoming(wrapped, unusual)
        return result

    return Plan(INT, emit)


@rule(operator.getitem)
@Primitive
def get_item(program: Program, items: g.Sequence, index: g.Int) -> Plan:
    return program.apply(at, [argument([items], 0), program.plan(position, items, index)])


@rule(operator.setitem)
@Primitive
def set_item(program: Program, items: g.Flat, index: g.Int, value: Any) -> Plan:
    args = items, index, value
    offset = program.apply(position, [argument(args, 0), argument(args, 1)])
    return program.apply(put, [argument(args, 0), offset, argument(args, 2)])


def _make_list(code: Code, kind: Type, count: Value, capacity: Value) -> Value:
    words = code.builder.mul(capacity, I64(len(leaves(kind.item))))
    start = code.allocate(code.builder.add(words, I64(HEADER)))
    items = code.pack(kind, [start])
    code.set_header(items, LENGTH, count)
    code.set_header(items, CAPACITY, capacity)
    code.set_header(items, ITEMS, code.offset(start, HEADER))
    return items


@rule(forms.new_list)
@Primitive
def new_list(program: Program, origin: g.Static, *items: Any) -> Plan:
    site = program.site(origin)
    kind = List(site.item, site)
    puts = [put.plan(program, kind, INT, item) for item in items]

    def emit(code: Code, _: Value, given: Value) -> Value:
        result = _make_list(code, kind, I64(len(items)), I64(len(items) or FIRST_CAPACITY))
        for i, plan in enumerate(puts):
            plan.emit(code, result, I64(i), code.part(given, i))
        return result

    return Plan(kind, emit)


@Primitive
def list_like(program: Program, items: g.Sequence, count: Any) -> Plan:
    """Make a list of `count` unset items, of the type that `items` holds."""
    kind = List(items.item, getattr(items, "site", None))
    return Plan(kind, lambda code, _, n: _make_list(code, kind, n, n))


@Primitive
def push(program: Program, items: g.List, value: Any) -> Plan:
    store = put.plan(program, items, INT, value)

    def emit(code: Code, target: Value, given: Value) -> None:
        build, count = code.builder, code.header(target, LENGTH)
        is_full = build.icmp_signed("==", count, code.header(target, CAPACITY))
        with build.if_then(is_full, likely=False):
            capacity = build.add(build.add(count, count), I64(FIRST_CAPACITY))
            memory = code.allocate(capacity, _size(items))
            code.copy(memory, code.header(target, ITEMS), build.mul(count, I64(_size(items))))
            code.set_header(target, ITEMS, memory)
            code.set_header(target, CAPACITY, capacity)
            code.keep_for(code.part(target, 0))
        store.emit(code, target, count, given)
        code.set_header(target, LENGTH, build.add(count, I64(1)))

    return Plan(NONE, emit)


@Primitive
def truncate(program: Program, items: g.List, count: Any) -> Plan:
    return Plan(NONE, lambda code, target, n: code.set_header(target, LENGTH, n))


@Primitive
def drop_first(program: Program, items: g.List) -> Plan:
    def emit(code: Code, target: Value) -> None:
        code.set_header(target, ITEMS, _slot(code, items, target, I64(1)))
        for word in (LENGTH, CAPACITY):
            code.set_header(target, word, code.builder.sub(code.header(target, word), I64(1)))

    return Plan(NONE, emit)


def dtype_of(like: Type) -> Any:
    """Return the dtype that a dtype, number, array or nested list stands for."""
    if isinstance(like, Array):
        return like.dtype
    if isinstance(like, kinds.Static):
        return np.dtype(like.value)
    return dtype_of(like.item) if g.is_sequence(like) else np.dtype(kinds.DTYPE_OF_SCALAR[like])


@Primitive
def new_array(program: Program, like: g.Typed, *shape: g.Ints) -> Plan:
    """Make an array whose items are not yet set."""
    kind = Array(dtype_of(like), len(shape))

    def emit(code: Code, _: Value, given: Value) -> Value:
        extents, count = code.parts(given), I64(1)
        for extent in extents:
            code.fail_if(code.builder.icmp_signed("<", extent, I64(0)), ValueError)
            count = code.builder.mul(count, extent)
        return code.pack(kind, [code.allocate(count, _size(kind)), *extents])

    return Plan(kind, emit)


@Primitive
def view(program: Program, array: g.Array, start: Any, *shape: g.Ints) -> Plan:
    """View the array's memory from index `start` on, in another shape. Nothing is checked."""
    kind = Array(array.dtype, len(shape))

    def emit(code: Code, value: Value, first: Value, extents: Value) -> Value:
        return code.pack(kind, [_slot(code, array, value, first), *code.parts(extents)])

    return Plan(kind, emit)


@Primitive
def start_step(program: Program) -> Plan:
    """Free every temporary value, unless something that lasts points to one."""

    def emit(code: Code) -> None:
        base = code.builder.select(code.get(Arena.KEPT), code.get(Arena.TOP), code.get(Arena.BASE))
        code.set(Arena.BASE, base)
        code.set(Arena.TOP, base)
        code.set(Arena.KEPT, I1(0))
        # The memory is about to hold values of other types, so no access may move past here.
        code.builder.fence("seq_cst", "singlethread")

    return Plan(NONE, emit)


@Primitive
def has_space(program: Program) -> Plan:
    def emit(code: Code) -> Value:
        return code.builder.icmp_unsigned("<", code.get(Arena.BASE), code.get(Arena.CROWDED))

    return Plan(BOOL, emit)


@Primitive
def list_from_row(program: Program, rows: g.Matrix, index: Any, capacity: g.Static) -> Plan:
    """Make a list from a row of its length and its items. A copy of fixed size needs no loop."""
    kind, size = List(INT), capacity.value

    def emit(code: Code, table: Value, i: Value, _: Value) -> Value:
        row = code.offset(code.part(table, 0), i, WORD * (1 + size))
        count = code.load(INT, row, "moves")
        count.set_metadata("range", code.builder.module.add_metadata([I64(0), I64(size + 1)]))
        result = _make_list(code, kind, count, I64(size))
        for slot in range(size):
            item = code.load(INT, row, "moves", 1 + slot)
            code.store(INT, item, code.part(result, 0), "item", HEADER + slot)
        return result

    return Plan(kind, emit)
