"""A student with their report and final mark, as each kind of reader sees them."""

from dataclasses import dataclass, replace

from grader.batch.marks import Mark, checks_of
from grader.batch.overrides import Override
from grader.batch.state import Student
from grader.findings import Check
from grader.report import wording
from grader.report.cohort import ReportSummary, manual_totals
from grader.report.models import Report
from grader.report.student import StudentReport, for_student


@dataclass(frozen=True)
class MarkedWork:
    student: Student
    stored: Report | None  # the report in the folder
    report: Report | None  # the same, if it is of the present files and assignment
    override: Override
    mark: Mark
    maxima: dict[str, float]  # of each check and manual part
    title: str  # of the assignment
    covers: str  # which of a course's questions the assignment grades

    @property
    def label(self) -> str:
        """Return the real name where a gradebook gave one, with the id to tell namesakes apart."""
        if person := self.student.listing.person:
            return f"{person} ({self.student.handin.key})"
        return self.stored.submission if self.stored else self.student.name

    @property
    def why_no_feedback(self) -> str:
        why = self.mark.why if self.mark.value is None else "no report is of the present files"
        return f"{self.student.name} has no feedback yet: {why}"

    @property
    def message(self) -> str:
        """Return the whole feedback of a student who has a mark but no report."""
        parts = self.mark.explanation, self.covers and f"Graded: {self.covers}", self.mark.comment
        return "\n\n".join(filter(None, parts))

    def for_student(self) -> StudentReport | None:
        """Return None while the mark is held, or if there is no report on the present files."""
        if self.mark.value is None or self.report is None:
            return None
        report = self._with_mark(self.report, self.mark.explanation)
        given = [part for part in report.manual if part.score is not None]
        return for_student(report.model_copy(update={"manual": given}))

    def for_instructor(self) -> Report:
        """Return the report with its mark. A held one keeps its score, for the marker to judge."""
        assert self.stored
        mark, score = self.mark, "none" if self.stored.score is None else f"{self.stored.score:g}"
        if mark.value is None:
            return self._with_mark(self.stored, f"No mark is sent: {mark.why}")
        note = f"The mark is {mark.value:g} ({mark.why}). The score was {score}."
        return self._with_mark(self.stored, note if mark.explanation else "")

    def summary(self, link: str = "") -> ReportSummary:
        """Return the student's row in a view of the class."""
        mark, attention = self.mark, self.mark.why
        if self.stored is None:
            checks = manual_totals(mark.manual)
            titles = {part.name: wording.manual_title(part) for part in mark.manual}
            row = ReportSummary(
                self.label, link, self.title, None, 0, checks, (), "", "", None, titles
            )
        else:
            row = ReportSummary.of(self._with_mark(self.stored, ""), link)
            if mark.status == "needs-review":
                held = wording.mark(row.score, row.max_score)
                attention = f"Held at {held}: {row.attention or mark.why}"
            elif self.stored.error:
                attention = row.attention
        is_fine = mark.value is not None or mark.status == "unmarked"
        return replace(
            row,
            score=mark.value,
            max_score=mark.out_of or row.max_score,
            attention="" if is_fine else wording.shortened(attention, 300),
            status=mark.status,
        )

    def _with_mark(self, report: Report, note: str) -> Report:
        mark = self.mark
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


def _with_points(report: Report, points: dict[str, float]) -> list[Check]:
    """Set checks' points. One that several algorithms share becomes a single check."""
    totals, checks = checks_of(report), list[Check]()
    for check in report.checks:
        if check.id not in points:
            checks.append(check)
        elif all(check.id != earlier.id for earlier in checks):
            changes = {"score": points[check.id], "max_score": totals[check.id].max_score}
            checks.append(check.model_copy(update={**changes, "part": None, "caused_by": None}))
    return checks
