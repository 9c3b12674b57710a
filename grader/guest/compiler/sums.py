"""From Python 3.12, `sum` compensates for rounding if it is given floats, but not `np.float64`s.

Compiled code has one type for both. So the warm-up notes which lines sum Python's own.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Place = tuple[str, int]  # a file and a line
COMPENSATES = sys.version_info >= (3, 12)


@contextmanager
def noting_compensated(places: set[Place], modules: Iterable[dict[str, Any]]) -> Iterator[None]:
    """Meanwhile, add to `places` each compensated `sum` that is called from one of `modules`."""

    def noting_sum(iterable: Iterable[Any], /, start: Any = 0) -> Any:
        total = sum(iterable, start)
        if type(total) is float:
            caller = sys._getframe(1)
            places.add((caller.f_code.co_filename, caller.f_lineno))
        return total

    watched = [names for names in modules if COMPENSATES and "sum" not in names]
    for names in watched:
        names["sum"] = noting_sum
    try:
        yield
    finally:
        for names in watched:
            names.pop("sum", None)
