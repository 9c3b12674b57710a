"""Picks the file to grade, or says what was found in its place."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from grader.intake import limits
from grader.intake.candidate import Candidate, gather
from grader.intake.limits import HAND_IN, TRIM, Refusal
from grader.intake.names import is_notebook, listed, shown
from grader.intake.sources import Sources
from grader.intake.upload import Upload
from grader.intake.wanted import Wanted

_OTHER_FORMS = {
    ("a MATLAB file", "The agent must be written in Python."): (".m", ".mlx"),
    ("a RAR archive", "Of archives, only zip can be opened."): (".rar",),
    ("an archive other than zip", "Of archives, only zip can be opened."): (
        ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz",
    ),
    ("compiled Python", "The source file is needed."): (".pyc",),
}  # fmt: skip
_CLASS = re.compile(r"^class +(\w{1,60})", re.MULTILINE)


def choose(upload: Upload, wanted: Wanted) -> Candidate:
    """The candidate with the agent. Failing that, the likeliest file, to show what it lacks."""
    search = _Search(upload, wanted)
    candidate = search.best()
    # A zip beside the work is a backup or data. One is opened only when there is no agent yet.
    while candidate is None and upload.zips:
        upload.open_zips()
        candidate = search.best()
    return candidate or search.likeliest()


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
    def __init__(self, upload: Upload, wanted: Wanted) -> None:
        self._upload, self._wanted = upload, wanted
        self._sources = Sources(upload, wanted)
        self._unreadable: Refusal | None = None
        self._gathered: dict[str, Candidate] = {}

    def best(self) -> Candidate | None:
        """Files of the wanted name and kind come first, then those of either, then the rest."""
        is_named, wants_notebook = self._wanted.is_its_name, is_notebook(self._wanted.file)
        ranks: list[Callable[[str], bool]] = [
            lambda path: is_named(path) and is_notebook(path) == wants_notebook,
            lambda path: is_named(path) or is_notebook(path) == wants_notebook,
            lambda path: True,
            lambda path: not is_notebook(path),  # files that those notebooks write
        ]
        for rank, admits in enumerate(ranks):
            paths = [path for path in self._sources.paths if admits(path)]
            if candidates := [p for path in paths if (p := self._candidate(path, rank == 0))]:
                return _only(candidates, self._wanted)
        return None

    def _candidate(self, path: str, named: bool) -> Candidate | None:
        if named:
            candidate = self._gather(path)
            broken = candidate.sources[candidate.entry].outline.error
            return candidate if candidate.has_agent or broken else None
        try:
            if not (self._sources.mentions_agent(path) and self._sources.get(path).defines_agent):
                return None
        except Refusal as refusal:
            if refusal.final:
                raise
            self._unreadable = self._unreadable or refusal
            return None
        return self._gather(path)

    def _gather(self, path: str) -> Candidate:
        if path not in self._gathered:
            if len(self._gathered) >= limits.CANDIDATES:
                raise Refusal(f"More than {limits.CANDIDATES} files may be the agent.", TRIM)
            self._gathered[path] = gather(path, self._sources)
        return self._gathered[path]

    def likeliest(self) -> Candidate:
        if self._unreadable:
            raise self._unreadable
        paths = self._sources.paths
        likely = [path for path in paths if self._wanted.is_its_name(path)] or paths
        if len(likely) == 1:
            return self._gather(likely[0])
        if paths:
            raise Refusal(f"No {self._wanted.definition} is defined in {listed(paths)}.")
        for (form, reason), endings in _OTHER_FORMS.items():
            if found := [path for path in self._upload.files if path.lower().endswith(endings)]:
                message = f"Found {form} ({listed(found)}), but no Python source."
                raise Refusal(message, f"{reason} {HAND_IN}")
        if self._upload.files:
            raise Refusal(f"Found {listed(self._upload.files)}, but no Python file or notebook.")
        raise Refusal("The submission holds no files.")


def _only(candidates: list[Candidate], wanted: Wanted) -> Candidate:
    """The one candidate that is left, not counting copies and each other's helpers."""
    helpers = {s.path for p in candidates for s in p.sources.values() if s.path != p.path}
    candidates = [
        candidate for candidate in candidates if candidate.path not in helpers
    ] or candidates

    def distance(candidate: Candidate) -> tuple[bool, int]:
        return posixpath.basename(candidate.path) != wanted.file, candidate.path.count("/")

    nearest = min(candidates, key=lambda candidate: (distance(candidate), len(candidate.path)))
    if len({candidate.shape for candidate in candidates}) == 1:
        return nearest
    paths = listed(candidate.path for candidate in candidates)
    # A course's project folder often holds older copies. Its own grader reads the one in place.
    is_alone = [distance(candidate) for candidate in candidates].count(distance(nearest)) == 1
    if wanted.given and is_alone and not distance(nearest)[0]:
        return replace(nearest, doubts=(f"it holds several versions: {paths}.",))
    raise Refusal(
        f"Found {len(candidates)} files with different agents: {paths}.",
        "Hand in only the one that is to be graded, named {file}.",
    )
