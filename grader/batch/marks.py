"""From a report and the instructor's say to the mark that leaves qgrade, or to why none does."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from grader.batch.overrides import LatePolicy, Override
from grader.batch.store import Student
from grader.errors import UserError
from grader.report.models import Report

Status = Literal["graded", "overridden", "needs-review", "grader-error", "not-graded"]


@dataclass(frozen=True)
class Mark:
    status: Status
    value: float | None = None  # None while it is held back
    why: str = ""  # it is held back, or differs from the score
    late_percent: float = 0
    told: str = ""  # to the student, where it differs from the score


def current_report(student: Student, report: Report | None) -> Report | None:
    """The last good report may be of earlier files or another assignment. It gives no mark."""
    if report and report.status == "graded" and report.fingerprint == student.fingerprint:
        return report
    return None


def decide(student: Student, stored: Report | None, own: Override) -> Mark:
    """The mark before lateness."""
    report = current_report(student, stored)
    if own.mark is not None and stored:
        if own.mark > stored.max_score:
            raise UserError(
                f"overrides.toml gives {student.handin.name!r} {own.mark:g} points, "
                f"but the assignment has {stored.max_score:g}."
            )
        told = f"Your instructor set your mark to {own.mark:g} of {stored.max_score:g}."
        return Mark("overridden", own.mark, own.reason, told=told)
    if report is None:
        kept = " The report is from an earlier grading." * bool(stored and stored.score is not None)
        if student.error:
            return Mark("grader-error", why=student.error + kept)
        return Mark("not-graded", why="Run `qgrade batch` again." + kept)
    if own.reviewed:
        return Mark("graded", report.score, "reviewed")
    if student.handin.doubt:
        return Mark("needs-review", why=student.handin.doubt)
    if report.needs_review:
        codes = ", ".join(dict.fromkeys(finding.code for finding in report.findings))
        return Mark("needs-review", why=f"the report asks for it ({codes or 'see its notes'})")
    return Mark("graded", report.score)


def with_lateness(
    mark: Mark, policy: LatePolicy, own: Override, submitted: datetime | None, late: bool | None
) -> Mark:
    """`late` is the word of an LMS that gives no time."""
    if mark.status != "graded" or not mark.value:
        return mark
    if own.days_late is not None:
        percent = policy.percent(own.days_late)
    elif submitted:
        percent = policy.percent(policy.days_late(submitted, own.deadline))
    elif late is False:
        percent = 0
    elif late and not own.deadline and policy.percent(1) == policy.max_percent:
        percent = policy.max_percent  # a flat penalty needs no time
    else:
        unknown = "the LMS calls it late but gives no time" if late else "its time is unknown"
        return Mark("needs-review", why=f"{unknown}; give days_late")
    if not percent:
        return mark
    value = round(mark.value * (100 - percent) / 100, 2)
    told = f"Your mark is {value:g}: the score of {mark.value:g}, less {percent:g}% for lateness."
    return replace(
        mark, value=value, why=f"late: {percent:g}% off", late_percent=percent, told=told
    )
