"""The modules of one load, and the `import` that the student's code sees."""

import builtins
import posixpath
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .imports import SUPPORT, ModuleIndex, is_library
from .libraries import Libraries, StandIn
from .logs import IGNORED_ERRORS
from .plan import Plan
from .statements import Source


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("nobody can answer input() while the agent is graded")


_INTERACTIVE_BUILTINS = {
    "input": _no_input,
    "display": print,  # a notebook has these two without an import
    "get_ipython": StandIn(),
}


class Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error
        self._traceback = error.__traceback__

    def throw(self) -> NoReturn:
        raise self.error.with_traceback(self._traceback)


class _Builtins(dict[str, Any]):
    """The built-ins, where Python looks for each global that the module lacks."""

    lookup: Callable[[str], Failure | None]

    def __missing__(self, name: str) -> NoReturn:
        failure = self.lookup(name)
        if failure is None:
            raise KeyError(name)
        if isinstance(failure.error, KeyError):  # which Python would report as a NameError
            stand_in = LookupError(f"KeyError: {failure.error}")
            raise stand_in.with_traceback(failure.error.__traceback__)
        failure.throw()


class Namespace:
    """A student's module, in which a name whose statement failed raises that failure when used."""

    def __init__(self, name: str, key: str, own_builtins: dict[str, Any], may_fail: bool) -> None:
        """`may_fail` costs time at each lookup of a global, so it is set only where needed."""
        self.module = ModuleType(name)
        self.names = vars(self.module)
        self.stars: list[Namespace] = []  # the helpers that it imports `*` from
        self._failures: dict[str, Failure] = {}
        self._builtins = vars(builtins) | _INTERACTIVE_BUILTINS | own_builtins
        if may_fail:
            self._builtins = _Builtins(self._builtins)
            self._builtins.lookup = self._missing_global
            self.names["__getattr__"] = self._missing_attribute
        file = Path(key.removeprefix(f"{SUPPORT}/")).absolute()  # in the working folder
        self.names.update(__builtins__=self._builtins, __file__=str(file), __source__=key)
        if key.endswith(("/", "/__init__.py")):
            self.names["__path__"] = [str(file if key.endswith("/") else file.parent)]

    def mark_failed(self, name: str, failure: Failure) -> None:
        self.names.pop(name, None)
        self._builtins.pop(name, None)
        self._failures[name] = failure

    def copy_from(self, other: "Namespace", names: Iterable[str]) -> None:
        for name in names:
            if name in other.names:
                self.names[name] = other.names[name]
            elif failure := other.failure(name):
                self.mark_failed(name, failure)

    def failure(self, name: str) -> Failure | None:
        seen = [self]
        for namespace in seen:
            if name in namespace._failures:
                return namespace._failures[name]
            seen += [star for star in namespace.stars if star not in seen]
        return None

    def _missing_global(self, name: str) -> Failure | None:
        return self.failure(name) or self.failure("*")

    def _missing_attribute(self, name: str) -> NoReturn:
        if failure := self.failure(name):
            failure.throw()
        raise AttributeError(f"module {self.module.__name__!r} has no attribute {name!r}")


class Modules:
    """The modules of one load.

    Helpers are known to `sys.modules` as `agent.<name>`, so that they can hide no library. This is
    also Python's last finder, for the imports that go through `importlib`.
    """

    def __init__(
        self,
        source: Source,
        index: ModuleIndex,
        plan: Plan,
        libraries: Libraries,
        run: Callable[[str, Namespace], None],
        may_fail: Callable[[str], bool],
    ) -> None:
        self.loaded: dict[str, Namespace] = {}
        self._source, self._index, self._plan, self._libraries = source, index, plan, libraries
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

    def get(self, stem: str) -> Namespace:
        if stem in self._source.errors:
            raise self._source.errors[stem]
        if stem not in self.loaded:
            key = self._index.keys.get(stem, f"{stem}/")
            name = "agent" if stem == self._index.entry else f"agent.{stem.replace('/', '.')}"
            own_builtins: dict[str, Any] = {
                "__import__": partial(self._import, key),
                IGNORED_ERRORS: self._source.ignored_errors,
            }
            namespace = Namespace(name, key, own_builtins, self._may_fail(stem))
            self.loaded[stem] = namespace
            sys.modules[name] = namespace.module  # dataclasses and pickle look there
            self._run(stem, namespace)
            stars = self._plan.stars.get(stem, [])
            namespace.stars = [self.loaded[star] for star in stars if star in self.loaded]
        return self.loaded[stem]

    def by_name(self, name: str, importer: str) -> ModuleType:
        """Return what `importlib.import_module(name)` means in the file `importer`."""
        return self._import(importer, name, fromlist=["__name__"])

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or is_library(name):
            return None
        stem = self._index.find(name, 0, self._index.keys[self._index.entry])
        if stem is None or name == "agent":
            return PathFinder.find_spec(name, [self._folder])
        return ModuleSpec(name, self, loader_state=stem)  # type: ignore[arg-type]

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
        stem = self._index.find(top, level, importer)
        is_hidden = not level and is_library(top)
        if stem is None and level:
            raise ModuleNotFoundError(f"No module named {'.' * level + name!r}")
        if stem is None or (is_hidden and rest):
            library: ModuleType = self._libraries.load(name, fromlist or ())
            return library
        if is_hidden:
            return self._overlay(top, stem)
        first = last = self.get(stem).module
        for part in rest:
            if (stem := self._index.child(stem, part)) is None:
                raise ModuleNotFoundError(f"No module named {name!r}")
            last = self._child(last, stem)
        for part in fromlist or ():
            if part not in vars(last) and (child := self._index.child(stem, part)):
                self._child(last, child)
        return last if fromlist else first

    def _child(self, parent: ModuleType, stem: str) -> ModuleType:
        module = self.get(stem).module
        vars(parent).setdefault(posixpath.basename(stem), module)
        return module

    def _overlay(self, name: str, stem: str) -> ModuleType:
        """Merge a helper that is named like a library with that library. Its own names win."""
        if name not in self._overlays:
            try:
                library = self._libraries.load(name, ())
            except ImportError:
                return self.get(stem).module
            self._overlays[name] = library  # what the helper's own helpers get
            own = {
                key: value
                for key, value in (
                    {} if stem in self._source.errors else self.get(stem).names
                ).items()
                if key in self._plan.needed | self._plan.for_settings
                and not isinstance(value, ModuleType)
                and value is not vars(library).get(key)
            }
            if own:
                overlay = self._overlays[name] = ModuleType(self.get(stem).module.__name__)
                public = {key: value for key, value in vars(library).items() if key[0] != "_"}
                vars(overlay).update(public | own)
        return self._overlays[name]
