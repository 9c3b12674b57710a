"""The modules of one load, and the `import` that the student's code sees."""

import posixpath
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from .imports import Places, is_library
from .libraries import Libraries
from .logs import IGNORED_ERRORS
from .namespace import Namespace
from .plan import Plan
from .statements import Source


class Modules:
    """The modules of one load.

    Helpers are known to `sys.modules` as `agent.<name>`, so that they can hide no library. This is
    also Python's last finder, for the imports that go through `importlib`.
    """

    def __init__(
        self,
        source: Source,
        places: Places,
        plan: Plan,
        libraries: Libraries,
        run: Callable[[str, Namespace], None],
        may_fail: Callable[[str], bool],
    ) -> None:
        self.loaded: dict[str, Namespace] = {}
        self._source, self._places, self._plan, self._libraries = source, places, plan, libraries
        self._run, self._may_fail = run, may_fail
        self._overlays: dict[str, ModuleType] = {}
        self._folder, self._path_before = str(Path.cwd()), sys.path.copy()
        self._modules_before = set(sys.modules)

    def install(self) -> None:
        sys.meta_path.append(self)

    def uninstall(self) -> None:
        """Undo what this load has added to Python's import system."""
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        sys.path[:] = self._path_before
        for name in sys.modules.keys() - self._modules_before:
            file = vars(sys.modules[name] or object).get("__file__")
            is_here = isinstance(file, str) and Path(self._folder, file).is_relative_to(
                self._folder
            )
            if is_here and name.partition(".")[0] != "agent":  # a compiled run may still use those
                del sys.modules[name]

    def get(self, place: str) -> Namespace:
        if place in self._source.errors:
            raise self._source.errors[place]
        if place not in self.loaded:
            key = self._places.keys.get(place, f"{place}/")
            name = "agent" if place == self._places.entry else f"agent.{place.replace('/', '.')}"
            own_builtins: dict[str, Any] = {
                "__import__": partial(self._import, key),
                IGNORED_ERRORS: self._source.ignored_errors,
            }
            namespace = Namespace(name, key, own_builtins, self._may_fail(place))
            self.loaded[place] = namespace
            sys.modules[name] = namespace.module  # dataclasses and pickle look there
            self._run(place, namespace)
            stars = self._plan.stars.get(place, [])
            namespace.stars = [self.loaded[star] for star in stars if star in self.loaded]
        return self.loaded[place]

    def by_name(self, name: str, importer: str) -> ModuleType:
        """Return what `importlib.import_module(name)` means in the file `importer`."""
        return self._import(importer, name, fromlist=["__name__"])

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or is_library(name):
            return None
        place = self._places.find(name, 0, self._places.keys[self._places.entry])
        if place is None or name == "agent":
            return PathFinder.find_spec(name, [self._folder])
        return ModuleSpec(name, self, loader_state=place)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self.get(spec.loader_state).module

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing, since `create_module` has run it."""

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
        if place is None or (is_hidden and rest):
            library: ModuleType = self._libraries.load(name, fromlist or ())
            return library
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
                library = self._libraries.load(name, ())
            except ImportError:
                return self.get(place).module
            self._overlays[name] = library  # what the helper's own helpers get
            own = {
                key: value
                for key, value in (
                    {} if place in self._source.errors else self.get(place).names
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
