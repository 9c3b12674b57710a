"""The class record: an output folder's assignment, its students, and the marks it last gave."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from grader.batch.identity import AssignmentId, RememberedPath
from grader.batch.store import Store
from grader.files import write_atomically
from grader.lms.gradebook import Row
from grader.lms.system import Handin, SystemName
from grader.report.models import Fingerprint, Report

UNKNOWN = "unknown"  # in place of a hash


class Listing(BaseModel):
    """What the latest gradebook said of a student or a group."""

    person: str = ""
    submitted: datetime | None = None
    extension: datetime | None = None
    doubt: str = ""

    @classmethod
    def of(cls, rows: list[Row]) -> "Listing":
        return cls(
            person=rows[0].person if len(rows) == 1 else "",
            submitted=max((row.submitted for row in rows if row.submitted), default=None),
            extension=max((row.extension for row in rows if row.extension), default=None),
            doubt=next((row.hold_reason for row in rows if row.hold_reason), ""),
        )


class Ruling(BaseModel):
    """An override's mark, review or points for a part, and what it was written for."""

    wording: str
    submission: str  # the digest
    points: float  # the assignment's, or the part's
    kept_files: str = ""  # as the student's then was


class Student(BaseModel):
    """One student or group."""

    handin: Handin
    system: SystemName | None = None  # whose id `handin.key` is
    former_names: list[str] = []
    listing: Listing = Listing()

    in_latest_download: bool = False
    downloaded: str | None = None  # a hash of the files, as last downloaded
    kept_files: str = ""  # a hash of the copy of them, reports included, if one is kept
    by_hand: bool = False  # the instructor gave other files, which stand until those change
    origin: RememberedPath | None = None  # of the files that `qgrade run` was given
    absent: bool = False  # joined the class by an override, with nothing handed in

    read_as: str = ""  # a hash of all that `fingerprint` follows from, to spare parsing again
    fingerprint: Fingerprint | None = None  # that a report on the current files has
    error: str = ""  # why the last attempt to grade them failed

    ruling: Ruling | None = None
    part_rulings: dict[str, Ruling] = {}
    announced: bool = False  # whether `last_mark` has been given out; None is a held mark
    last_mark: float | None = None

    @classmethod
    def of_report(cls, name: str, report: Report) -> "Student":
        """For a report that came with no download."""
        handin = Handin(name, name, "")
        return cls(handin=handin, fingerprint=report.fingerprint, error=report.error or "")

    @property
    def name(self) -> str:
        return self.handin.name

    @property
    def person(self) -> str:
        return self.listing.person or self.handin.person

    @property
    def is_absent(self) -> bool:
        """Whether they have still handed in nothing, and so have no report."""
        return self.absent and not (self.in_latest_download or self.downloaded or self.fingerprint)


class Record(BaseModel):
    version: Literal[1] = 1
    assignment: AssignmentId | None = None  # None if there are no reports, or mixed ones
    students: list[Student] = []
    has_download: bool = False  # until it has, every report in the folder is a student's
    system: SystemName | None = None
    lms_title: str = ""  # the LMS's title or number for the assignment
    address: str = ""  # of the assignment's page, once the class has been read from there
    absent: list[Row] = []  # who had handed in nothing by the LMS or the last gradebook
    column: str = ""  # the id of the gradebook's column that was last filled
    download_title: str = ""
    strays: list[str] = []
    written: dict[str, str] = {}  # the hash of each export, by its path in the folder
    kept: list[str] = []  # copies of edited exports, of which the user has yet to be told

    def save(self, store: Store) -> None:
        write_atomically(store.record, self.model_dump_json())

    def adopt_reports(self, store: Store) -> None:
        """Each report that is nobody's gets a student."""
        known, assignments = self.names(), {}
        for name in store.report_names():
            if name not in known and (report := store.report(name)):
                student = Student.of_report(name, report)
                student.announced, student.last_mark = not report.needs_review, report.score
                self.students.append(student)
                assignments[report.fingerprint.assignment] = AssignmentId.of_report(report)
        if not known and len(assignments) == 1:
            [self.assignment] = assignments.values()

    def drop_deleted(self, store: Store) -> None:
        """Deleting a report takes its student out of the class, unless the download has them."""
        present = set(store.report_names())
        self.students = [
            s for s in self.students if s.in_latest_download or s.is_absent or s.name in present
        ]

    def unenrolled(self) -> list[Row]:
        """Those of `absent` who have joined the class neither by an override nor with a file."""
        keys = {student.handin.key for student in self.students}
        return [row for row in self.absent if keys.isdisjoint((row.key, *row.other_ids))]

    def names(self) -> dict[str, str]:
        """Each student's name, by all that overrides.toml may call them."""
        by_former = {old: s.name for s in self.students for old in s.former_names}
        return by_former | {student.name: student.name for student in self.students}
