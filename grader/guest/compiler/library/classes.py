"""Questions about a value's class, answered when compiling."""

from typing import Any

import numpy as np

from .. import guards as g
from .. import kinds
from ..binding import constant
from ..emit import Plan
from ..errors import NoRule
from ..kinds import BOOL, INT, NONE, TEXT, Tuple
from ..program import Program
from ..rules import Primitive, rule
from .values import parts

CLASSES: dict[Any, tuple[type, ...]] = {
    **{BOOL: (bool, np.bool_), INT: (int, np.int64), kinds.FLOAT: (float, np.float64)},
    **{kinds.SINGLE: (np.float32,), NONE: (type(None),), TEXT: (str,), kinds.RANGE: (range,)},
    **{kinds.List: (list,), kinds.Array: (np.ndarray,), Tuple: (tuple,)},
    **{kinds.Dict: (dict,), kinds.Set: (set,)},
}


@rule(isinstance)
@Primitive
def is_instance(program: Program, value: g.Definite, classes: Any) -> Plan:
    wanted = tuple(kind.value for kind in (classes.parts or [classes]))
    if isinstance(value, kinds.Record | kinds.Stream):
        return constant(issubclass(getattr(value.tag, "cls", value.tag), wanted))
    if not (known := CLASSES.get(value) or CLASSES.get(type(value))):
        raise NoRule("isinstance")
    return constant(any(issubclass(cls, wanted) for cls in known))


@rule(isinstance)
def _maybe_instance(value: g.Maybe, classes: Any) -> Any:
    present, held = parts(value)
    return isinstance(held, classes) if present else isinstance(None, classes)
