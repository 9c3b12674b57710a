"""What a batch and a push need of an assignment in a running LMS."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from grader.errors import UserError
from grader.lms.comments import marked
from grader.lms.gradebook import Row
from grader.lms.system import Handin, SystemName


class LmsError(UserError):
    """The LMS answered, but did not do what was asked."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class RemoteFile:
    path: str
    size: int
    url: str
    version: str  # tells it from every other file of the assignment, and from its own past


@dataclass(frozen=True)
class Roster:
    """Who is in the class, and what they have handed in."""

    rows: list[Row]  # a row's `line` is the LMS's user id
    work: list[tuple[Handin, list[RemoteFile]]]
    strays: list[str]  # work that is nobody's

    @property
    def absent(self) -> list[Row]:
        present = {user for handin, _ in self.work for user in handin.members}
        return [row for row in self.rows if row.line not in present]


@dataclass(frozen=True)
class GradingRules:
    """What the assignment takes."""

    maximum: float
    takes_comments: bool = True
    takes_pages: bool = True
    replaces_comments: bool = False  # else a new one is added below the others
    deducts_lateness: bool = False  # by a policy of its own
    notes: tuple[str, ...] = ()  # for the instructor


@dataclass(frozen=True)
class GradeUpdate:
    """What one student should get."""

    grade: float
    text: str  # empty where there is to be no comment
    page: Path | None

    @property
    def comment(self) -> str:
        return marked(self.text) if self.text else ""

    @cached_property
    def page_name(self) -> str:
        return page_name(self.page.read_bytes()) if self.page else ""


@dataclass(frozen=True)
class RemoteGrade:
    """What the LMS holds for one student."""

    grade: float | None = None
    grade_is_old: bool = False  # it was given to an earlier attempt
    comment_id: str = ""  # of qgrade's comment, as that reads now
    pages: frozenset[str] = frozenset()  # the names of qgrade's
    hidden_since: int | None = None  # if there is feedback that cannot be read: when it was saved
    closed: str = ""  # why no grade may be written

    # What a write must carry over.
    attempt: int = 0
    workflow_state: str = ""
    comment: str = ""  # a person's words included
    files: tuple[RemoteFile, ...] = ()

    def has_grade(self, update: GradeUpdate) -> bool:
        return self.grade == update.grade and not self.grade_is_old

    def has_comment(self, update: GradeUpdate) -> bool:
        return not update.text or self.comment_id == comment_id(update.comment)

    def has_page(self, update: GradeUpdate) -> bool:
        return update.page_name in self.pages if update.page else not self.pages

    def has(self, update: GradeUpdate) -> bool:
        return self.has_grade(update) and self.has_comment(update) and self.has_page(update)


class RemoteAssignment(ABC):
    """One assignment. Any method may raise LmsError, or ConnectionError if there is no answer."""

    system: SystemName
    url: str  # of its page, in one spelling
    title: str

    @abstractmethod
    def roster(self, deadline: datetime | None) -> Roster:
        """`deadline` is qgrade's own. Only work that may be late needs its extension looked up."""

    @abstractmethod
    def download(self, file: RemoteFile) -> bytes: ...

    @abstractmethod
    def rules(self) -> GradingRules:
        """Raises UserError if the assignment cannot take a number of points."""

    @abstractmethod
    def read(self, user: int) -> RemoteGrade:
        """As it is now."""

    def glance(self, user: int) -> RemoteGrade:
        """Perhaps as it was when the class was listed, if that spares a request."""
        return self.read(user)

    @abstractmethod
    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        """Send what `current` lacks. That this returns does not mean that it was saved."""

    def graded_with(self, user: int) -> set[int]:
        """The users to whom the LMS copies this one's grade."""
        return set()


def version_of(attempt: int, files: Iterable[RemoteFile]) -> str:
    return _digest(repr((attempt, sorted(file.version for file in files))).encode())


def page_name(page: bytes) -> str:
    """Named after its content, so that a listing shows whether the LMS has it."""
    return f"feedback-{_digest(page)[:8]}.html"


def comment_id(text: str) -> str:
    """The same however an editor has spaced the text."""
    return _digest("".join(text.split()).encode()) if text else ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
