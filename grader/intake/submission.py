"""A submission, as the rest of the grader sees it."""

import hashlib
import json
from dataclasses import dataclass, field

from grader.findings import Finding


@dataclass(frozen=True)
class Submission:
    """A student's Python source, or the reason why there is none to grade."""

    name: str
    files: dict[str, str] = field(default_factory=dict)  # by relative path, with "/"
    entry: str = ""  # the key of the file that provides Agent
    notes: tuple[str, ...] = ()  # what was done to get from the upload to these files
    problem: Finding | None = None
    doubts: tuple[str, ...] = ()  # why a person should look, if it loses points
    is_notebook: bool = False
    # Names that a cell which is not Python would define, with its error's message and line.
    unreadable: dict[str, tuple[str, int | None]] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Equal for submissions that grade alike, whoever handed them in."""
        problem = self.problem.message if self.problem else None
        of_a_notebook = [sorted(self.unreadable.items())] if self.is_notebook else []
        content = json.dumps(
            [self.entry, sorted(self.files.items()), problem, *self.doubts, *of_a_notebook]
        )
        return hashlib.sha256(content.encode()).hexdigest()
