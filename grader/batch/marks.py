"""A student's final mark, or why there is none. Every view, export and route asks here."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from grader.batch.overrides import LatePolicy, Override, read_overrides
from grader.batch.record import Record, Ruling, Student
from grader.batch.store import Store
from grader.errors import UserError
from grader.report.models import Report

Status = Literal["graded", "overridden", "needs-review", "grader-error", "not-graded"]
UNREADABLE = ("missing-agent", "syntax-error")
CONFIRM = "to confirm it, change its `reason`"


@dataclass(frozen=True)
class Mark:
    status: Status
    value: float | None = None  # None while it is held back
    why: str = ""  # it is held back, or differs from the score
    late_percent: float = 0
    told: str = ""  # to the student, where it differs from the score
    outdated: bool = False  # the override was written for other files


class Marks:
    """The marks of one record, under its overrides.toml as that is now."""

    def __init__(
        self, store: Store, record: Record, text: str | None = None, strict: bool = True
    ) -> None:
        """`text` is tried in place of the file's. `strict` checks its names and marks too."""
        self.store, self.record = store, record
        names = {name: name for name in store.report_names()} | record.names()
        self.overrides = read_overrides(store.overrides, names, text, strict)
        points = record.assignment.points if record.assignment and strict else math.inf
        for name, own in self.overrides.students.items():
            if own.mark is not None and own.mark > points:
                raise UserError(
                    f"overrides.toml gives {name!r} {own.mark:g} points, "
                    f"but the assignment has {points:g}."
                )

    def final(self, student: Student, stored: Report | None) -> Mark:
        """The mark that the LMS gets. `stored` is the student's report in the folder."""
        own = self.overrides.students.get(student.name, Override())
        ruling = (
            student.ruling if student.ruling and student.ruling.wording == own.wording else None
        )
        files = student.fingerprint
        outdated = bool(ruling and files and ruling.submission != files.submission)
        if own.mark is not None and stored:
            points = self.points(stored)
            if ruling and ruling.points != points:
                why = f"the mark was set out of {ruling.points:g}, not {points:g}; {CONFIRM}"
                return Mark("needs-review", why=why)
            told = f"Your instructor set your mark to {own.mark:g} of {points:g}."
            return Mark("overridden", own.mark, own.reason, told=told, outdated=outdated)
        report = self.current(student, stored)
        if report is None:
            return _without_report(student, stored)
        if own.reviewed and not outdated:
            mark = Mark("graded", report.score, "reviewed")
        elif doubt := self._doubt(student, report):
            if own.reviewed:
                doubt += f"; your review was of earlier files: {CONFIRM}"
            return Mark("needs-review", why=doubt)
        else:
            mark = Mark("graded", report.score)
        late = self.overrides.late
        return self._with_lateness(mark, student, late, own) if late else mark

    def current(self, student: Student, stored: Report | None) -> Report | None:
        """`stored`, unless it is a failure, or of earlier files or an earlier assignment."""
        if not stored or stored.status != "graded" or stored.fingerprint != student.fingerprint:
            return None
        assignment = self.record.assignment
        if assignment and assignment.fingerprint != stored.fingerprint.assignment:
            return None
        return stored

    def points(self, stored: Report) -> float:
        return self.record.assignment.points if self.record.assignment else stored.max_score

    def note_rulings(self) -> None:
        """Remember what each new override was written for. Call it before any files change."""
        for student in self.record.students:
            own = self.overrides.students.get(student.name, Override())
            if own.mark is None and not own.reviewed:
                student.ruling = None
            elif student.ruling and student.ruling.wording == own.wording:
                continue
            elif student.fingerprint and self.record.assignment:
                student.ruling = Ruling(
                    wording=own.wording,
                    submission=student.fingerprint.submission,
                    points=self.record.assignment.points,
                )

    def _doubt(self, student: Student, report: Report) -> str:
        """Why a person should look first, if there is a reason."""
        if not student.by_hand and (doubt := student.handin.doubt or student.listing.doubt):
            return doubt
        if report.needs_review:
            codes = ", ".join(dict.fromkeys(finding.code for finding in report.findings))
            return f"the report asks for it ({codes or 'see its notes'})"
        if is_unreadable(report) and self._most_are_unreadable:
            return "most of the class's work could not be read; is it the right download?"
        return ""

    @cached_property
    def _most_are_unreadable(self) -> bool:
        reports = (self.current(s, self.store.report(s.name)) for s in self.record.students)
        verdicts = [is_unreadable(report) for report in reports if report]
        return len(verdicts) > 1 and verdicts.count(True) > len(verdicts) / 2

    def _with_lateness(
        self, mark: Mark, student: Student, policy: LatePolicy, own: Override
    ) -> Mark:
        if not mark.value:
            return mark
        submitted, late = student.handin.submitted or student.listing.submitted, student.handin.late
        if self.record.system is None:  # a plain folder has no times
            late = False
        elif student.by_hand:  # the LMS's time is that of other files
            submitted, late = None, None
        if own.days_late is not None:
            percent = policy.percent(own.days_late)
        elif submitted:
            days = policy.days_late(submitted, own.deadline)
            if student.listing.extension and not own.deadline:
                days = min(days, policy.days_late(submitted, student.listing.extension))
            percent = policy.percent(days)
        elif late is False:
            percent = 0
        elif late and not own.deadline and policy.percent(1) == policy.max_percent:
            percent = policy.max_percent  # a flat penalty needs no time
        else:
            unknown = "the LMS calls it late but gives no time" if late else "its time is unknown"
            return Mark("needs-review", why=f"{unknown}; give days_late")
        if not percent:
            return mark
        value, cost = round(mark.value * (100 - percent) / 100, 2), f"{percent:g}%"
        told = f"Your mark is {value:g}: the score of {mark.value:g}, less {cost} for lateness."
        return replace(mark, value=value, why=f"late: {cost} off", late_percent=percent, told=told)


def is_unreadable(report: Report) -> bool:
    """Whether it is a zero because no agent could be read from the files."""
    return report.score == 0 and any(finding.code in UNREADABLE for finding in report.findings)


def _without_report(student: Student, stored: Report | None) -> Mark:
    kept = " The report is from an earlier grading." if stored and stored.score is not None else ""
    if student.error:
        return Mark("grader-error", why=student.error + kept)
    if student.in_latest_download and not student.by_hand:
        return Mark("not-graded", why=f"Run `qgrade batch` again.{kept}")
    return Mark("not-graded", why=f"Grade these files again.{kept}")
