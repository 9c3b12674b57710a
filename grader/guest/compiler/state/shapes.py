"""Reads types off live objects: a fresh agent's, and those of one that has played a while."""

import logging
import operator
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .. import kinds
from ..errors import NotCompilable, Revised
from ..kinds import ADDRESS, BOOL, FLOAT, INT, NEVER, NONE, List, Record, Site, Static, Type, leaves
from ..rewrite.source import Sources, cells, is_fixed
from ..unify import common, same_layout
from .namespaces import Namespaces, name_of

SCALARS = (
    (type(None), NONE),
    (bool | np.bool_, BOOL),
    (int | np.integer, INT),
    (np.float32, kinds.SINGLE),
    (float, FLOAT),
    (str | Enum, kinds.TEXT),
)
STREAMS = (np.random.Generator, np.random.RandomState, random.Random)
Path = tuple[Hashable, ...]


def scalar_type(cls: type) -> Type | None:
    return next((kind for classes, kind in SCALARS if issubclass(cls, classes)), None)


def member(holder: Any, name: str) -> Any:
    """Return a field's value, or None if it is not set yet."""
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def bound_parts(value: Any) -> list[Any]:
    """Return what a closure has captured, or the object that a method is bound to."""
    return list(cells(value).values()) if isinstance(value, FunctionType) else [value.__self__]


@dataclass(eq=False)
class Layout:
    """The fields of a class that compiled code uses, added as it comes to them."""

    cls: type
    samples: dict[int, Any] = field(default_factory=dict)
    fields: dict[str, Type] = field(default_factory=dict)
    stored: dict[str, Type] = field(default_factory=dict)  # what the code assigns to each
    absent: set[str] = field(default_factory=set)  # names that no instance may have

    def offset(self, name: str | None = None) -> int:
        """Return the number of words before a field, or in the whole object."""
        names = list(self.fields)
        before = names if name is None else names[: names.index(name)]
        return sum(len(leaves(self.fields[each])) for each in before)

    def sampled(self, name: str) -> bool:
        """Return whether any sample has the field, even as None."""
        has = operator.contains if self.cls is dict else hasattr
        return any(has(sample, name) for sample in self.samples.values())

    def width(self, name: str) -> int | None:
        """Return the length of a table's rows, if all samples agree and no code replaces it."""
        kind = self.fields[name]
        if not isinstance(kind, kinds.Array) or kind.ndim == 1 or name in self.stored:
            return None
        widths = {member(sample, name).shape[-1] for sample in self.samples.values()}
        return widths.pop() if len(widths) == 1 else None


