"""The interface to an assignment in a running LMS, which Moodle and Canvas both implement."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from grader.errors import UserError
from grader.lms.comments import marked
from grader.lms.download import may_be_submission
from grader.lms.gradebook import Row
from grader.lms.system import Handin, SystemName


class LmsError(UserError):
    """The LMS answered, but did not do what was asked."""


@dataclass(frozen=True)
class RemoteFile:
    path: str
    size: int
    url: str
    version: str  # unique within the assignment, and different once the file is replaced


@dataclass(frozen=True)
class Attempt:
    """The files that a student or group handed in at one time."""

    number: int
    time: datetime
    files: list[RemoteFile]
    hold_reason: str = ""
    remark: str = ""

    @property
    def version(self) -> str:
        """A hash that changes with the attempt's number and files."""
        return _digest(repr((self.number, sorted(file.version for file in self.files))).encode())


@dataclass(frozen=True)
class Roster:
    """The students of a class, and what they have handed in."""

    rows: list[Row]  # a row's `line` is the LMS's user id
    work: list[tuple[Handin, list[RemoteFile]]]
    strays: list[str]  # descriptions of work that belongs to no current student

    @property
    def absent(self) -> list[Row]:
        present = {user for handin, _ in self.work for user in handin.members}
        return [row for row in self.rows if row.line not in present]


@dataclass(frozen=True)
class GradingRules:
    """How the assignment is set up to take grades and feedback."""

    maximum: float
    takes_comments: bool = True
    takes_pages: bool = True
    replaces_comments: bool = False  # otherwise a new comment is added below the others
    deducts_lateness: bool = False  # whether the LMS has a late penalty of its own
    notes: tuple[str, ...] = ()  # to show the instructor before a push


@dataclass(frozen=True)
class GradeUpdate:
    """The grade, comment and feedback page to send to one student."""

    grade: float
    text: str  # empty if no comment is to be sent
    page: Path | None

    @property
    def comment(self) -> str:
        return marked(self.text) if self.text else ""

    @cached_property
    def page_name(self) -> str:
        return page_name(self.page.read_bytes()) if self.page else ""


@dataclass(frozen=True)
class RemoteGrade:
    """The grade and feedback that the LMS has for one student."""

    grade: float | None = None
    grade_is_old: bool = False  # the student has handed in again since it was given
    comment_id: str = ""  # a hash of qgrade's comment, as it reads now
    pages: frozenset[str] = frozenset()  # the names of qgrade's feedback pages
    hidden_since: int | None = None  # when feedback was saved that the API does not show
    released: bool = False  # grades are released by hand, and this one already has been
    closed: str = ""  # why no grade may be written

    # A write needs these, so that it keeps what is there.
    attempt: int = 0
    reopened: bool = False  # `attempt` is empty, and the fields above are of an earlier one
    workflow_state: str = ""
    comment: str = ""  # the whole comment, with any text that a person wrote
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
    url: str  # of the assignment's page, normalised
    title: str

    @abstractmethod
    def roster(self, deadline: datetime | None) -> Roster:
        """List the students and their work.

        `deadline` is that of `[late]`. Extensions need looking up only for work that may be late.
        """

    @abstractmethod
    def download(self, file: RemoteFile) -> bytes:
        """Return the content of a file."""

    @abstractmethod
    def rules(self) -> GradingRules:
        """Return the grading rules. Raise UserError if the assignment cannot take points."""

    @abstractmethod
    def read(self, user: int) -> RemoteGrade:
        """Fetch a student's current grade and feedback."""

    def read_cached(self, user: int) -> RemoteGrade:
        """Like `read`, but use what came with the roster if that saves a request."""
        return self.read(user)

    @abstractmethod
    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        """Send what `current` lacks of `update`. The LMS may drop it silently, so read it back."""

    def graded_with(self, user: int) -> dict[int, str]:
        """Return the ids and names of the other students to whom the LMS copies this grade."""
        return {}


def work_to_grade(attempts: Iterable[Attempt]) -> Attempt | None:
    """Combine the last attempt that has code with the files that were handed in after it.

    `attempts` yields the newest first, and is read only as far as needed. A later attempt may
    hold nothing but a forgotten report. As in a download, the work is as late as its code.
    """
    seen: list[Attempt] = []
    files: list[RemoteFile] = []
    for attempt in attempts:
        seen.append(attempt)
        newer = {file.path for file in files}
        files += [file for file in attempt.files if file.path not in newer]
        if any(may_be_submission(file.path) for file in attempt.files):
            reason = next((each.hold_reason for each in seen if each.hold_reason), "")
            remark = "the last attempt has no code, so an earlier one's is graded"
            return Attempt(seen[0].number, attempt.time, files, reason, remark if seen[1:] else "")
    return seen[0] if seen else None


def page_name(page: bytes) -> str:
    """Name a feedback page after its content, so that a listing shows whether the LMS has it."""
    return f"feedback-{_digest(page)[:8]}.html"


def comment_id(text: str) -> str:
    """Hash a comment. White space is ignored, because an LMS's editor may change it."""
    return _digest("".join(text.split()).encode()) if text else ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
