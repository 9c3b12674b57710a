"""Brings Python objects up to date with what compiled code has made of them."""

import ctypes
import struct
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import kinds
from ..emit import HEADER, WORD
from ..kinds import BOOL, FLOAT, INT, NONE, SINGLE, TEXT, Type, leaves
from .long_lists import LongLists
from .namespaces import Namespaces


class Reading:
    """One pass over an arena. An object that was written into it is updated in place."""

    def __init__(
        self, memory: NDArray[np.int64], originals: dict[Any, Any], long: LongLists
    ) -> None:
        self._memory = memory
        self._start: int = memory.ctypes.data
        self._originals = originals
        self._long = long
        self._done: dict[Any, Any] = {}

    def _at(self, address: int, count: int) -> NDArray[np.int64]:
        first = (address - self._start) // WORD
        return self._memory[first : first + count]

    def value(self, kind: Type, words: Iterator[int]) -> Any:
        if kind == INT:
            return next(words)
        if kind == FLOAT:
            return struct.unpack("d", struct.pack("q", next(words)))[0]
        if kind == BOOL:
            return bool(next(words))
        if kind == NONE:
            return None
        if kind == TEXT:
            return list(kinds.TEXTS)[next(words)]
        if isinstance(kind, kinds.Tuple):
            parts = [self.value(part, words) for part in kind.parts]
            return kind.tag(*parts) if kind.tag else tuple(parts)
        own = list(islice(words, len(leaves(kind))))
        if isinstance(kind, kinds.Maybe):
            return self.value(kind.parts[1], iter(own[1:])) if own[0] else None
        if kind == SINGLE:
            number = self.value(FLOAT, iter(own))
            return np.float32(number) if own[1] else number
        if kind == kinds.RANGE:
            return range(own[0], own[0] + own[1] * own[2], own[1])
        if isinstance(kind, kinds.List | kinds.Dict | kinds.Set | kinds.Record):
            return self._done[own[0]] if own[0] in self._done else self._shared(kind, own)
        if isinstance(kind, kinds.Partial):
            self.value(kinds.Tuple(kind.parts), iter(own))
        key = (kind, *own)
        if key in self._originals:
            return self._originals[key]
        if isinstance(kind, kinds.Array):
            return self._done.setdefault(key, self._array(kind, *own))
        if isinstance(kind, kinds.Static):
            return kind.value
        raise ValueError(f"a {kind} made by compiled code cannot be read back")

    def _array(self, kind: Type, address: int, *shape: int) -> NDArray[Any]:
        size = prod(shape) * kind.dtype.itemsize
        data = (ctypes.c_char * size).from_address(address)
        view: NDArray[Any] = np.frombuffer(data, kind.dtype).reshape(shape)
        in_arena = 0 <= address - self._start <= self._memory.nbytes
        return view.copy() if in_arena else view

    def _items(self, kind: Type, address: int) -> list[Any]:
        length, _, data = self._at(address, HEADER).tolist()
        stored = self._at(data, length * len(leaves(kind.item)))
        if kind.item in (INT, FLOAT):
            return list(stored.view(kinds.DTYPE_OF_SCALAR[kind.item]).tolist())
        words = iter(stored.tolist())
        return [self.value(kind.item, words) for _ in range(length)]

    def _shared(self, kind: Type, own: list[int]) -> Any:
        original = self._originals.get(own[0])
        result = self._done[own[0]] = self._new(kind, own) if original is None else original
        if isinstance(kind, kinds.Record):
            self._fill(result, kind.tag, own[0])
        elif id(result) in self._long.headers:
            self._long.update(result, self._at(own[0], HEADER).tolist())
        elif isinstance(kind, kinds.List):
            items = self._items(kind, own[0])
            result.clear()
            result.extend(items)
        else:
            keys, values = (self._items(kind.parts[i], own[i]) for i in (0, 1))
            result.clear()
            result.update(keys if isinstance(result, set) else dict(zip(keys, values, strict=True)))
        return result

    def _new(self, kind: Type, own: list[int]) -> Any:
        if isinstance(kind, kinds.Record):
            return kind.tag.cls.__new__(kind.tag.cls)
        if isinstance(kind, kinds.List):
            return [] if kind.maxlen is None else deque(maxlen=kind.maxlen)
        if isinstance(kind, kinds.Set):
            return set()
        factory = self.value(kind.parts[3], iter(own[3:]))
        if factory is Counter:
            return Counter()
        return {} if factory is None else defaultdict(factory)

    def _fill(self, holder: Any, layout: Any, address: int) -> None:
        words = iter(self._at(address, layout.offset()).tolist())
        for name, kind in layout.fields.items():
            value = self.value(kind, words)
            if name not in layout.stored:
                continue
            if isinstance(holder, Namespaces):
                holder.assign(name, value)
            elif isinstance(holder, dict):
                holder[name] = value
            else:
                object.__setattr__(holder, name, value)
