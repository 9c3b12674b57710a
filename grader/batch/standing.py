"""A report with its final mark, as the student, the instructor and the class view see it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.batch.marks import Mark, Marks
from grader.batch.opening import open_record
from grader.batch.record import Record, Student
from grader.batch.store import Store
from grader.findings import Check, CheckId
from grader.lms.system import SystemName
from grader.report import wording
from grader.report.cohort import ReportSummary, check_totals, manual_totals
from grader.report.models import Report
from grader.report.student import StudentReport, for_student

NOT_IN_CLASS = "This report is of no student in the folder's record. Grade its files again."


@dataclass(frozen=True)
class Standing:
    student: Student
    report: Report
    mark: Mark
    is_current: bool = True  # whether the report is of the present files and assignment

    @property
    def label(self) -> str:
        return label_of(self.student, self.report.submission)

    @property
    def withheld(self) -> str:
        """Says why there is no student's version."""
        why = self.mark.why if self.mark.value is None else "no report is of the present files"
        return f"{self.student.name} has no feedback yet: {why}"

    def for_student(self) -> StudentReport | None:
        """None while the mark is held back, or was set by hand with no report on these files."""
        if self.mark.value is None or not self.is_current:
            return None
        report = self._with_mark(self.mark.told)
        given = [part for part in report.manual if part.score is not None]
        return for_student(report.model_copy(update={"manual": given}))

    def for_instructor(self) -> Report:
        """A held report keeps its score, since that is what the instructor is asked to judge."""
        mark, score = self.mark, "none" if self.report.score is None else f"{self.report.score:g}"
        if mark.value is None:
            return self._with_mark(f"No mark is sent: {mark.why}")
        return self._with_mark(
            mark.told and f"The mark is {mark.value:g} ({mark.why}). The score was {score}."
        )

    def _with_mark(self, note: str) -> Report:
        report, mark = self.report, self.mark
        changes: dict[str, object] = {
            "submission": self.label,
            "notes": [note, *report.notes] if note else report.notes,
            "checks": _with_points(report, mark.checks),
            "manual": list(mark.manual),
            "comment": mark.comment,
        }
        if mark.value is not None:
            changes |= {"score": mark.value, "max_score": mark.out_of, "needs_review": False}
        return report.model_copy(update=changes)

    def entry(self, link: str = "") -> ReportSummary:
        entry, mark = ReportSummary.of(self._with_mark(""), link), self.mark
        if mark.value is not None or mark.status == "unmarked":
            attention = ""
        elif mark.status == "needs-review":
            held = wording.mark(entry.score, entry.max_score)
            attention = f"Held at {held}: {entry.attention or mark.why}"
        else:
            attention = entry.attention if self.report.error else mark.why
        return replace(
            entry,
            score=mark.value,
            max_score=mark.out_of or entry.max_score,
            attention=wording.shortened(attention, 300),
            status=mark.status,
        )


def label_of(student: Student, otherwise: str) -> str:
    """The real name where a gradebook gave one, with the id that tells namesakes apart."""
    person = student.listing.person
    return f"{person} ({student.handin.key})" if person else otherwise


def _with_points(report: Report, points: dict[CheckId, float]) -> list[Check]:
    """A check that the instructor set is one check, however many algorithms shared it."""
    checks = [check for check in report.checks if check.id not in points]
    totals = check_totals(report)
    for id_, score in points.items():
        place = next(n for n, check in enumerate(report.checks) if check.id == id_)
        checks.insert(place, Check(id=id_, score=score, max_score=totals[id_][1]))
    return checks


class Standings:
    """An output folder, opened for reading."""

    def __init__(self, store: Store, record: Record | None = None) -> None:
        self._marks = Marks(store, record or open_record(store))
        self._students = {student.name: student for student in self._marks.record.students}

    def of(self, name: str, report: Report) -> Standing:
        """`name` is that of the report's file."""
        student = self._students.get(name) or Student.of_report(name, report)
        if name not in self._students and self._marks.record.has_download:
            return Standing(student, report, Mark("not-graded", why=NOT_IN_CLASS))
        is_current = self._marks.current(student, report) is not None
        return Standing(student, report, self._marks.final(student, report), is_current)

    @property
    def system(self) -> SystemName | None:
        return self._marks.record.system

    def absent(self) -> Iterator[tuple[Student, ReportSummary]]:
        """Those who handed in nothing but have an override. No report stands for them."""
        assignment = self._marks.record.assignment
        for student in self._students.values():
            if assignment and student.is_absent:
                mark = self._marks.final(student, None)
                entry = ReportSummary(
                    name=label_of(student, student.name),
                    link="",
                    title=assignment.title,
                    score=mark.value,
                    max_score=mark.out_of,
                    checks=manual_totals(mark.manual),
                    mistakes=(),
                    attention=mark.why if mark.status == "needs-review" else "",
                    status=mark.status,
                    graded_under=None,
                    titles={part.name: wording.manual_title(part) for part in mark.manual},
                )
                yield student, entry
