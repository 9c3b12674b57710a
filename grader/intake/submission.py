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

    @property
    def digest(self) -> str:
        """Equal for submissions that grade alike, whoever handed them in."""
        problem = self.problem.message if self.problem else None
        content = json.dumps([self.entry, sorted(self.files.items()), problem, *self.doubts])
        return hashlib.sha256(content.encode()).hexdigest()
