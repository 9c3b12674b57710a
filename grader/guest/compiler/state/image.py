"""Writes Python objects into an arena, keeping their aliasing."""

import struct
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import kinds
from ..emit import WORD
from ..errors import NotCompilable
from ..kinds import BOOL, FLOAT, INT, NONE, SINGLE, TEXT, Type, describe, leaves
from ..unify import same_layout, unify
from .long_lists import LongLists
from .namespaces import name_of
from .shapes import Shapes, bound_parts, factory_of, member, scalar_type
from .streams import StreamCopy, source_of


def _bits(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


class Image:
    """Values as words that are to lie at `start`. Arrays stay where NumPy has them."""

    def __init__(
        self, shapes: Shapes, start: int, streams: dict[int, StreamCopy], long: LongLists
    ) -> None:
        self.words: list[int] = []
        self.originals: dict[Any, Any] = {}  # the object behind an address, or a callable's words
        self._shapes = shapes
        self._start = start
        self._streams = streams
        self._long = long
        self._written: dict[int, tuple[Any, Type, list[int]]] = {}

    def store(self, words: Sequence[int]) -> int:
        address = self._start + WORD * len(self.words)
        self.words += words or [0]  # each object needs an address of its own
        return address

    def encode(self, value: Any, kind: Type) -> list[int]:
        if isinstance(kind, kinds.Maybe):
            if value is None:
                return [0] * len(leaves(kind))
            return [1, *self.encode(value, kind.parts[1])]
        if (scalar := scalar_type(type(value))) is not None:
            _require(scalar == kind or unify(scalar, kind) == kind, value, kind)
            return _encode_scalar(value, kind)
        if isinstance(kind, kinds.List | kinds.Dict | kinds.Set | kinds.Record):
            if id(value) not in self._written:
                self._encode_shared(value, kind)
            _, written_as, words = self._written[id(value)]
            _require(same_layout(written_as, kind), value, kind)
            return words
        return self._encode_plain(value, kind)

    def _encode_all(self, values: Sequence[Any], parts: Sequence[Type]) -> list[int]:
        return [word for pair in zip(values, parts, strict=True) for word in self.encode(*pair)]

    def _encode_plain(self, value: Any, kind: Type) -> list[int]:
        if isinstance(kind, kinds.Tuple):
            _require(isinstance(value, tuple) and len(value) == len(kind.parts), value, kind)
            return self._encode_all(value, kind.parts)
        if isinstance(kind, kinds.Partial):
            _require(callable(value) and self._shapes.target(value) == kind.tag, value, kind)
            words = self._encode_all(bound_parts(value), kind.parts)
            self.originals[kind, *words] = value
            return words
        _require(self._shapes.type_of([value], ()) == kind, value, kind)
        if isinstance(kind, kinds.Array):
            if not (value.flags.c_contiguous and value.flags.aligned):
                raise NotCompilable("An array that is not contiguous is not supported.")
            self.originals[kind, value.ctypes.data, *value.shape] = value
            return [value.ctypes.data, *value.shape]
        if isinstance(kind, kinds.Stream):
            if (key := id(source_of(value))) not in self._streams:
                self._streams[key] = StreamCopy(value)
            self.originals[kind, self._streams[key].address] = value
            return [self._streams[key].address]
        self.originals[(kind,)] = value
        return [value.start, value.step, len(value)] if kind == kinds.RANGE else []

    def _encode_shared(self, value: Any, kind: Type) -> None:
        if isinstance(kind, kinds.Record):
            words = self._record(value, kind)
        elif isinstance(kind, kinds.List):
            is_list = type(value) in (list, deque, tuple)
            _require(is_list and getattr(value, "maxlen", None) == kind.maxlen, value, kind)
            words = [self._list(value, kind)]
        else:
            is_dict = isinstance(kind, kinds.Dict)
            _require(isinstance(value, dict if is_dict else set | frozenset), value, kind)
            columns = [value, value.values() if is_dict else [None] * len(value), []]
            words = [self._list(*pair) for pair in zip(columns, kind.parts, strict=False)]
            words += self.encode(factory_of(value), kind.parts[3])
        self._written[id(value)] = value, kind, words
        if not isinstance(value, tuple | frozenset):
            self.originals[words[0]] = value

    def _record(self, value: Any, kind: Type) -> list[int]:
        layout = kind.tag
        _require(name_of(type(value)) == name_of(layout.cls), value, kind)
        own_names = value if isinstance(value, dict) else getattr(value, "__dict__", ())
        _require(layout.absent.isdisjoint(own_names), value, kind)
        first = len(self.words)
        words = [self.store([0] * layout.offset())]
        self._written[id(value)] = value, kind, words  # its fields may lead back to it
        fields = [member(value, name) for name in layout.fields]
        encoded = self._encode_all(fields, list(layout.fields.values()))
        for name, item in zip(layout.fields, fields, strict=True):
            if width := layout.width(name):
                _require(item.shape[-1] == width, item, layout.fields[name])
        self.words[first : first + len(encoded)] = encoded
        return words

    def _list(self, items: Any, kind: Type) -> int:
        if kind.item == FLOAT and set(map(type, items)) <= {float, np.float64}:
            words = np.array(list(items), dtype=np.float64).view(np.int64).tolist()
        else:
            words = [word for item in items for word in self.encode(item, kind.item)]
        if id(items) in self._long.headers or self._long.adopt(items, kind, words):
            return self.store(self._long.headers[id(items)])
        return self.store([len(items), len(items), self.store(words)])


def _encode_scalar(value: Any, kind: Type) -> list[int]:
    if kind in (INT, BOOL):
        _require(-(2**63) <= int(value) < 2**63, value, kind)
        return [int(value)]
    if kind == TEXT:
        return [kinds.text_number(value)]
    if kind == SINGLE:
        return [_bits(value), int(isinstance(value, np.float32))]
    return [] if kind == NONE else [_bits(value)]


def _require(fits: bool, value: Any, kind: Type) -> None:
    if not fits:
        found = type(value).__name__
        raise NotCompilable(
            f"The agent holds a {found} where it was compiled for {describe(kind)}."
        )
