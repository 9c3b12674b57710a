"""Picks the files to grade and their helper modules, or says what was found instead."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from grader.guest.loading.imports import ModuleIndex, is_given
from grader.intake import limits
from grader.intake.limits import HAND_IN, TRIM, CannotRead, Refusal
from grader.intake.names import is_notebook, listed, module_name, shown
from grader.intake.sources import Source, Sources
from grader.intake.upload import Upload
from grader.intake.wanted import Wanted

_OTHER_FORMS = (
    ("a MATLAB file", (".m", ".mlx"), "The agent must be written in Python.", Refusal),
    ("a RAR archive", (".rar",), "Of archives, only zip can be opened.", CannotRead),
    (
        "an archive other than zip",
        (".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz"),
        "Of archives, only zip can be opened.",
        CannotRead,
    ),
    ("compiled Python", (".pyc",), "The source file is needed.", Refusal),
)
_CLASS = re.compile(r"^class +(\w{1,60})", re.MULTILINE)


@dataclass(frozen=True)
class Candidate:
    """A file that could be graded, with the helper modules that it imports."""

    entry: str
    sources: dict[str, Source]  # by key, the entry first
    packages: set[str]  # the stems that it imports, whose names must stay in the keys
    hold_reasons: tuple[str, ...] = ()  # if the choice of this file was a guess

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
    """Follow the imports of a file, and return it as a candidate."""
    entry_source = sources.get(entry_path)
    paths = _importable(entry_path, sources.paths, wanted)
    entry = next(key for key, path in paths.items() if path == entry_path)
    index = ModuleIndex([*paths, *wanted.given], entry)
    reached = {entry: entry_source}
    packages = set()
    waiting = [entry]
    while waiting:
        importer = waiting.pop()
        for stem in _imported(index, importer, reached[importer]):
            if is_given(stem):  # the assignment's own comes before a student's copy
                continue
            packages.add(stem)
            if (key := index.keys.get(stem)) and key not in reached:
                reached[key] = sources.get(paths[key])
                waiting.append(key)
    return Candidate(entry, reached, packages)


def _importable(entry: str, paths: list[str], wanted: Wanted) -> dict[str, str]:
    """Return paths by key. `utils (1).py` gets the key `utils.py` if no file has that name."""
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


def _imported(index: ModuleIndex, importer: str, source: Source) -> Iterator[str]:
    for module, level, names in source.outline.imports:
        parts = module.split(".")
        stem = None
        for length in range(1, len(parts) + 1):
            stem = index.find(".".join(parts[:length]), level, importer)
            if stem is None:
                break
            if module:
                yield stem
        if stem is not None:
            yield from filter(None, (index.child(stem, name) for name in names))


def choose(sources: Sources, upload: Upload, wanted: Wanted) -> dict[str, Candidate | Refusal]:
    """Find each file of `submit`, and where there are several, the file for each algorithm."""
    if len(wanted.files) == 1:
        search = _Search(sources, upload, wanted, wanted.file, wanted.names)
        return {wanted.file: search.best() or search.likeliest()}

    def one(file: str, names: tuple[str, ...]) -> Candidate | Refusal:
        try:
            found = _Search(sources, upload, wanted, file, names).best()
        except Refusal as refusal:
            if refusal.final:
                raise
            return refusal
        what = file or f"a file that defines {' or '.join(names)}"
        return found or Refusal(f"The submission lacks {what}.")

    chosen = {file: one(file, wanted.names if file == wanted.file else ()) for file in wanted.files}
    found = [each for each in chosen.values() if isinstance(each, Candidate)]
    for algorithm, names in wanted.parts:
        defining = (each for each in found if each.sources[each.entry].defines(names))
        chosen[algorithm] = next(defining, None) or one("", names)
    return _with_strays_noted(chosen, sources, wanted)


def _with_strays_noted(
    chosen: dict[str, Candidate | Refusal], sources: Sources, wanted: Wanted
) -> dict[str, Candidate | Refusal]:
    """Hold the mark if a missing file may have been handed in under a similar name."""
    strays = {posixpath.basename(path): path for path in sources.paths}
    strays = {name: path for name, path in strays.items() if not wanted.is_its_name(path)}
    for file in wanted.files:
        if type(chosen[file]) is Refusal and (alike := get_close_matches(file, strays, 1, 0.75)):
            chosen[file] = CannotRead(f"{chosen[file]} It has {shown(strays[alike[0]])}.")
    return chosen


def lacks_agent(candidate: Candidate, wanted: Wanted) -> Refusal:
    text = candidate.sources[candidate.entry].text
    if not text.strip():
        return Refusal(f"{shown(candidate.path)} is empty.")
    classes = set(_CLASS.findall(text))
    found = f" It defines {listed(classes)}." if classes else ""
    hint = (
        f"Name it exactly {' or '.join(wanted.names)}, and define it at the top level of the file."
    )
    return Refusal(f"{shown(candidate.path)} defines no {wanted.definition}.{found}", hint)


class _Search:
    """The search for `file`, or for any file that defines one of `names`."""

    def __init__(
        self, sources: Sources, upload: Upload, wanted: Wanted, file: str, names: tuple[str, ...]
    ) -> None:
        self._sources, self._upload, self._wanted = sources, upload, wanted
        self._file, self._names = file, names
        self._unreadable: Refusal | None = None
        self._gathered: dict[str, Candidate] = {}

    def best(self) -> Candidate | None:
        candidate = self._best_so_far()
        # A zip beside the work is a backup or data, so it is opened only if the file is missing.
        while candidate is None and self._upload.zips:
            self._upload.open_zips()
            candidate = self._best_so_far()
        return candidate

    def _best_so_far(self) -> Candidate | None:
        """Search files of the wanted name and kind first, then those of either, then the rest."""
        meant, wants_notebook = self._wanted.file_meant_by, is_notebook(self._file)
        ranks: list[Callable[[str], bool]] = [
            lambda path: meant(path) == self._file and is_notebook(path) == wants_notebook,
            lambda path: meant(path) == self._file or is_notebook(path) == wants_notebook,
            lambda path: True,
            lambda path: not is_notebook(path),  # files that those notebooks write
        ]
        for rank, admits in enumerate(ranks):
            paths = [path for path in self._sources.paths if meant(path) in (self._file, None)]
            found = (self._candidate(path, rank == 0) for path in filter(admits, paths))
            if candidates := list(filter(None, found)):
                return _only(candidates, self._file, self._wanted.for_a_course)
        return None

    def _candidate(self, path: str, is_exact: bool) -> Candidate | None:
        if len(self._wanted.files) > 1 and self._wanted.file_meant_by(path):
            return self._gather(path)
        if is_exact:
            candidate = self._gather(path)
            is_broken = candidate.sources[candidate.entry].outline.error
            return candidate if candidate.provides(self._names) or is_broken else None
        try:
            is_mentioned = self._names and self._sources.mentions(path, self._names)
            if not (is_mentioned and self._sources.get(path).defines(self._names)):
                return None
        except Refusal as refusal:
            if refusal.final:
                raise
            self._unreadable = self._unreadable or refusal
            return None
        return self._gather(path)

    def _gather(self, path: str) -> Candidate:
        """Return the file at `path` with the helper modules that it imports."""
        if path not in self._gathered:
            if len(self._gathered) >= limits.CANDIDATES:
                raise CannotRead(f"More than {limits.CANDIDATES} files may be the agent.", TRIM)
            self._gathered[path] = gather(path, self._sources, self._wanted)
        return self._gathered[path]

    def likeliest(self) -> Candidate:
        """Return the file that was probably meant, to show what it lacks."""
        if self._unreadable:
            raise self._unreadable
        paths = self._sources.paths
        likely = [path for path in paths if self._wanted.is_its_name(path)] or paths
        if len(likely) == 1:
            return self._gather(likely[0])
        if paths:
            raise Refusal(f"No {self._wanted.definition} is defined in {listed(paths)}.")
        for form, endings, reason, kind in _OTHER_FORMS:
            if found := [path for path in self._upload.files if path.lower().endswith(endings)]:
                message = f"Found {form} ({listed(found)}), but no Python source."
                raise kind(message, f"{reason} {HAND_IN}")
        if self._upload.files:
            raise Refusal(f"Found {listed(self._upload.files)}, but no Python file or notebook.")
        raise Refusal("The submission holds no files.")


def _only(candidates: list[Candidate], file: str, for_a_course: bool) -> Candidate:
    """Return the one candidate that is neither a copy nor another's helper. Raises CannotRead."""
    helpers = {s.path for p in candidates for s in p.sources.values() if s.path != p.path}
    candidates = [
        candidate for candidate in candidates if candidate.path not in helpers
    ] or candidates

    def distance(candidate: Candidate) -> tuple[bool, int]:
        return posixpath.basename(candidate.path) != file, candidate.path.count("/")

    nearest = min(candidates, key=lambda candidate: (distance(candidate), len(candidate.path)))
    if len({candidate.shape for candidate in candidates}) == 1:
        return nearest
    paths = listed(candidate.path for candidate in candidates)
    # A course's project folder often holds older copies. Its own grader reads the top one.
    is_alone = [distance(candidate) for candidate in candidates].count(distance(nearest)) == 1
    if for_a_course and is_alone and not distance(nearest)[0]:
        return replace(nearest, hold_reasons=(f"it holds several versions: {paths}.",))
    raise CannotRead(
        f"Found {len(candidates)} files with different agents: {paths}.",
        "Hand in only the one that is to be graded, named {file}.",
    )
