"""Private copies of random generators, which compiled code reaches through NumPy's C interface."""

import copy
import ctypes
import random
from typing import Any

import numpy as np

# After the five words of NumPy's `bitgen_t` comes a normal deviate left over from the last pair.
STATE, NEXT_64, NEXT_32, NEXT_DOUBLE, NEXT_RAW, HAS_SPARE, SPARE = range(7)


def source_of(generator: Any) -> Any:
    """Return the object that holds the state. Generators that share it share their stream."""
    return getattr(generator, "_bit_generator", generator)


class StreamCopy:
    def __init__(self, generator: Any) -> None:
        self.original = generator
        spare = None
        if isinstance(generator, random.Random):  # the same Mersenne Twister as NumPy's
            _, (*key, position), spare = generator.getstate()
            self._bits: Any = np.random.MT19937(0)
            state: Any = {"key": np.array(key, dtype=np.uint32), "pos": position}
            self._bits.state = {"bit_generator": "MT19937", "state": state}
        else:
            self._bits = copy.deepcopy(source_of(generator))
        if isinstance(generator, np.random.RandomState):
            legacy: Any = generator.get_state(legacy=False)
            spare = legacy["gauss"] if legacy["has_gauss"] else None
        interface = (ctypes.c_int64 * HAS_SPARE).from_address(self._bits.ctypes.bit_generator.value)
        self._words = np.array([*interface, spare is not None, 0], dtype=np.int64)
        self._words.view(np.float64)[SPARE] = spare or 0.0
        self.address: int = self._words.ctypes.data
