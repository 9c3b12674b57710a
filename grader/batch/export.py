"""A class record -> grades.csv, feedback, the filled gradebook and what needs attention."""

from dataclasses import dataclass, replace
from pathlib import Path

from grader.batch.attention import Attention, Topic
from grader.batch.feedback import FeedbackWriter
from grader.batch.filling import Filling
from grader.batch.grades import Line, grades_csv, line_for
from grader.batch.identical import Lookalikes
from grader.batch.joining import GradebookFile, open_marks
from grader.batch.marks import Mark, Marks, is_unreadable
from grader.batch.opening import open_record
from grader.batch.outputs import Outputs, announce, log_moves
from grader.batch.overrides import TEMPLATE
from grader.batch.record import Listing, Record, Student
from grader.batch.standing import Standing
from grader.batch.store import UPLOAD_NAMES, Store
from grader.errors import UserError
from grader.files import write_atomically
from grader.lms.join import Join
from grader.lms.registry import SYSTEMS
from grader.lms.system import NO_OWNER
from grader.options import Progress, no_progress
from grader.report.models import Report

_TOPICS = {
    "needs-review": Topic.REVIEW,
    "unmarked": Topic.UNMARKED,
    "grader-error": Topic.FAILED,
    "not-graded": Topic.FAILED,
}


@dataclass(frozen=True)
class Delivery:
    """What one student or group is to get."""

    mark: Mark
    comment: str
    page: Path | None


@dataclass(frozen=True)
class Exports:
    lines: list[Line]  # of grades.csv
    attention: Attention
    uploads: list[Path]  # for the LMS
    how_to_import: str
    filled: int | None  # rows of the gradebook
    deliveries: dict[str, Delivery]  # by name
    can_push: bool
    regraded: int = 0

    @property
    def failed(self) -> bool:
        return Topic.FAILED in self.attention.sections()


def export_folder(
    store: Store, gradebook: GradebookFile | None = None, progress: Progress = no_progress
) -> Exports:
    """Write all the exports of a folder again, without grading."""
    with store.locked(progress):
        record = open_record(store)
        if not record.students:
            raise UserError(f"There are no reports in {store.root}.")
        if record.assignment is None:
            raise UserError(
                f"{store.root} holds reports on several assignments, which `qgrade view` lists. "
                "Move each assignment's reports to a folder of their own."
            )
        Outputs(store, record).require_room()
        return export(*open_marks(store, record, gradebook), progress)


def export(marks: Marks, joined: Join | None, progress: Progress = no_progress) -> Exports:
    """The caller holds the store's lock. One report is in memory at a time."""
    store, record = marks.store, marks.record
    marks.note_rulings()
    attention, lookalikes = Attention(), Lookalikes()
    # A class that was read through the API gets its feedback by `qgrade push`, and no zip.
    system = SYSTEMS[record.system] if record.system and not record.address else None
    feedback = FeedbackWriter(store, system, attention)
    filling = Filling(joined, attention, marks.overrides.chosen_ids) if joined else None
    lines: dict[str, Line] = {}
    deliveries = {}
    for done, student in enumerate(record.students):
        progress("Exporting", done, len(record.students))
        if joined and not record.address and (rows := joined.rows.get(student.name)):
            student.listing = Listing.of(rows)
        stored = store.report(student.name)
        report, mark = marks.current(student, stored), marks.final(student, stored)
        comment, page = mark.message, None
        if report:
            lookalikes.add(student.name, report.source.values(), bool(report.score))
            if seen := Standing(student, report, mark).for_student():
                comment = feedback.add(student.handin, seen)
                page = store.feedback / f"{student.name}.html"
        deliveries[student.name] = Delivery(mark, comment, page)
        if filling and mark.share is not None:
            filling.add(student.handin, mark.share, comment)
        lines[student.name] = line_for(student, report, mark)
        announce(student, mark, attention)
        mention(attention, student, report, mark)
        if student.handin.is_ownerless and not joined and marks.override(student).ids is None:
            attention.add(Topic.UNMATCHED, student.name, NO_OWNER)
    _mention_lookalikes(attention, lookalikes, lines)
    if joined and not record.address:  # for `qgrade mark`, which has no gradebook
        record.absent = [replace(row, cells=[], comment="") for row in joined.absent]
    for row in [] if joined else record.unenrolled():
        attention.add(Topic.ABSENT, row.label)
    for path in record.strays:
        attention.add(Topic.STRAY, path)
    for name in sorted(set(store.report_names()) - lines.keys()):
        attention.add(Topic.OTHER_REPORT, name)
    files = {"feedback.zip": feedback.finish()}
    if filling:
        files[f"gradebook{filling.book.suffix}"] = filling.finish()
        record.column = filling.book.column_id
    uploads = _write(store, record, list(lines.values()), attention, files)
    if filling and filling.count:
        how = filling.how_to_import
    else:
        how = system.how_to_import if system and uploads else ""
    filled = filling.count if filling else None
    can_push = bool(record.address)
    return Exports(list(lines.values()), attention, uploads, how, filled, deliveries, can_push)


def mention(attention: Attention, student: Student, report: Report | None, mark: Mark) -> None:
    """List what the instructor should know of one student's mark."""
    name = student.name
    if mark.status in _TOPICS:
        attention.add(_TOPICS[mark.status], name, mark.why)
    elif mark.told:
        attention.add(Topic.ADJUSTED, name, f"{mark.value:g} ({mark.why})")
    if mark.outdated:
        attention.add(Topic.OUTDATED, name)
    if report and is_unreadable(report) and mark.status != "overridden":
        attention.add(Topic.UNREADABLE, name, report.findings[0].message)
    if student.by_hand:
        attention.add(Topic.BY_HAND, name)
    elif student.handin.remark:
        attention.add(Topic.RESUBMITTED, name, student.handin.remark)


def _mention_lookalikes(
    attention: Attention, lookalikes: Lookalikes, lines: dict[str, Line]
) -> None:
    for first, *others in lookalikes.groups():
        attention.add(Topic.IDENTICAL, ", ".join([first, *others]))
        if first in lines:  # and not a sample
            lines[first]["identical_to"] = others[0]
        for name in others:
            lines[name]["identical_to"] = first


def _write(
    store: Store,
    record: Record,
    lines: list[Line],
    attention: Attention,
    files: dict[str, bytes | None],
) -> list[Path]:
    """An upload that is not in `files` is removed: it would hold old marks."""
    outputs = Outputs(store, record)
    contents = {store.upload / name: files.get(name) for name in UPLOAD_NAMES}
    for path, content in (contents | {store.grades: grades_csv(lines)}).items():
        outputs.replace(path, content)
    while record.kept:
        attention.add(Topic.KEPT, record.kept.pop(0))
    outputs.replace(store.attention, (attention.text() or "Nothing needs attention.\n").encode())
    if not store.overrides.exists():
        write_atomically(store.overrides, TEMPLATE)
    log_moves(store, attention)
    record.save(store)
    return [path for path, content in contents.items() if content]
