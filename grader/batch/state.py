"""What a class record stores: the assignment, the students, their files and their overrides."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, JsonValue

from grader.batch.identity import AssignmentId, RememberedPath
from grader.lms.gradebook import GradebookOptions, Row
from grader.lms.names import fold
from grader.lms.system import Handin, SystemName
from grader.model import Model
from grader.report.models import Fingerprint, Report

Fields = dict[str, JsonValue]  # one table of overrides.toml, by keys such as `points.report`


class StoredFile(Model):
    hash: str = ""  # of the content; empty if the record has no copy
    size: int
    problem: str = ""  # why there is no copy


StoredFiles = dict[str, StoredFile]  # by path


class Hashes(Model):
    """Identifies a version of a student's work. All are empty if nothing was handed in."""

    whole: str = ""
    code: str = ""  # all that can change the score, data files included
    written: str = ""  # all that is not Python, such as a report or a notebook's text cells


class Basis(Model):
    """The work and the maximum that a mark, a review or a part's points were given for."""

    work: Hashes | None  # None if it is not known
    out_of: float | None = None  # None for a review


class Entry(Model):
    """A table of overrides.toml as the record last accepted it."""

    fields: Fields = Field(default={})
    bases: dict[str, Basis] = Field(default={})  # by key of `fields`
    replaced: tuple[str, ...] = ()  # a hash of each earlier value, to recognise an older file


class Listing(Model):
    """What the gradebook says about a student or a group."""

    person: str = ""
    submitted: datetime | None = None
    extension: datetime | None = None
    hold_reason: str = ""

    @classmethod
    def of(cls, rows: list[Row]) -> Self:
        return cls(
            person=rows[0].person if len(rows) == 1 else "",
            submitted=max((row.submitted for row in rows if row.submitted), default=None),
            extension=max((row.extension for row in rows if row.extension), default=None),
            hold_reason=next((row.hold_reason for row in rows if row.hold_reason), ""),
        )


class Student(Model):
    """One student or group."""

    # Who they are.
    handin: Handin
    system: SystemName | None = None  # the LMS in which `handin.key` is their id
    former_names: tuple[str, ...] = ()
    listing: Listing = Listing()
    is_absent: bool = False  # they have an override, and have handed in nothing
    is_lost: bool = False  # all that is known of them is their report

    # What they handed in.
    files: StoredFiles | None = None  # None if the record has only their report
    work: Hashes = Hashes()
    downloaded: str = ""  # a hash of their files in the last download that had them
    in_latest_download: bool = False
    is_newer_than_gradebook: bool = False  # so its time and status are of other files
    by_hand: bool = False  # the instructor gave the code, which stands until the download changes
    code_attempt: Handin | None = None  # the earlier attempt, if the latest has no code
    origin: RememberedPath | None = None  # of the files that `qgrade run` was given

    # How it was graded.
    fingerprint: Fingerprint | None = None  # that a report on the present files has
    report_stamp: str = ""  # a hash of the report and its inputs, to tell that it is current
    error: str = ""  # why the last grading failed
    is_unreadable: bool = False  # the report is a zero because no code could be read

    # What was decided, and what was given out.
    entry: Entry = Entry()
    announced: bool = False  # whether `last_mark` has been given out
    last_mark: float | None = None
    page: str = ""  # a hash of what the feedback page was made from, if there is one

    @property
    def name(self) -> str:
        return self.handin.name

    @property
    def person(self) -> str:
        return self.listing.person or self.handin.person

    @property
    def mark_inputs(self) -> tuple[object, ...]:
        """Return the fields whose change makes the exported mark or feedback stale."""
        return self.handin, self.listing, self.work, self.fingerprint, self.by_hand, self.entry

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def with_report(self, report: Report, report_stamp: str) -> Self:
        """Note the result of grading the present files."""
        if report.status != "graded":  # a report from before the code changed must not count
            fingerprint = self.fingerprint and report.fingerprint
            error = report.error or "The grader failed."
            return self.changed(fingerprint=fingerprint, error=error, report_stamp="")
        graded = self.changed(fingerprint=report.fingerprint, error="", report_stamp=report_stamp)
        return graded.changed(is_unreadable=report.is_unreadable)

    def with_first_copies(self, files: StoredFiles, work: Hashes) -> Self:
        """Add the files that the report was made from. Overrides for that work still fit."""
        bases = {
            key: Basis(work=work, out_of=basis.out_of) if basis.work == self.work else basis
            for key, basis in self.entry.bases.items()
        }
        entry = self.entry.model_copy(update={"bases": bases})
        return self.changed(files=files, work=work, entry=entry, is_lost=False)


class StoredGradebook(Model):
    file: StoredFile
    options: GradebookOptions


class State(BaseModel):
    """Fields and students are replaced, never changed in place, so a copy is cheap to compare."""

    version: Literal[2] = 2
    journal_size: int = 0  # in bytes, when this version was saved
    assignment: AssignmentId | None = None  # None if there are no reports, or mixed ones
    students: dict[str, Student] = {}  # by name
    late: Entry = Entry()

    has_download: bool = False  # until it has, every report in the folder is a student's
    system: SystemName | None = None
    url: str = ""  # of the assignment's page, once the class has been read from there
    lms_title: str = ""  # the LMS's title or number for the assignment
    download_title: str = ""
    strays: list[str] = []

    gradebook: StoredGradebook | None = None
    column: str = ""  # the id of the gradebook's column that was last filled
    absent: list[Row] = []  # who handed in nothing, according to the LMS or the gradebook

    written: dict[str, str] = {}  # the hash of each export, by its path in the folder
    notices: list[str] = []  # what was kept or restored, for the next summary

    def copied(self) -> Self:
        return self.model_copy(update={"students": dict(self.students)})

    def put(self, student: Student, **changes: Any) -> Student:
        """Store a student with these changes, and return the result."""
        student = student.changed(**changes) if changes else student
        self.students[student.name] = student
        return student

    def in_order(self) -> list[Student]:
        return sorted(self.students.values(), key=lambda student: fold(student.name))

    def names(self) -> dict[str, str]:
        """Map each name that overrides.toml may use to the student's present name."""
        former = {old: name for name, s in self.students.items() for old in s.former_names}
        return former | {name: name for name in self.students}

    def not_enrolled(self) -> list[Row]:
        """Return the absent students who have neither an override nor a file given by hand."""
        keys = {student.handin.key for student in self.students.values()}
        return [row for row in self.absent if keys.isdisjoint((row.key, *row.other_ids))]
