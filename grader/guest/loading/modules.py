"""The modules of one load, and the `import` that the student's code sees."""

import builtins
import importlib
import posixpath
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from types import ModuleType

from .imports import Places, is_library
from .namespace import Namespace
from .plan import Plan


class Modules:
    """Helpers are known to `sys.modules` only as `agent.<name>`, so they can hide no library."""

    def __init__(
        self,
        places: Places,
        plan: Plan,
        run: Callable[[str, "Modules"], None],
        may_fail: Callable[[str], bool],
        stand_ins: Mapping[str, ModuleType],
    ) -> None:
        self.loaded: dict[str, Namespace] = {}
        self._places = places
        self._plan = plan
        self._run = run
        self._may_fail = may_fail
        self._stand_ins = stand_ins
        self._overlays: dict[str, ModuleType] = {}

    def get(self, place: str) -> Namespace:
        if place in self._plan.broken:
            raise self._plan.broken[place]
        if place not in self.loaded:
            key = self._places.keys.get(place, f"{place}/")
            name = "agent" if place == self._places.entry else f"agent.{place.replace('/', '.')}"
            namespace = Namespace(name, key, partial(self._import, key), self._may_fail(place))
            self.loaded[place] = namespace
            sys.modules[name] = namespace.module  # dataclasses and pickle look there
            self._run(place, self)
            stars = self._plan.stars.get(place, [])
            namespace.stars = [self.loaded[star] for star in stars if star in self.loaded]
        return self.loaded[place]

    def _import(
        self,
        importer: str,
        name: str,
        globals: object = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top, *rest = name.split(".")
        place = self._places.find(top, level, importer)
        is_hidden = not level and is_library(top)
        if place is None and level:
            raise ModuleNotFoundError(f"No module named {'.' * level + name!r}")
        if top in self._stand_ins and (place is None or is_hidden):
            return reduce(getattr, rest if fromlist else (), self._stand_ins[top])
        if place is None or (is_hidden and rest):
            return builtins.__import__(name, None, None, fromlist or ())
        if is_hidden:
            return self._overlay(top, place)
        first = last = self.get(place).module
        for part in rest:
            if (place := self._places.child(place, part)) is None:
                raise ModuleNotFoundError(f"No module named {name!r}")
            last = self._child(last, place)
        for part in fromlist or ():
            if part not in vars(last) and (child := self._places.child(place, part)):
                self._child(last, child)
        return last if fromlist else first

    def _child(self, parent: ModuleType, place: str) -> ModuleType:
        module = self.get(place).module
        vars(parent).setdefault(posixpath.basename(place), module)
        return module

    def _overlay(self, name: str, place: str) -> ModuleType:
        """For a helper named like a library: its own names, and the library's for the rest."""
        if name not in self._overlays:
            try:
                library = importlib.import_module(name)
            except ImportError:
                return self.get(place).module
            self._overlays[name] = library  # what the helper's own helpers get
            own = {
                key: value
                for key, value in (
                    {} if place in self._plan.broken else self.get(place).names
                ).items()
                if key in self._plan.needed | self._plan.for_settings
                and not isinstance(value, ModuleType)
                and value is not vars(library).get(key)
            }
            if own:
                overlay = self._overlays[name] = ModuleType(self.get(place).module.__name__)
                public = {key: value for key, value in vars(library).items() if key[0] != "_"}
                vars(overlay).update(public | own)
        return self._overlays[name]
