"""Adding one submission to a class record, as `qgrade run` does."""

from dataclasses import dataclass
from pathlib import Path

from grader.batch.attention import Attention, Topic
from grader.batch.choice import Choice
from grader.batch.enrol import enrol_file
from grader.batch.export import export
from grader.batch.marks import Marks
from grader.batch.outputs import Outputs, announce, log_moves
from grader.batch.record import Student
from grader.batch.store import Store
from grader.intake.read import whole_work
from grader.intake.submission import Submission
from grader.options import Progress
from grader.report.escaping import one_line
from grader.report.models import Report


@dataclass(frozen=True)
class Single:
    store: Store
    choice: Choice
    submission: Submission
    path: Path
    named: bool  # by the instructor, and not after the path

    def prepare(self) -> tuple[Marks, Student]:
        """Check all the input, and find whose work it is. Writes nothing."""
        record = self.choice.open(self.store)
        source = whole_work(self.path.resolve(), self.choice.assignment.wanted)
        student = enrol_file(record, self.store, source, self.submission, self.named)
        return Marks(self.store, record, strict=bool(record.written)), student

    def save(self, report: Report, progress: Progress) -> tuple[Report, list[str]]:
        """Returns the report as it was saved, and what to tell the user."""
        store, remarks = self.store, []
        with store.locked(progress):
            marks, student = self.prepare()  # afresh, since a batch may have run meanwhile
            if student.name != report.submission:
                remarks.append(one_line(f"Saved as {store.report_path(student.name)}."))
                report = report.model_copy(update={"submission": student.name})
            if any(store.upload.glob("gradebook.*")):
                remarks.append("For a new gradebook, run `qgrade export grades --gradebook`.")
            student.fingerprint, student.error = report.fingerprint, report.error or ""
            has_exports = bool(marks.record.written)
            if has_exports:
                Outputs(store, marks.record).withdraw([student])
            marks.record.save(store)
            store.save_report(report)
            if has_exports:
                attention = export(marks, None, progress).attention
            else:
                attention = _moves(marks, report)
            mark = marks.final(student, store.report(student.name))
        if mark.value is None and (has_exports or mark.manual):
            remarks.append(one_line(f"No mark is sent: {mark.why}"))
        elif mark.manual:
            remarks.append(f"With the parts marked by hand: {mark.value:g} / {mark.out_of:g}.")
        if moved := attention.text(only=Topic.MOVED):
            remarks.append(moved.rstrip())
        return report, remarks


def _moves(marks: Marks, report: Report) -> Attention:
    """For a folder with no exports. Only this mark moves, unless the assignment was edited."""
    attention = Attention()
    for student in marks.record.students:
        graded_under = student.fingerprint and student.fingerprint.assignment
        if student.name == report.submission or graded_under != report.fingerprint.assignment:
            announce(student, marks.final(student, marks.store.report(student.name)), attention)
    log_moves(marks.store, attention)
    marks.record.save(marks.store)
    return attention
