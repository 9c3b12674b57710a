"""A student's mark, what it depends on, and how it is shown to each kind of reader."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from grader.batch.identity import AssignmentId
from grader.batch.overrides import LatePolicy, Override
from grader.batch.state import Student
from grader.findings import Check
from grader.report import wording
from grader.report.cohort import ReportSummary, check_totals, manual_totals
from grader.report.models import ManualPart, Report, StudentReport, for_student

Status = Literal["graded", "overridden", "needs-review", "unmarked", "grader-error", "not-graded"]


@dataclass(frozen=True)
class Mark:
    status: Status
    value: float | None = None  # None while it is held
    why: str = ""  # the reason why it is held, or differs from the score
    explanation: str = ""  # for the student, where it differs from the score
    late_percent: float = 0
    needs_confirming: bool = False  # it is held because an override was for other work
    outdated: bool = False  # manual points still apply, though the code has changed since
    out_of: float = 0  # the checks' points and the manual parts'
    manual: tuple[ManualPart, ...] = ()
    checks: dict[str, float] = field(default_factory=dict)  # those that the instructor set
    comment: str = ""  # from the instructor to the student

    @property
    def share(self) -> float | None:
        """Return the mark as a fraction, for a gradebook with a maximum of its own."""
        return None if self.value is None else self.value / self.out_of


@dataclass(frozen=True)
class ClassFacts:
    """What a mark depends on besides the student's own record, report and override."""

    assignment: AssignmentId | None  # None in a folder of reports on several
    late: LatePolicy | None
    has_times: bool  # a plain folder has no times of submission
    most_are_unreadable: bool
    removed: frozenset[str] = frozenset()  # students from whose overrides values have vanished

    @cached_property
    def manual(self) -> dict[str, float]:
        parts = self.assignment.manual.items() if self.assignment else ()
        return {name: float(part.points) for name, part in parts if part.points}

    @property
    def covers(self) -> str:
        """Return which of a course's questions the assignment grades, if it says."""
        return self.assignment.covers if self.assignment else ""

    def title(self, part: str) -> str:
        """Return the title of a manual part, or else the name by which `points` sets it."""
        manual = self.assignment.manual.get(part) if self.assignment else None
        return manual.title if manual and manual.title else part

    def total(self, stored: Report | None = None) -> float:
        if self.assignment:
            return self.assignment.points + sum(self.manual.values())
        return stored.max_score if stored else 0

    def maxima(self, report: Report | None) -> dict[str, float]:
        """Return the maximum of each check and manual part, which `points` may set."""
        checks = {id_: round(check.max_score, 2) for id_, check in check_totals(report).items()}
        return checks | self.manual

    def current(self, student: Student, stored: Report | None) -> Report | None:
        """Return `stored` if it is a grading of the present files on the present assignment."""
        if not stored or stored.status != "graded" or stored.fingerprint != student.fingerprint:
            return None
        if self.assignment and self.assignment.fingerprint != stored.fingerprint.assignment:
            return None
        return stored


@dataclass(frozen=True)
class MarkedWork:
    """A student with their report, override and final mark."""

    student: Student
    stored: Report | None  # the report in the folder
    report: Report | None  # the same, if it is of the present files and assignment
    override: Override
    mark: Mark
    facts: ClassFacts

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
        covers = self.facts.covers
        parts = self.mark.explanation, covers and f"Graded: {covers}", self.mark.comment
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
            title = self.facts.assignment.title if self.facts.assignment else ""
            row = ReportSummary(self.label, link, title, manual_totals(mark.manual))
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
    totals, checks = check_totals(report), list[Check]()
    for check in report.checks:
        if check.id not in points:
            checks.append(check)
        elif all(check.id != earlier.id for earlier in checks):
            changes = {"score": points[check.id], "max_score": totals[check.id].max_score}
            why = f"The instructor changed these points from {totals[check.id].score:g}."
            reasons = {"part": None, "caused_by": None, "arithmetic": [*check.arithmetic, why]}
            checks.append(check.model_copy(update={**changes, **reasons}))
    return checks
