"""Decides which of a submission's files an import means. The intake and the loader share this.

A file's key is its relative path. A module's stem is its key without `.py` or `/__init__.py`, or
the path of a folder.
"""

import posixpath
import sys
from collections.abc import Iterable

# The instructor's files. Only a student's have names that could be paths.
ADAPTER, SUPPORT = "<adapter>.py", "<support>"


def is_given(key: str) -> bool:
    """Return whether a file or module comes with the assignment."""
    return key.startswith((stem_of(ADAPTER), SUPPORT))


def is_library(name: str) -> bool:
    """Return whether every sandbox has this module."""
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("numpy", "gym", "gymnasium", "tqdm")


def stem_of(key: str) -> str:
    return posixpath.splitext(key)[0].removesuffix("/__init__")


class ModuleIndex:
    """The stems of a submission's modules and folders."""

    def __init__(self, keys: Iterable[str], entry: str) -> None:
        self.keys = {stem_of(key): key for key in keys}
        self.entry = stem_of(entry)
        self.keys[self.entry] = entry
        self.all = set(self.keys)
        for stem in self.keys:
            while (stem := posixpath.dirname(stem)) and stem not in self.all:
                self.all.add(stem)
        self._by_name: dict[str, list[str]] = {}
        for stem in sorted(stem for stem in self.all if not is_given(stem)):
            self._by_name.setdefault(posixpath.basename(stem).lower(), []).append(stem)

    def child(self, stem: str, name: str) -> str | None:
        child = posixpath.join(stem, name)
        return child if child in self.all else None

    def find(self, name: str, level: int, importer: str) -> str | None:
        """Return the stem that the file `importer` means by `name`, or None for a library."""
        top, *rest = name.split(".")
        stem = self._relative(top, level, importer) if level else self._absolute(top, importer)
        for part in rest:
            stem = None if stem is None else self.child(stem, part)
        return stem

    def _relative(self, name: str, level: int, importer: str) -> str | None:
        folder = "/".join(importer.split("/")[:-level])
        return self.child(folder, name) if name else folder

    def _absolute(self, name: str, importer: str) -> str | None:
        if given := self.child(SUPPORT, name):
            return given
        if is_given(importer) and name == "student":
            return self.entry
        if is_given(importer) and is_library(name):
            return None
        home = posixpath.dirname(self.keys[self.entry])
        if is_library(name):  # only a file beside the entry hides one, and never from itself
            stem = posixpath.join(home, name)
            hides = stem in self.keys and stem not in (stem_of(importer), self.entry)
            return stem if hides else None
        for start in (self.keys[self.entry], "" if is_given(importer) else importer):
            folder = start
            while folder:
                folder = posixpath.dirname(folder)
                if (found := self.child(folder, name)) and found != stem_of(importer):
                    return found
        if name.lower() == "agent":
            return self.entry
        # The student may have changed sys.path, or be on a disk that ignores letter case.
        others = self._by_name.get(name.lower(), [])
        return others[0] if len(others) == 1 and others[0] != stem_of(importer) else None