class Shapes:
    def __init__(self, sources: Sources, namespaces: Sequence[Namespaces]) -> None:
        self._sources = sources
        self._sites: dict[Path, Site] = {}
        self._layouts: dict[Hashable, Layout] = {}
        self._own = namespaces[0].holders
        self.roots = self.layout(Namespaces, namespaces)

    def forget(self) -> None:
        for layout in self._layouts.values():
            layout.fields.clear()

    def is_own(self, holder: Any) -> bool:
        return name_of(holder) in self._own

    def first(self, holder: Any) -> Any:
        """Return the first load's version of a class or module."""
        return self._own.get(name_of(holder), holder)

    def layout(self, cls: type, samples: Sequence[Any] = (), key: Hashable = None) -> Layout:
        layout = self._layouts.setdefault(key or name_of(cls), Layout(self.first(cls)))
        layout.samples.update((id(sample), sample) for sample in samples)
        return layout

    def field(self, layout: Layout, name: str) -> Type:
        if name not in layout.fields:
            values = [member(sample, name) for sample in layout.samples.values()]
            seen = self.type_of(values, (layout, name))
            layout.fields[name] = common(seen, layout.stored.get(name, NEVER))
        return layout.fields[name]

    def assign(self, layout: Layout, name: str, value: Type) -> Type:
        """Return the type of a field once it is given `value`."""
        known = name in layout.fields
        held = self.field(layout, name)
        wider = layout.stored[name] = common(held, kinds.TEXT if kinds.is_text(value) else value)
        if not same_layout(wider, held):
            layout.fields[name] = wider
            if known:
                raise Revised
        return layout.fields[name]

    def type_of(self, values: Sequence[Any], path: Path) -> Type:
        """Return the type that holds all of `values`, which are samples of one field."""
        groups = defaultdict(list)
        for value in values:
            groups[type(value)].append(value)
        return common(*[scalar_type(c) or self._compound(v, path) for c, v in groups.items()])

    def _compound(self, values: list[Any], path: Path) -> Type:
        first = values[0]
        cls = type(first)
        if isinstance(first, Static):
            return first
        if cls is np.ndarray and first.dtype.name in kinds.DTYPES and first.ndim:
            return common(*{kinds.Array(each.dtype, each.ndim) for each in values})
        if cls in (list, deque):
            return self._list(values, path, getattr(first, "maxlen", None))
        if isinstance(first, tuple) and len({len(each) for each in values}) == 1:
            columns = enumerate(zip(*values, strict=True))
            parts = [self.type_of(column, (*path, i)) for i, column in columns]
            return kinds.Tuple(parts, None if cls is tuple else self.first(cls))
        if cls is tuple:  # of several lengths, so it is held as the lists that `tuple` makes are
            return self._list(values, path)
        if cls in (dict, OrderedDict, defaultdict, Counter, set, frozenset):
            return self._keyed(values, path)
        if cls is range:
            return kinds.RANGE
        if cls in STREAMS:
            return kinds.Stream([ADDRESS], cls)
        if isinstance(first, logging.Logger):
            return Static(logging.Logger)
        if isinstance(first, type | ModuleType):
            return common(*{Static(self.first(each)) for each in values})
        is_draw = type(getattr(first, "__self__", None)) in STREAMS
        if is_draw or self._sources.is_student(getattr(first, "__func__", first)):
            return self._callable(values, path)
        if isinstance(first, np.dtype) or is_fixed(first):
            return common(*{Static(each) for each in values})
        if cls is SimpleNamespace:
            return Record([ADDRESS], self.layout(cls, values, tuple(vars(first))))
        if self.is_own(cls) and not isinstance(first, list | dict | set | tuple):
            return Record([ADDRESS], self.layout(cls, values))
        raise NotCompilable(f"A value of type {cls.__name__} is not supported.")

    def _list(self, values: Sequence[Any], path: Path, maxlen: int | None = None) -> List:
        if items := [item for each in values for item in each]:
            return List(self.type_of(items, (*path, "item")), None, maxlen)
        site = self._sites.setdefault(path, Site())
        return List(site.item, site, maxlen)

    def _keyed(self, values: list[Any], path: Path) -> Type:
        first = values[0]
        named = type(first) is dict and all(each.keys() == first.keys() for each in values)
        if named and all(isinstance(key, str) for key in first):  # settings, each of its own type
            classes = {type(item) for each in values for item in each.values()}
            if len(classes) > 1 or not all(map(scalar_type, classes)):
                return Record([ADDRESS], self.layout(dict, values, (dict, *first)))
        keys = self._list(values, (*path, "keys"))
        if not isinstance(first, dict):
            return kinds.Set([keys, List(NONE), List(INT), NONE])
        items = self._list([each.values() for each in values], (*path, "values"))
        factory = self.type_of([factory_of(each) for each in values], (*path, "factory"))
        return kinds.Dict([keys, items, List(INT), factory])

    def _callable(self, values: list[Any], path: Path) -> Type:
        targets = {self.target(each) for each in values}
        if len(targets) > 1:
            raise NotCompilable("A variable that holds different functions is not supported.")
        columns = enumerate(zip(*map(bound_parts, values), strict=True))
        return kinds.Partial([self.type_of(c, (*path, i)) for i, c in columns], targets.pop())

    def target(self, value: Callable[..., Any]) -> Hashable:
        function = getattr(value, "__func__", value)
        student = self._sources.is_student(function)
        return self._sources.function(function) if student else value.__name__


def factory_of(mapping: Any) -> Any:
    """Return the factory of a dict's missing values. For a Counter, that is the class itself."""
    return Counter if type(mapping) is Counter else getattr(mapping, "default_factory", None)
