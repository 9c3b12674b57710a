"""How the reference's own code is compiled.

Nothing compiled here allocates, so Numba's reference counting is off: it would triple the cost
of a step. Agents are named tuples, which Numba can cache, unlike its classes.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import overload_method, register_jitable

from reference.loop import luck, play

Function = TypeVar("Function", bound=Callable[..., Any])

_INLINED = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Loads cached machine code without first setting up Numba's compiler.

    That would import SciPy and every implementation that Numba has, which a kernel never calls.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # its functions unpack a kernel's arguments
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Callable[[type], Function]:
    """Compile an entry point once for each class of target, cached and without the GIL.

    Each class gets cache files of its own. Numba shares them among a function's signatures with no
    lock, so two processes that compiled at once could leave one's code under the other's name.
    """

    @cache
    def for_target(kind: type) -> Function:
        copy = FunctionType(function.__code__, function.__globals__)
        copy.__qualname__ = f"{function.__qualname__}_{kind.__name__}_{_checksum()}"
        compiled = numba.njit(nogil=True, _nrt=False, error_model="numpy")(copy)
        compiled._cache = _KernelCache(copy)
        return cast(Function, compiled)

    return for_target


@cache
def _checksum() -> str:
    """Name this package's source, so that an upgrade never opens an older version's cache.

    Numba notices changes to a kernel's own file only, and unpickles the old types before it looks.
    """
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return f"{zlib.crc32(source):08x}"


def inlined(function: Function) -> Function:
    """Let compiled code call a plain Python function."""
    return cast(Function, register_jitable(**_INLINED)(function))


def _method(name: str) -> Callable[[Function], Function]:
    """Register a method name that compiled code may call on a named tuple."""
    overload = overload_method(numba.types.BaseNamedTuple, name, jit_options=_INLINED, strict=False)
    return cast(Callable[[Function], Function], overload)


# These let compiled code call a named tuple's own methods.
@_method("act")
def _act(self: Any, state: Any, actions: Any, epsilon: Any) -> Any:
    return self.instance_class.act


@_method("update")
def _update(self: Any, step: Any) -> Any:
    return self.instance_class.update


@_method("future")
def _future(self: Any, q: Any, step: Any, variant: Any) -> Any:
    return self.instance_class.future


@_method("legal")
def _legal(self: Any, state: Any) -> Any:
    return self.instance_class.legal


@_method("take")
def _take(self: Any, state: Any, action: Any) -> Any:
    return self.instance_class.take


inlined(luck)
inlined(play)
