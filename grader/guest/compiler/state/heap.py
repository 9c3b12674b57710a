"""A run's arena. Each step reuses the same memory, unless it left something behind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..emit import WORD, Arena
from ..kinds import ADDRESS, Record, Tuple, Type
from .image import Image
from .long_lists import LongLists
from .namespaces import Namespaces
from .reading import Reading
from .shapes import Shapes
from .streams import StreamCopy

SMALLEST = 2**20  # words; pages that are never touched cost nothing
LARGEST = 2**23
SLACK = 4  # garbage is collected with this much space left, as a list may double at any step


class Heap:
    """Holds a function's arguments and all that they and the student's globals lead to."""

    def __init__(
        self, shapes: Shapes, kinds: Sequence[Type], arguments: Sequence[Any], roots: Namespaces
    ) -> None:
        self._shapes = shapes
        self._kind = Tuple([*kinds, Record([ADDRESS], shapes.roots)])
        self._values = (*arguments, roots)
        self._streams: dict[int, StreamCopy] = {}
        self._long = LongLists()
        self._arrays: dict[Any, Any] = {}  # views of these may outlive the fields that held them
        self._arena = np.zeros(len(Arena), dtype=np.int64)
        self.arena: int = self._arena.ctypes.data
        self._write(SMALLEST)

    def _write(self, size: int) -> None:
        self._memory = np.empty(size, dtype=np.int64)
        start = self._memory.ctypes.data
        image = Image(self._shapes, start, self._streams, self._long)
        self._words = image.encode(self._values, self._kind)
        self.arguments = image.store(self._words)
        used = len(image.words)
        if 2 * SLACK * used > size:
            if size >= LARGEST:
                raise MemoryError("the agent's state has outgrown the arena")
            self._write(min(LARGEST, 4 * SLACK * used))
            return
        self._memory[:used] = image.words
        self._originals = image.originals
        self._arrays |= {k: v for k, v in image.originals.items() if isinstance(v, np.ndarray)}
        self._arena[Arena.TOP] = start + WORD * used
        self._arena[Arena.CROWDED] = start + WORD * size // SLACK
        self._arena[Arena.LIMIT] = start + WORD * size
        self._arena[Arena.ROOTS] = self._words[-1]

    def read_back(self) -> None:
        """Update the Python objects that the arena was written from."""
        Reading(self._memory, self._originals, self._long).value(self._kind, iter(self._words))

    def collect_if_crowded(self) -> None:
        """Collect garbage by reading a crowded arena into Python objects and rewriting it."""
        if self._arena[Arena.TOP] >= self._arena[Arena.CROWDED]:
            self.read_back()
            self._write(len(self._memory))
