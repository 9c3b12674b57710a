"""What Python's and NumPy's operations mean in compiled code.

Primitives emit a few instructions. All else is plain Python, which is rewritten and compiled
just as the student's code is. Importing a module registers its rules.
"""

from . import (  # noqa: F401
    arrays,
    builtin,
    choices,
    classes,
    dicts,
    draws,
    elementwise,
    failures,
    indexing,
    lists,
    memory,
    numbers,
    objects,
    ordering,
    ranges,
    reductions,
    sets,
    values,
)
