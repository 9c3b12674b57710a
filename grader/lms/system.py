"""What qgrade needs to know about an LMS."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Literal

from pydantic import AliasChoices, Field

from grader.intake.wanted import Wanted
from grader.lms.gradebook import Gradebook, GradebookOptions, HoldReason, Row
from grader.lms.names import fold
from grader.lms.sheet import Sheet

SystemName = Literal["canvas", "moodle", "blackboard", "brightspace"]
NO_FILE = "there is no file, only text or a link entered in the LMS"
TWO_FILES = "there are two files called {}, and it is unclear which counts"
NO_OWNER = "it is from one of the students in no group"
Read = Callable[[str], bytes]  # a file of the download, by its path
# Class records written by an earlier release have this field under another name.
FeedbackPath = Annotated[str, Field(validation_alias=AliasChoices("feedback_path", "address"))]


@dataclass(frozen=True)
class Entry:
    """What the name of one file in a download says."""

    path: str
    key: str  # the student's id
    person: str
    file: str | None  # the student's name for it; None for a receipt or for text typed in the LMS
    submitted: datetime | None = None
    late: bool | None = None
    feedback_path: str = ""  # what the LMS needs to deliver a feedback file
    title: str = ""  # the LMS's title or number for the assignment
    hold_reason: str = ""


@dataclass(frozen=True)
class Handin:
    """All that one student or group handed in."""

    name: str  # of the report
    key: str
    person: str
    submitted: datetime | None = None  # with no zone in a download, as every LMS writes it there
    late: bool | None = None  # by the LMS's own deadline
    feedback_path: FeedbackPath = ""
    hold_reason: HoldReason = ""  # why a person should look before this mark is sent
    remark: str = ""

    # Only an LMS's API tells these.
    version: str = ""  # changes with the attempt and its files
    members: tuple[int, ...] = ()  # the user ids of those who get the mark
    extension: datetime | None = None  # a deadline of their own
    aliases: tuple[str, ...] = ()  # what a download or an earlier fetch may have known them by

    @property
    def is_ownerless(self) -> bool:
        return bool(self.version) and not self.members


@dataclass(frozen=True)
class Feedback:
    text: str
    page: Callable[[], bytes]


class Unmatched(Exception):
    """Says why a submission has no row in the gradebook."""


class Caution(Enum):
    """What may go wrong when a row is imported."""

    ZERO = auto()  # the grade may not be saved
    GROUP = auto()  # other members of a group may go without
    COMMENT = auto()  # a person's comment may lose its formatting


class System(ABC):
    name: SystemName
    how_to_import: str
    takes_files = True  # of feedback, in a zip

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """None for a path that this system does not produce."""

    def refine(self, entries: list[Entry], read: Read) -> list[Entry]:
        """Improve one student's entries, in the light of each other and of their content."""
        return entries

    def own_names(self, names: list[str], wanted: Wanted) -> list[str]:
        """What one student called these files, before the LMS renamed any."""
        return names

    def report_name(self, entry: Entry) -> str:
        return f"{entry.person}_{entry.key}" if entry.person else entry.key

    def identities(self, handin: Handin) -> tuple[str, ...]:
        """What a student is known by, then what an earlier download may have known them by."""
        return (handin.key, *handin.aliases)

    @abstractmethod
    def is_header(self, cells: list[str]) -> bool:
        """Whether these folded cells head one of this system's gradebooks."""

    @abstractmethod
    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook: ...

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """The students that get this submission's mark. Raises Unmatched."""
        if rows := book.by_key.get(fold(handin.key)):
            return rows
        reason = f"no row has the id {handin.key}"
        if handin.key.isdigit() and handin.key.lstrip("0") in book.by_key:
            reason += "; a spreadsheet may have dropped its leading zeros, so export it again"
        raise Unmatched(reason)

    def cautions(self, handin: Handin, row: Row, points: float) -> Iterator[Caution]:
        """What the instructor should check when `row` gets these points."""
        yield from ()

    def feedback_file(self, handin: Handin, feedback: Feedback) -> tuple[str, bytes] | None:
        """An entry of the zip in which this system takes feedback, if it can take any."""
        return None
