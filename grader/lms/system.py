"""The interface to one LMS's files: its download, its gradebook and its feedback zip."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Literal

from grader.intake.wanted import Wanted
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, Sheet
from grader.lms.names import fold

SystemName = Literal["canvas", "moodle", "blackboard", "brightspace"]
NO_FILE = "there is no file, only text or a link entered in the LMS"
TWO_FILES = "there are two files called {}, and it is unclear which counts"
NO_OWNER = "it is from one of the students in no group"
Read = Callable[[str], bytes]  # a file of the download, by its path


@dataclass(frozen=True)
class Entry:
    """The facts in the name of one file in a download."""

    path: str
    key: str  # the student's id
    person: str
    file: str | None  # the student's name for it; None for a receipt or for text typed in the LMS
    submitted: datetime | None = None
    late: bool | None = None
    feedback_path: str = ""  # what the LMS needs in a feedback file's path to deliver it
    title: str = ""  # the LMS's title or number for the assignment
    hold_reason: str = ""


@dataclass(frozen=True)
class Handin:
    """Who handed in a submission, and when. It may be from a student or a group."""

    name: str  # of the report
    key: str
    person: str = ""
    submitted: datetime | None = None  # from a download it has no time zone
    late: bool | None = None  # by the LMS's own deadline
    feedback_path: str = ""
    hold_reason: str = ""  # why a person should look before this mark is sent
    remark: str = ""

    # These are known only through an LMS's API.
    version: str = ""  # changes with the attempt and its files
    members: tuple[int, ...] = ()  # the user ids of those who get the mark
    extension: datetime | None = None  # their own deadline
    aliases: tuple[str, ...] = ()  # other keys that a download or an earlier fetch may have used

    @property
    def is_ownerless(self) -> bool:
        """Whether the API gave this work without saying whose it is."""
        return bool(self.version) and not self.members


class Unmatched(Exception):
    """A submission has no row in the gradebook. The message says why."""


class Caution(Enum):
    """What may go wrong when a row is imported."""

    ZERO = auto()  # the grade may not be saved
    GROUP = auto()  # other members of a group may go without
    COMMENT = auto()  # a person's comment may lose its formatting


class System(ABC):
    """The file formats of one LMS."""

    name: SystemName
    how_to_import: str
    takes_files = True  # whether it can import a zip of feedback files

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """Parse a path in a download, or return None if this system does not produce it."""

    def refine(self, entries: list[Entry], read: Read) -> list[Entry]:
        """Complete one student's entries with facts that are not in the file names."""
        return entries

    def own_names(self, names: list[str], wanted: Wanted) -> list[str]:
        """Return the names that one student gave these files, before the LMS renamed any."""
        return names

    def report_name(self, entry: Entry) -> str:
        return f"{entry.person}_{entry.key}" if entry.person else entry.key

    def identities(self, handin: Handin) -> tuple[str, ...]:
        """Return a student's key, followed by any that an earlier download may have used."""
        return (handin.key, *handin.aliases)

    @abstractmethod
    def is_header(self, cells: list[str]) -> bool:
        """Return whether these folded cells are the header of one of this system's gradebooks."""

    @abstractmethod
    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        """Read the students, and choose the column to fill."""

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """Return the rows that get this submission's mark, or raise Unmatched."""
        if rows := book.by_key.get(fold(handin.key)):
            return rows
        reason = f"no row has the id {handin.key}"
        if handin.key.isdigit() and handin.key.lstrip("0") in book.by_key:
            reason += "; a spreadsheet may have dropped its leading zeros, so export it again"
        raise Unmatched(reason)

    def cautions(self, handin: Handin, row: Row, points: float) -> Iterator[Caution]:
        """Yield what the instructor should check when `row` gets these points."""
        yield from ()

    def feedback_file(self, path: str, text: str, page: bytes) -> tuple[str, bytes] | None:
        """Return a file for the feedback zip, given a `feedback_path`, or None if none will do."""
        return f"{path}feedback.html", page
