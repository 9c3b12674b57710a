"""Lists of numbers that grow with every step, such as errors whose recent mean is watched.

Once long, such a list moves to memory of its own and stays there: copying it in each garbage
collection and for each table would take longer than playing.
"""

from typing import Any

import numpy as np

from ..emit import ITEMS
from ..kinds import ADDRESS, Type, leaves

LONG = 2**18  # words; more than the largest table has
CAPACITY = 2**24  # words; pages that are never touched cost nothing


class LongLists:
    def __init__(self) -> None:
        self._held: dict[int, tuple[Any, Any]] = {}  # each list and its memory, by the list's `id`
        self.headers: dict[int, list[int]] = {}  # by the `id` of a list whose items are here

    def adopt(self, items: Any, kind: Type, words: list[int]) -> bool:
        """Take over the items' words if there are many. The Python list is left empty."""
        if type(items) is not list or len(words) < LONG or ADDRESS in leaves(kind.item):
            return False
        memory = np.empty(CAPACITY, dtype=np.int64)
        memory[: len(words)] = words
        self.headers[id(items)] = [
            len(items),
            CAPACITY // len(leaves(kind.item)),
            memory.ctypes.data,
        ]
        self._held[id(items)] = items, memory
        items.clear()
        return True

    def update(self, items: Any, header: list[int]) -> None:
        """Note how long compiled code has made a list. Its items must still be here."""
        _, memory = self._held[id(items)]
        if not 0 <= header[ITEMS] - memory.ctypes.data <= memory.nbytes:
            raise MemoryError("a long list has outgrown its memory")
        self.headers[id(items)] = header
