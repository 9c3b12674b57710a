"""What older homework expects of Python and NumPy, and they have since dropped."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

_NUMPY = {
    "int": int, "float": float, "float_": np.float64, "product": np.prod,
    "Inf": np.inf, "infty": np.inf, "Infinity": np.inf, "NINF": -np.inf, "NaN": np.nan,
}  # fmt: skip
_sample = random.sample


def _sample_of_any(population: Any, k: int, **options: Any) -> list[Any]:
    """Until Python 3.11 a set would do."""
    return _sample(
        population if isinstance(population, Sequence) else tuple(population), k, **options
    )


def restore_dropped_names(source: str) -> None:
    vars(np).update(_NUMPY)
    if "sample" in source:  # only then, since the compiler knows the real one alone
        random.sample = _sample_of_any
