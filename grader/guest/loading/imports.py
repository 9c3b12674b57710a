"""Which of a submission's files an import means. The intake and the loader share this rule.

A module's *place* is its path without `.py` or `/__init__.py`. A folder is a place too.
"""

import posixpath
import sys
from collections.abc import Iterable

# The instructor's files. Only a student's have names that could be paths.
ADAPTER, SUPPORT = "<adapter>.py", "<support>"


def is_given(key: str) -> bool:
    """Whether a file, or a place, comes with the assignment."""
    return key.startswith((place_of(ADAPTER), SUPPORT))


def is_library(name: str) -> bool:
    """Whether every sandbox has this module."""
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("numpy", "gym", "gymnasium", "tqdm")


def place_of(key: str) -> str:
    return posixpath.splitext(key)[0].removesuffix("/__init__")


class Places:
    def __init__(self, keys: Iterable[str], entry: str) -> None:
        self.keys = {place_of(key): key for key in keys}
        self.entry = place_of(entry)
        self.keys[self.entry] = entry
        self.all = set(self.keys)
        for place in self.keys:
            while (place := posixpath.dirname(place)) and place not in self.all:
                self.all.add(place)
        self._by_name: dict[str, list[str]] = {}
        for place in sorted(place for place in self.all if not is_given(place)):
            self._by_name.setdefault(posixpath.basename(place).lower(), []).append(place)

    def child(self, place: str, name: str) -> str | None:
        child = posixpath.join(place, name)
        return child if child in self.all else None

    def find(self, name: str, level: int, importer: str) -> str | None:
        """The place that the file `importer` means by `name`, or None for a library."""
        top, *rest = name.split(".")
        place = self._relative(top, level, importer) if level else self._absolute(top, importer)
        for part in rest:
            place = None if place is None else self.child(place, part)
        return place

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
            place = posixpath.join(home, name)
            hides = place in self.keys and place not in (place_of(importer), self.entry)
            return place if hides else None
        for start in (self.keys[self.entry], "" if is_given(importer) else importer):
            folder = start
            while folder:
                folder = posixpath.dirname(folder)
                if (found := self.child(folder, name)) and found != place_of(importer):
                    return found
        if name.lower() == "agent":
            return self.entry
        # The student may have changed sys.path, or be on a disk that ignores letter case.
        others = self._by_name.get(name.lower(), [])
        return others[0] if len(others) == 1 and others[0] != place_of(importer) else None
