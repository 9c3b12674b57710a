"""The Numba types of Python's values. None is reference-counted: all live in the run's arena."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default

Type = Any  # a Numba type
BOOL, INT, FLOAT, NONE = types.boolean, types.int64, types.float64, types.none
POINTER = ir.PointerType()


class Address(types.Type):
    """A raw pointer."""


@register_default(Address)
class AddressModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Type) -> None:
        super().__init__(manager, kind, POINTER)


ADDRESS = Address("address")


class StructModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Type) -> None:
        parts = [manager[part].get_value_type() for part in kind.parts]
        super().__init__(manager, kind, ir.LiteralStructType(parts))


class Struct(types.Type):
    """A value made of `parts`, passed by value. `tag` is what else is known when compiling."""

    noun = "value"

    def __init_subclass__(cls) -> None:
        register_default(cls)(StructModel)

    def __init__(self, parts: Iterable[Type] = (), tag: Any = None) -> None:
        self.parts = tuple(parts)
        self.tag: Any = tag
        self._hash = hash(self.key)
        super().__init__(self.noun)

    @property
    def key(self) -> Hashable:
        return self.parts, self.tag

    def __hash__(self) -> int:
        return self._hash


class Static(Struct):
    """A value known when compiling: a module, class, function, dtype or string."""

    noun = "constant"

    def __init__(self, value: Any) -> None:
        self.value = value
        by_value = isinstance(value, str | int | tuple | np.dtype)
        super().__init__(tag=(type(value), value if by_value else id(value)))


class Never(Struct):
    """The result of an operation that always raises."""


class Text(Struct):
    """A string, as its number in `TEXTS`. It can be compared for equality and used as a key."""

    noun = "str"


class Message:
    """Stands for formatted text. Compiled code can log or raise it, and do nothing else with it."""


class Single(Struct):
    """A float64, and whether it stands for a np.float32: NumPy's promotion depends on which."""

    noun = "float32"


class Maybe(Struct):
    """Whether there is a value rather than None, and the value."""

    noun = "value or None"


class Tuple(Struct):
    """The tag is a named tuple's class."""

    noun = "tuple"


class Slice(Struct):
    noun = "slice"


class Range(Struct):
    """Start, step and length."""

    noun = "range"
    item = INT


@dataclass(eq=False)
class Site:
    """An expression that makes a container, and the best guess so far at the type of its items."""

    owner: object = None
    item: Type = INT
    used: bool = False


class List(Struct):
    """Points to a length, a capacity and the items' address. A deque is a list with a `maxlen`."""

    noun = "list"

    def __init__(self, item: Type, site: Site | None = None, maxlen: int | None = None) -> None:
        self.item, self.site, self.maxlen = item, site, maxlen
        super().__init__([ADDRESS], (item, site, maxlen))


class Array(Struct):
    """The address and shape of a C-contiguous array."""

    noun = "array"

    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        self.dtype, self.ndim = np.dtype(dtype), ndim
        scalar = SINGLE if self.dtype == np.float32 else SCALAR_OF_KIND[self.dtype.kind]
        self.item: Type = scalar if ndim == 1 else Array(dtype, ndim - 1)
        super().__init__([ADDRESS, *[INT] * ndim], self.dtype.name)


class View(Struct):
    """What a variable holds that is a list on one path and an array or range on another."""

    noun = "list or array"

    def __init__(self, item: Type) -> None:
        self.item = item
        super().__init__([ADDRESS, INT], item)


class Dict(Struct):
    """Lists of keys and of values in insertion order, a hash index, and a default factory."""

    noun = "dict"


class Set(Struct):
    """Laid out as a dict whose values are None."""

    noun = "set"


class Record(Struct):
    """Points to an object's fields. The tag is its `Layout`."""

    noun = "object"


class Stream(Struct):
    """Points to a random generator. The tag is its Python class."""

    noun = "random generator"


class Partial(Struct):
    """A closure or bound method: the tag is called with the parts as its first arguments."""

    noun = "function"


class Operation(Struct):
    """One call in a rewritten function. The last arguments are named by `keywords`."""

    def __init__(
        self, target: Any, line: int, keywords: tuple[str, ...] = (), starred: tuple[int, ...] = ()
    ) -> None:
        self.target, self.line, self.keywords, self.starred = target, line, keywords, starred
        super().__init__(tag=object())


NEVER = Never()
TEXT = Text([INT])
SINGLE = Single([FLOAT, BOOL])
RANGE = Range([INT, INT, INT])
LITERALS = {bool: BOOL, int: INT, float: FLOAT, type(None): NONE}
SCALAR_OF_KIND = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT}
DTYPE_OF_SCALAR = {BOOL: np.bool_, INT: np.int64, FLOAT: np.float64, SINGLE: np.float32}
DTYPES = {"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"}
DTYPES |= {"float32", "float64"}
TEXTS: dict[str, int] = {}


def as_text(value: Any) -> str:
    """Return the type of a string, or of an enumeration member, which is treated as one."""
    return str.__str__(value) if isinstance(value, str) else repr(value)


def text_number(text: Any) -> int:
    return TEXTS.setdefault(as_text(text), len(TEXTS))


def is_text(kind: Type) -> bool:
    return kind == TEXT or (isinstance(kind, Static) and isinstance(kind.value, str))


@cache
def leaves(kind: Type) -> tuple[Type, ...]:
    """Return the numbers and pointers that a value consists of. Each takes one word of memory."""
    if isinstance(kind, Struct):
        return tuple(leaf for part in kind.parts for leaf in leaves(part))
    return () if kind == NONE else (kind,)


def describe(kind: Type) -> str:
    if isinstance(kind, Static):
        return getattr(kind.value, "__name__", type(kind.value).__name__)
    if isinstance(kind, Array) and kind.ndim > 1:
        return f"{kind.ndim}-D array"
    if isinstance(kind, List):
        return f"list of {describe(kind.item)}"
    return {BOOL: "bool", INT: "int", FLOAT: "float", NONE: "None"}.get(kind) or str(kind)
