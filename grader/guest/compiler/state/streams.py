"""Private copies of random generators, which compiled code reaches through NumPy's C interface."""

import copy
import random
from typing import Any

import numpy as np

# The words of NumPy's `bitgen_t`.
STATE, NEXT_64, NEXT_32, NEXT_DOUBLE = range(4)


def source_of(generator: Any) -> Any:
    """Return the object that holds the state. Generators that share it share their stream."""
    return getattr(generator, "_bit_generator", generator)


class StreamCopy:
    def __init__(self, generator: Any) -> None:
        self.original = generator
        if isinstance(generator, random.Random):  # the same Mersenne Twister as NumPy's
            _, (*key, position), _ = generator.getstate()
            self._bits: Any = np.random.MT19937(0)
            state: Any = {"key": np.array(key, dtype=np.uint32), "pos": position}
            self._bits.state = {"bit_generator": "MT19937", "state": state}
        else:
            self._bits = copy.deepcopy(source_of(generator))
        self.address: int = self._bits.ctypes.bit_generator.value
