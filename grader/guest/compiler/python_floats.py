"""Two built-ins treat Python's floats otherwise than `np.float64`s.

`round` rounds a float exactly, and the other after scaling it. From Python 3.12, `sum` compensates
for rounding only on floats. Compiled code has one type for both, so the warm-up notes which lines
give them Python's own.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Call = tuple[Callable[..., Any], str, int]  # a built-in, a file and a line
WATCHED = (round, sum) if sys.version_info >= (3, 12) else (round,)


@contextmanager
def noting_python_floats(calls: set[Call], modules: Iterable[dict[str, Any]]) -> Iterator[None]:
    """While active, add to `calls` each call in `modules` that is given a Python float."""

    def noting(builtin: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = builtin(*arguments, **keywords)
            if type(result) is float:
                caller = sys._getframe(1)
                calls.add((builtin, caller.f_code.co_filename, caller.f_lineno))
            return result

        return call

    watched = [(names, each) for names in modules for each in WATCHED if each.__name__ not in names]
    for names, builtin in watched:
        names[builtin.__name__] = noting(builtin)
    try:
        yield
    finally:
        for names, builtin in watched:
            names.pop(builtin.__name__, None)
