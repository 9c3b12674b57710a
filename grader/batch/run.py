"""A batch: bringing a class record up to date with a download."""

from dataclasses import replace

from grader.batch.choice import Choice
from grader.batch.enrol import enrol_download, foreign_sign
from grader.batch.export import Exports, export
from grader.batch.grading import Batch, Grader
from grader.batch.handed_in import drop_earlier_files, keep_files
from grader.batch.joining import GradebookFile, open_marks
from grader.batch.marks import Marks
from grader.batch.opening import open_record
from grader.batch.outputs import Outputs
from grader.batch.record import Student
from grader.batch.store import Store
from grader.lms.download import Download
from grader.lms.join import Join
from grader.options import Progress, no_progress

FEW_STUDENTS = 10  # so many may all hand in again, and it says nothing about the download


def run_batch(
    download: Download,
    store: Store,
    grader: Grader,
    gradebook: GradebookFile | None = None,
    progress: Progress = no_progress,
) -> Exports:
    """Bring `store` up to date with `download`, and write all the exports."""
    with store.locked(progress):
        is_known = bool(download.url) and download.url == open_record(store).address
        marks, students, joined = prepare(download, store, grader.choice, gradebook)
        record, batch = marks.record, Batch(store, grader, progress)
        work = batch.receive(download, students)
        if not is_known and batch.resubmitted > max(FEW_STUDENTS, len(record.students) / 2):
            grader.choice.doubt(
                f"Of the students in {store.root}, {batch.resubmitted} have other files in this "
                "download, as they would for the next assignment."
            )
        for student in students:
            for name in student.former_names:
                if not store.report_path(student.name).exists():
                    store.rename_report(name, student.name)
        for done, (student, (_, files)) in enumerate(zip(students, download.work, strict=True)):
            student.kept_files = ""
            if grader.assignment.settings.manual:
                progress("Keeping the files to mark by hand", done, len(students))
                student.kept_files = keep_files(store, files)
        changed = batch.find_changed(record.students, work)
        if changed:
            Outputs(store, record).withdraw(student for student, _ in changed)
        record.save(store)
        drop_earlier_files(store, record)
        try:
            batch.grade(changed)
        finally:
            record.save(store)
        return replace(export(marks, joined, progress), regraded=batch.regraded)


def prepare(
    download: Download,
    store: Store,
    choice: Choice,
    gradebook: GradebookFile | None,
    overrides: str | None = None,
) -> tuple[Marks, list[Student], Join | None]:
    """Check all the input, so that a batch fails before the long part. Writes nothing.

    Returns the marks of the record with the download in it, the download's students, and their
    rows in the gradebook. `overrides` is a text to try in place of overrides.toml.
    """
    record = choice.open(store, overrides)
    Outputs(store, record).require_room()
    if difference := foreign_sign(record, download):
        choice.doubt(f"{store.root} holds the marks of another download. This one {difference}.")
    students = enrol_download(record, download)
    record.drop_deleted(store)
    marks, joined = open_marks(store, record, gradebook, overrides)
    if joined and record.column not in ("", joined.book.column_id):
        column = joined.book.header[joined.book.grade]
        choice.doubt(f"The marks in {store.root} went to another column than {column!r}.")
    return marks, students, joined
