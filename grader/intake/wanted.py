"""What an assignment looks for in an upload."""

import posixpath
from typing import NamedTuple

from grader.intake.names import module_name


class Wanted(NamedTuple):
    names: tuple[str, ...] = ("Agent",)  # the first file defines at least one of these
    files: tuple[str, ...] = ("agent.py",)  # the assignment's `submit`
    given: tuple[str, ...] = ()  # the keys of the adapter and of the modules in support/
    supplied: str = ""  # a word in the heading over each of a notebook's supplied cells
    for_a_course: bool = False  # the homework has its own starter code
    has_tests: bool = False  # then a file that defines none of `names` can still be graded
    # With several files: each algorithm, and the names that the file for its part defines.
    parts: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @property
    def file(self) -> str:
        return self.files[0]

    def is_its_name(self, path: str) -> bool:
        """Return whether `path` is named like one of the files, or like a copy of one."""
        return self.file_meant_by(path) is not None

    def file_meant_by(self, path: str) -> str | None:
        stem, module = _stem(path), (module_name(path) or "").lower()
        alike = [file for file in self.files if (module_name(file) or "").lower() == module]
        return min(alike, key=lambda file: _stem(file) != stem, default=None)

    @property
    def definition(self) -> str:
        """Describe what must be defined, for a message."""
        return f"{'' if self.for_a_course else 'class '}{' or '.join(self.names)}"


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].lower()


AGENT = Wanted()
