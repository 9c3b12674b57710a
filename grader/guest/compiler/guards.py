"""Annotations that limit a rule's parameter to some types."""

import random
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from . import kinds
from .kinds import BOOL, FLOAT, INT, NONE, SINGLE, Type
from .unify import NUMBERS

OPAQUE = (kinds.Static, kinds.Stream, kinds.Partial)


def of(*classes: type) -> Callable[[Type], bool]:
    return lambda kind: isinstance(kind, classes)


def among(*types: Type) -> Callable[[Type], bool]:
    return lambda kind: kind in types


def is_vector(kind: Type) -> bool:
    return isinstance(kind, kinds.Array) and kind.ndim == 1


def is_sequence(kind: Type) -> bool:
    return isinstance(kind, kinds.List | kinds.Array | kinds.View | kinds.Range)


def is_numeric(kind: Type) -> bool:
    """Return whether NumPy would make a 1-D array of it."""
    if isinstance(kind, kinds.Tuple):
        return all(part in NUMBERS for part in kind.parts)
    return is_sequence(kind) and kind.item in NUMBERS


def is_operand(kind: Type) -> bool:
    return kind in NUMBERS or is_numeric(kind) or isinstance(kind, kinds.Array)


def is_iterable(kind: Type) -> bool:
    return is_sequence(kind) or isinstance(kind, kinds.Tuple | kinds.Dict | kinds.Set)


def is_counter(kind: Type) -> bool:
    return isinstance(kind, kinds.Dict) and kind.parts[3] == kinds.Static(Counter)


def has_dtype(kind: Type) -> bool:
    """Return whether it is a known dtype, a number, or nested sequences of numbers."""
    if isinstance(kind, kinds.Static):
        named = isinstance(kind.value, type | str | np.dtype)
        return named and np.dtype(kind.value).name in kinds.DTYPES
    return has_dtype(kind.item) if is_sequence(kind) else kind in NUMBERS


def holding(item: Type) -> Callable[[Type], bool]:
    return lambda kind: is_sequence(kind) and kind.item == item


def holds_floats(kind: Type) -> bool:
    """Return whether its items could be Python's own floats, which an array's are not."""
    if isinstance(kind, kinds.Tuple):
        return FLOAT in kind.parts and {*kind.parts} <= {INT, FLOAT}
    return isinstance(kind, kinds.List | kinds.View) and kind.item == FLOAT


def sized(*lengths: int) -> Callable[[Type], bool]:
    return lambda kind: isinstance(kind, kinds.Tuple) and len(kind.parts) in lengths


def stream(*classes: type) -> Callable[[Type], bool]:
    return lambda kind: isinstance(kind, kinds.Stream) and kind.tag in classes


Nothing = Annotated[Any, among(NONE)]
Definite = Annotated[Any, lambda kind: not isinstance(kind, kinds.Maybe)]
Present = Annotated[Any, lambda kind: kind != NONE and not isinstance(kind, kinds.Maybe)]
Maybe = Annotated[Any, of(kinds.Maybe)]
Static = Annotated[Any, of(kinds.Static)]
Text = Annotated[Any, kinds.is_text]
Shown = Annotated[Any, lambda kind: kinds.is_text(kind) or kind == kinds.Static(kinds.Message)]
Opaque = Annotated[Any, lambda kind: kind == NONE or isinstance(kind, OPAQUE)]
Bool = Annotated[Any, among(BOOL)]
Int = Annotated[Any, among(BOOL, INT)]
Float = Annotated[Any, among(FLOAT)]
Real = Annotated[Any, among(BOOL, INT, FLOAT)]
Single = Annotated[Any, among(SINGLE)]
Number = Annotated[Any, among(*NUMBERS)]

Tuple = Annotated[Any, of(kinds.Tuple)]
Empty = Annotated[Any, sized(0)]
One = Annotated[Any, sized(1)]
Pair = Annotated[Any, sized(2)]
Ints = Annotated[Any, lambda kind: isinstance(kind, kinds.Tuple) and set(kind.parts) == {INT}]
Slice = Annotated[Any, of(kinds.Slice)]
WholeSlice = Annotated[Any, among(kinds.Slice([NONE] * 3))]
UnitSlice = Annotated[Any, lambda kind: isinstance(kind, kinds.Slice) and kind.parts[2] == NONE]
List = Annotated[Any, of(kinds.List)]
Bounded = Annotated[Any, lambda kind: isinstance(kind, kinds.List) and kind.maxlen is not None]
View = Annotated[Any, of(kinds.View)]
Dict = Annotated[Any, of(kinds.Dict)]
Counts = Annotated[Any, is_counter]
Set = Annotated[Any, of(kinds.Set)]
Keyed = Annotated[Any, of(kinds.Dict, kinds.Set)]
Record = Annotated[Any, of(kinds.Record)]
Immutable = Annotated[Any, lambda kind: kind in NUMBERS or isinstance(kind, kinds.Tuple)]
Settings = Annotated[Any, lambda kind: isinstance(kind, kinds.Record) and kind.tag.cls is dict]
Sequence = Annotated[Any, is_sequence]
Listed = Annotated[Any, of(kinds.List, kinds.View, kinds.Range)]
Ordered = Annotated[Any, of(kinds.List, kinds.View, kinds.Range, kinds.Array, kinds.Tuple)]
Collection = Annotated[Any, lambda kind: is_iterable(kind) and not isinstance(kind, kinds.Array)]
Mutable = Annotated[Any, of(kinds.List, kinds.Array)]
Flat = Annotated[Any, lambda kind: isinstance(kind, kinds.List) or is_vector(kind)]
Iterable = Annotated[Any, is_iterable]

Array = Annotated[Any, of(kinds.Array)]
NoArray = Annotated[Any, lambda kind: not isinstance(kind, kinds.Array)]
Vector = Annotated[Any, is_vector]
Matrix = Annotated[Any, lambda kind: isinstance(kind, kinds.Array) and kind.ndim > 1]
Numeric = Annotated[Any, is_numeric]
Numbers = Annotated[Any, lambda kind: is_numeric(kind) or isinstance(kind, kinds.Array)]
Nested = Annotated[
    Any, lambda kind: isinstance(kind, kinds.Tuple) and {*kind.parts[:-1]} <= {INT, FLOAT}
]
Operand = Annotated[Any, is_operand]
Operands = Annotated[Any, lambda kind: all(map(is_operand, kind.parts))]
Scalars = Annotated[Any, lambda kind: all(part in NUMBERS for part in kind.parts)]
Typed = Annotated[Any, has_dtype]
Floats = Annotated[Any, holds_floats]
Indices = Annotated[Any, holding(INT)]
Mask = Annotated[Any, holding(BOOL)]

WideInteger = Annotated[Any, among(*map(kinds.Static, (int, np.int64, np.int32)))]
Stream = Annotated[Any, of(kinds.Stream)]
Generator = Annotated[Any, stream(np.random.Generator)]
Legacy = Annotated[Any, stream(np.random.RandomState)]
NumPyStream = Annotated[Any, stream(np.random.Generator, np.random.RandomState)]
Random = Annotated[Any, stream(random.Random)]
