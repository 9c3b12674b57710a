"""The record of an output folder that has none, as qgrade 0.1.0 left it. Writes nothing."""

import csv
import json
from collections import Counter
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from grader.batch.grades import COLUMNS, cell
from grader.batch.identity import AssignmentId
from grader.batch.record import UNKNOWN, Listing, Record, Ruling, Student
from grader.batch.store import UPLOAD_NAMES, Store
from grader.errors import UserError
from grader.lms.gradebook import GradebookOptions
from grader.lms.join import join
from grader.lms.registry import SYSTEMS
from grader.lms.system import SystemName


class _Roster(BaseModel):
    """All that qgrade 0.1.0 knew of a class: its latest download."""

    system: SystemName | None = None
    students: list[Student]
    strays: list[str] = []
    titles: tuple[str, ...] = ()  # the LMS's if it gave one, the download's and the assignment's


def from_first_release(store: Store) -> Record:
    record = Record()
    try:
        roster = _Roster.model_validate_json((store.state / "roster.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        record.adopt_reports(store)
    else:
        _enrol(store, record, roster)
    if lines := _exported_lines(store):
        exports = [store.grades.name, store.attention.name]
        exports += [f"{store.upload.name}/{name}" for name in UPLOAD_NAMES]
        record.written = dict.fromkeys(exports, UNKNOWN)
        _recall_exports(store, record, lines)
    _recall_rulings(store, record)
    return record


def _enrol(store: Store, record: Record, roster: _Roster) -> None:
    record.has_download, record.system = True, roster.system
    record.students, record.strays = roster.students, roster.strays
    record.download_title = "".join(roster.titles[-2:-1])
    if len(roster.titles) == 3:
        record.lms_title = roster.titles[0]
    others = set(store.report_names()) - {student.name for student in roster.students}
    by_key = {student.handin.key: student for student in roster.students}
    for name in sorted(others):  # an override may be under a name that has since changed
        student = by_key.get(name.rpartition("_")[2])
        if student and roster.system and student.name.endswith(f"_{student.handin.key}"):
            student.former_names.append(name)
    for student in roster.students:
        student.system, student.downloaded = roster.system, UNKNOWN
        student.in_latest_download = True
    expected = Counter(s.fingerprint.assignment for s in roster.students if s.fingerprint)
    for student in roster.students:
        if report := store.report(student.name):
            record.assignment = AssignmentId.of_report(report)
            if report.fingerprint.assignment in expected:  # else a regrade was cut short
                break


def _exported_lines(store: Store) -> dict[str, dict[str, str]]:
    """The lines of grades.csv by submission, if qgrade wrote it."""
    with suppress(OSError, UnicodeError, csv.Error):
        reader = csv.DictReader(store.grades.read_text("utf-8-sig").splitlines())
        if list(reader.fieldnames or [])[: len(COLUMNS)] == COLUMNS:
            return {line["submission"]: line for line in reader}
    return {}


def _recall_exports(store: Store, record: Record, lines: dict[str, dict[str, str]]) -> None:
    """Only the exports hold the marks last given, and the gradebook's names and times."""
    rows = {}
    if record.system and (filled := next(store.upload.glob("gradebook.*"), None)):
        handins = [student.handin for student in record.students]
        with suppress(UserError):
            source = SYSTEMS[record.system]
            rows = join(filled.read_bytes(), GradebookOptions(), source, handins, {}).rows
    for student in record.students:
        if line := lines.get(cell(student.name)):
            with suppress(ValueError):
                student.last_mark = float(line["mark"]) if line["mark"] else None
                student.announced = True
            if line["student"] != cell(student.handin.person):
                student.listing = Listing(person=line["student"] or "")
        if rows.get(student.name):
            student.listing = Listing.of(rows[student.name])


def _recall_rulings(store: Store, record: Record) -> None:
    """A stamp was an override's wording, which ends in a bracket, then a submission's digest."""
    with suppress(OSError, ValueError):
        stamps = json.loads((store.state / "overrides.json").read_bytes())
        for student in record.students:
            if record.assignment and (stamp := stamps.get(student.name)):
                wording, bracket, digest = stamp.rpartition(")")
                points = record.assignment.points
                student.ruling = Ruling(wording=wording + bracket, submission=digest, points=points)
