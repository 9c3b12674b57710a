"""A submission, as the rest of the grader sees it."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.findings import Finding


class Cell(NamedTuple):
    """Where one of a notebook's code cells is, in the text that they were joined into."""

    number: int  # among the notebook's code cells, from 1
    first_line: int
    lines_left_out: int  # at its top: blank lines, and a cell magic


class Notebook(NamedTuple):
    name: str
    cells: tuple[Cell, ...]
    # The cells that are not Python: the names that each would define, and its error and line.
    broken_cells: tuple[tuple[tuple[str, ...], str, int], ...]


@dataclass(frozen=True)
class Submission:
    """A student's Python source, or the reason why there is none to grade."""

    name: str
    files: dict[str, str] = field(default_factory=dict)  # by relative path, with "/"
    entry: str = ""  # the key of the first file to grade
    notes: tuple[str, ...] = ()  # what was done to get from the upload to these files
    problem: Finding | None = None  # why nothing can be graded
    hold_reasons: tuple[str, ...] = ()  # reasons to hold the mark if it loses points
    always_hold_reasons: tuple[str, ...] = ()  # reasons to hold the mark in any case
    notebooks: dict[str, Notebook] = field(default_factory=dict)  # by key
    data: dict[str, bytes] = field(default_factory=dict)  # its other small files, by relative path
    # Where several files are handed in: the key of each, and of each algorithm's, or its problem.
    entries: dict[str, str | Finding] = field(default_factory=dict)

    def entry_for(self, file_or_algorithm: str) -> str | Finding:
        return self.entries.get(file_or_algorithm, self.entry)

    def locate(self, file: str, line: int) -> tuple[str, int, int] | None:
        """Return the notebook's name, the code cell and the line in it. None outside a notebook."""
        notebook = self.notebooks.get(file)
        cells = [cell for cell in notebook.cells if cell.first_line <= line] if notebook else []
        if not (notebook and cells):
            return None
        number, first_line, lines_left_out = cells[-1]
        return notebook.name, number, line - first_line + lines_left_out + 1

    def in_cells(self, note: str) -> str:
        """Rewrite `lab.py, lines 3, 20-31` in a note as the cells of the notebook that it means."""

        def as_cells(match: re.Match[str]) -> str:
            cells = [self.locate(match[1], int(line)) for line in re.findall(r"\d+", match[2])]
            if not (found := list(filter(None, cells))):
                return match[0]
            numbers = dict.fromkeys(str(number) for _, number, _ in found)
            return f"{found[0][0]}, code cell{'s' * (len(numbers) > 1)} {', '.join(numbers)}"

        files = "|".join(map(re.escape, self.notebooks))
        return (
            re.sub(rf"({files}), lines? (\d+(?:(?:-|, )\d+)*)", as_cells, note) if files else note
        )

    @property
    def digest(self) -> str:
        """Return a hash that is equal for submissions with the same graded source."""
        problem = self.problem.message if self.problem else None
        content = json.dumps([self.entry, sorted(self.files.items()), problem, *self.hold_reasons])
        return hashlib.sha256(content.encode()).hexdigest()
