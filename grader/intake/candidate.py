"""An entry file with the helper modules that it can reach."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from grader.guest.loading.imports import Places, is_given
from grader.intake.names import is_notebook, module_name
from grader.intake.sources import Source, Sources
from grader.intake.wanted import Wanted


@dataclass(frozen=True)
class Candidate:
    entry: str
    sources: dict[str, Source]  # by key, the entry first
    packages: set[str]  # the places that it imports, whose names must stay in the keys
    doubts: tuple[str, ...] = ()  # about having chosen it

    @property
    def path(self) -> str:
        return self.sources[self.entry].path

    def provides(self, names: Collection[str]) -> bool:
        """Return whether the entry defines or imports one of `names`."""
        entry = self.sources[self.entry]
        if entry.defines(names) or not entry.outline.imported.isdisjoint(names):
            return True
        has_star = "*" in entry.outline.imported
        return has_star and any(source.defines(names) for source in self.sources.values())

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(source.outline.shape for source in self.sources.values())


def gather(entry_path: str, sources: Sources, wanted: Wanted) -> Candidate:
    entry_source = sources.get(entry_path)
    paths = _importable(entry_path, sources.paths, wanted)
    entry = next(key for key, path in paths.items() if path == entry_path)
    places = Places([*paths, *wanted.given], entry)
    reached = {entry: entry_source}
    packages = set()
    waiting = [entry]
    while waiting:
        importer = waiting.pop()
        for place in _imported(places, importer, reached[importer]):
            if is_given(place):  # the assignment's own comes before a student's copy
                continue
            packages.add(place)
            if (key := places.keys.get(place)) and key not in reached:
                reached[key] = sources.get(paths[key])
                waiting.append(key)
    return Candidate(entry, reached, packages)


def _importable(entry: str, paths: list[str], wanted: Wanted) -> dict[str, str]:
    """Paths by key. `utils (1).py` has the key `utils.py` unless a file has that very name."""
    found: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: (path != _key(path), path)):
        if path != entry and not is_notebook(path):
            found.setdefault(_key(path), path)
    folder = posixpath.dirname(entry)
    meant = wanted.file_meant_by(entry)
    key = posixpath.join(folder, f"{posixpath.splitext(meant)[0]}.py") if meant else _key(entry)
    if key in found:  # a notebook may import the file that it is named after
        key = entry
    return {**found, key: entry}


def _key(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), f"{module_name(path)}.py")


def _imported(places: Places, importer: str, source: Source) -> Iterator[str]:
    for module, level, names in source.outline.imports:
        parts = module.split(".")
        place = None
        for length in range(1, len(parts) + 1):
            place = places.find(".".join(parts[:length]), level, importer)
            if place is None:
                break
            if module:
                yield place
        if place is not None:
            yield from filter(None, (places.child(place, name) for name in names))
