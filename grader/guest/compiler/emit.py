"""What a primitive uses to emit its few instructions: memory, the arena, failure and casts."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from .errors import GAVE_UP, STATUS
from .kinds import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    POINTER,
    SINGLE,
    TEXT,
    List,
    Maybe,
    Range,
    Struct,
    Type,
    View,
    leaves,
    text_number,
)

Value = Any  # an LLVM value
I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
F64 = ir.DoubleType()
WORD = 8  # bytes
MOST_ITEMS = 2**31  # of one allocation, so that its size in bytes cannot overflow
HEADER = 3  # words that a list points to
LENGTH, CAPACITY, ITEMS = range(HEADER)


class Arena(IntEnum):
    """The words that every function reaches through its hidden last argument."""

    TOP = 0  # the first free byte
    BASE = 1  # where this step's temporary values begin
    LIMIT = 2
    CROWDED = 3  # past here, return to Python to collect garbage
    ROOTS = 4  # the record of globals and class attributes
    KEPT = 5  # whether something older points into this step's values


class Plan(NamedTuple):
    """An operation's result type, and `emit(code, *arguments)` to produce the result."""

    result: Type
    emit: Callable[..., Value]


class Code:
    """The point in a function at which instructions are being added."""

    def __init__(self, context: Any, builder: Any, arena: Value = None) -> None:
        self.context = context
        self.builder = builder
        self.arena = arena or builder.function.args[-1]

    def null(self, kind: Type) -> Value:
        return self.context.get_value_type(kind)(None)

    def pack(self, kind: Type, parts: Sequence[Value]) -> Value:
        value = self.null(kind)
        for i, part in enumerate(parts):
            value = self.builder.insert_value(value, part, i)
        return value

    def part(self, value: Value, index: int) -> Value:
        return self.builder.extract_value(value, index)

    def parts(self, value: Value) -> list[Value]:
        return [self.part(value, i) for i in range(len(value.type.elements))]

    def offset(self, address: Value, count: Value, size: int = WORD) -> Value:
        if isinstance(count, int):
            if count == 0:
                return address
            count = I64(int(count))
        return self.builder.gep(address, [count], True, source_etype=ir.ArrayType(I8, size))

    def mark(self, instruction: Value, region: str) -> Value:
        """Tell LLVM that memory of one region is never reached as that of another."""
        add = self.builder.module.add_metadata
        node = add([region, add(["regions"]), I64(0)])
        instruction.set_metadata("tbaa", add([node, node, I64(0)]))
        return instruction

    def load(self, kind: Type, address: Value, region: str, word: int = 0) -> Value:
        if kind == NONE:
            return self.null(kind)
        if isinstance(kind, Struct):
            parts = []
            for part in kind.parts:
                parts.append(self.load(part, address, region, word))
                word += len(leaves(part))
            return self.pack(kind, parts)
        stored = {ADDRESS: POINTER, FLOAT: F64}.get(kind, I64)
        value = self.builder.load(self.offset(address, word), typ=stored)
        self.mark(value, f"{region} {stored}")
        return self.builder.trunc(value, I1) if kind == BOOL else value

    def store(self, kind: Type, value: Value, address: Value, region: str, word: int = 0) -> None:
        if isinstance(kind, Struct):
            for i, part in enumerate(kind.parts):
                self.store(part, self.part(value, i), address, region, word)
                word += len(leaves(part))
        elif kind != NONE:
            value = self.builder.zext(value, I64) if kind == BOOL else value
            stored = self.builder.store(value, self.offset(address, word))
            self.mark(stored, f"{region} {value.type}")

    def header(self, items: Value, word: int) -> Value:
        return self.load(ADDRESS if word == ITEMS else INT, self.part(items, 0), f"h{word}", word)

    def set_header(self, items: Value, word: int, value: Value) -> None:
        self.store(ADDRESS if word == ITEMS else INT, value, self.part(items, 0), f"h{word}", word)

    def get(self, word: Arena) -> Value:
        return self.load(BOOL if word == Arena.KEPT else ADDRESS, self.arena, "arena", word)

    def set(self, word: Arena, value: Value) -> None:
        self.store(BOOL if word == Arena.KEPT else ADDRESS, value, self.arena, "arena", word)

    def allocate(self, count: Value, size: int = WORD) -> Value:
        """Allocate `count` items of `size` bytes, which last until the step ends."""
        build = self.builder
        self.fail_if(build.icmp_unsigned(">", count, I64(MOST_ITEMS)))
        words = build.udiv(build.add(build.mul(count, I64(size)), I64(WORD - 1)), I64(WORD))
        start = self.get(Arena.TOP)
        end = build.gep(start, [words], source_etype=I64)
        self.fail_if(build.icmp_unsigned(">", end, self.get(Arena.LIMIT)))
        self.set(Arena.TOP, end)
        return start

    def keep_for(self, holder: Value) -> None:
        """Keep this step's values if `holder`, which now points to one, outlives the step."""
        older = self.builder.icmp_unsigned("<", holder, self.get(Arena.BASE))
        self.set(Arena.KEPT, self.builder.or_(self.get(Arena.KEPT), older))

    def copy(self, target: Value, source: Value, size: Value) -> None:
        self.intrinsic("llvm.memcpy.p0.p0.i64", ir.VoidType(), target, source, size, I1(0))

    def intrinsic(self, name: str, result: Any, *args: Value) -> Value:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def fail_if(self, condition: Value, error: Any = None) -> None:
        self.return_if(condition, I32(STATUS.get(error, GAVE_UP)))

    def return_if(self, condition: Value, status: Value) -> None:
        build = self.builder
        failed, going_on = build.append_basic_block("fail"), build.append_basic_block("ok")
        build.cbranch(condition, failed, going_on).set_weights([1, 100_000])
        build.position_at_end(failed)
        build.ret(status)
        build.position_at_end(going_on)

    def cast(self, value: Value, old: Type, new: Type) -> Value:
        """Convert to a type that `unify` chose, or take the value out of a `Maybe`."""
        if old == new or (isinstance(old, List) and isinstance(new, List)):
            return value
        if old in (NEVER, NONE):
            return self.null(new)
        if isinstance(new, Maybe) and not isinstance(old, Maybe):
            return self.pack(new, [I1(1), self.cast(value, old, new.parts[1])])
        if isinstance(old, Maybe) and not isinstance(new, Maybe):
            self.fail_if(self.builder.not_(self.part(value, 0)))
            return self.cast(self.part(value, 1), old.parts[1], new)
        if new == TEXT:
            return self.pack(TEXT, [I64(text_number(old.value))])
        if new == SINGLE:
            return self.pack(SINGLE, [self.cast(value, old, FLOAT), I1(0)])
        if isinstance(new, View):
            return self._view(value, old, new)
        if isinstance(new, Struct):
            changes = zip(self.parts(value), old.parts, new.parts, strict=True)
            return self.pack(new, [self.cast(*change) for change in changes])
        return self._number(value, old, new)

    def _number(self, value: Value, old: Type, new: Type) -> Value:
        build = self.builder
        if old == SINGLE:
            return self.cast(self.part(value, 0), FLOAT, new)
        if old == BOOL:
            return self.cast(build.zext(value, I64), INT, new)
        if new == BOOL:
            compare = build.icmp_signed if old == INT else build.fcmp_unordered
            return compare("!=", value, value.type(0))
        if new == FLOAT:
            return build.sitofp(value, F64)
        magnitude = self.intrinsic("llvm.fabs.f64", F64, value)
        self.fail_if(build.fcmp_unordered(">=", magnitude, F64(2.0**63)))
        return build.fptosi(value, I64)

    def _view(self, value: Value, old: Type, new: Type) -> Value:
        if isinstance(old, List):
            return self.pack(new, [self.header(value, ITEMS), self.header(value, LENGTH)])
        if isinstance(old, Range):
            start, step, length = self.parts(value)
            items = self.allocate(length)
            with cgutils.for_range(self.builder, length) as loop:
                item = self.builder.add(start, self.builder.mul(step, loop.index))
                self.store(INT, item, self.offset(items, loop.index), "item")
            return self.pack(new, [items, length])
        return value
