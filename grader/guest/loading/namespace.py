"""A student's module, in which a name whose statement failed raises that failure when used."""

import builtins
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .imports import SUPPORT
from .libraries import StandIn


def _no_input(prompt: object = "") -> NoReturn:
    raise EOFError("nobody can answer input() while the agent is graded")


_WITH_NOBODY_THERE = {
    "input": _no_input,
    "breakpoint": print,  # where the loader left one in, as inside an expression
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
    """Python asks here for each global that the module lacks."""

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
    def __init__(self, name: str, key: str, own_builtins: dict[str, Any], may_fail: bool) -> None:
        """`may_fail` costs time at each lookup of a global, so it is set only where needed."""
        self.module = ModuleType(name)
        self.names = vars(self.module)
        self.stars: list[Namespace] = []  # the helpers that it imports `*` from
        self._failures: dict[str, Failure] = {}
        self._builtins = vars(builtins) | _WITH_NOBODY_THERE | own_builtins
        if may_fail:
            self._builtins = _Builtins(self._builtins)
            self._builtins.lookup = self._missing_global
            self.names["__getattr__"] = self._missing_attribute
        path = Path(key.removeprefix(f"{SUPPORT}/")).absolute()  # in the working folder
        self.names.update(__builtins__=self._builtins, __file__=str(path), __source__=key)
        if key.endswith(("/", "/__init__.py")):
            self.names["__path__"] = [str(path if key.endswith("/") else path.parent)]

    def spoil(self, name: str, failure: Failure) -> None:
        self.names.pop(name, None)
        self._builtins.pop(name, None)
        self._failures[name] = failure

    def copy_from(self, other: "Namespace", names: Iterable[str]) -> None:
        for name in names:
            if name in other.names:
                self.names[name] = other.names[name]
            elif failure := other.failure(name):
                self.spoil(name, failure)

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
