"""A mark, and the facts about a class that it depends on."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from grader.batch.identity import AssignmentId
from grader.batch.overrides import LatePolicy
from grader.batch.state import Student
from grader.report.cohort import check_totals
from grader.report.models import ManualPart, Report
from grader.report.wording import check_title

Status = Literal["graded", "overridden", "needs-review", "unmarked", "grader-error", "not-graded"]


class CheckTotal(NamedTuple):
    title: str
    score: float
    max_score: float


def checks_of(report: Report | None) -> dict[str, CheckTotal]:
    """Return a report's checks by id, as grades.csv, overrides and the marking form list them."""
    totals = check_totals(report) if report else {}
    return {id_: CheckTotal(check_title(id_), *points) for id_, points in totals.items()}


@dataclass(frozen=True)
class Mark:
    status: Status
    value: float | None = None  # None while it is held
    why: str = ""  # it is held, or differs from the score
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

    @property
    def manual(self) -> dict[str, float]:
        parts = self.assignment.manual.items() if self.assignment else ()
        return {name: float(part.points) for name, part in parts if part.points}

    def total(self, stored: Report | None = None) -> float:
        if self.assignment:
            return self.assignment.points + sum(self.manual.values())
        return stored.max_score if stored else 0

    def maxima(self, report: Report | None) -> dict[str, float]:
        """Return the maximum of each check and manual part, which `points` may set."""
        checks = {id_: round(check.max_score, 2) for id_, check in checks_of(report).items()}
        return checks | self.manual

    def current(self, student: Student, stored: Report | None) -> Report | None:
        """Return `stored` if it is a grading of the present files on the present assignment."""
        if not stored or stored.status != "graded" or stored.fingerprint != student.fingerprint:
            return None
        if self.assignment and self.assignment.fingerprint != stored.fingerprint.assignment:
            return None
        return stored


def is_unreadable(report: Report) -> bool:
    """Return whether the report is a zero because no code could be read from the files."""
    codes = {finding.code for finding in report.findings}
    return report.score == 0 and not codes.isdisjoint(("missing-agent", "syntax-error"))
