"""Loads a submission's modules from memory."""

import linecache
import sys
from collections.abc import Callable
from types import ModuleType

from .message import Misuse


class Loader:
    def __init__(self, files: dict[str, str], entry: str, alive: Callable[[], None]) -> None:
        self.notes: list[str] = []
        self._alive = alive
        for key, text in files.items():
            linecache.cache[key] = (len(text), None, text.splitlines(keepends=True), key)
        self._code = compile(files[entry], entry, "exec", dont_inherit=True)

    def load(self) -> ModuleType:
        module = sys.modules["agent"] = ModuleType("agent")
        exec(self._code, vars(module))
        self._alive()
        if not hasattr(module, "Agent"):
            raise Misuse("missing-agent", "the file defines no class Agent")
        return module
