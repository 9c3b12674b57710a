"""A student's final mark, or why there is none. Every view, export and route asks here."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

from grader.batch import rulings
from grader.batch.overrides import LatePolicy, Override, read_overrides
from grader.batch.record import Record, Student
from grader.batch.store import Store
from grader.errors import UserError
from grader.findings import CheckId
from grader.report import wording
from grader.report.cohort import check_totals
from grader.report.models import ManualPart, Report

Status = Literal["graded", "overridden", "needs-review", "unmarked", "grader-error", "not-graded"]
UNREADABLE = ("missing-agent", "syntax-error")


@dataclass(frozen=True)
class Mark:
    status: Status
    value: float | None = None  # None while it is held back
    why: str = ""  # it is held back, or differs from the score
    late_percent: float = 0
    told: str = ""  # to the student, where it differs from the score
    outdated: bool = False  # the override was written for other files
    out_of: float = 0  # the checks' points and the manual parts'
    manual: tuple[ManualPart, ...] = ()
    checks: dict[CheckId, float] = field(default_factory=dict)  # that the instructor set
    comment: str = ""  # the instructor's, to the student

    @property
    def share(self) -> float | None:
        """From 0 to 1, for a gradebook with a maximum of its own. None while it is held back."""
        return None if self.value is None else self.value / self.out_of

    @property
    def message(self) -> str:
        """All the feedback of a student who has a mark, but no report to go with it."""
        return "\n\n".join(filter(None, [self.told, self.comment]))


class Marks:
    """The marks of one record, under its overrides.toml as that is now."""

    def __init__(
        self, store: Store, record: Record, text: str | None = None, strict: bool = True
    ) -> None:
        """`text` is tried in place of the file's. `strict` checks its names and marks too."""
        self.store, self.record = store, record
        names = {name: name for name in store.report_names()} | record.names()
        self.overrides = read_overrides(store.overrides, names, text, strict)
        manual = record.assignment.manual if record.assignment else {}
        self._manual = {name: float(part.points) for name, part in manual.items() if part.points}
        self._titles = {name: part.title for name, part in manual.items()}
        if strict and record.assignment:
            for name, own in self.overrides.students.items():
                if problem := self._problem_with(own):
                    raise UserError(f"overrides.toml gives {name!r} {problem}.")

    def final(self, student: Student, stored: Report | None) -> Mark:
        """The mark that the LMS gets. `stored` is the student's report in the folder, if any."""
        own = self.override(student)
        manual = tuple(
            ManualPart(
                name=part, title=self._titles[part], score=own.points.get(part), max_score=most
            )
            for part, most in self._manual.items()
        )
        mark = self._decide(student, stored, own)
        return replace(mark, out_of=self.points(stored), manual=manual, comment=own.comment.strip())

    def override(self, student: Student) -> Override:
        return self.overrides.students.get(student.name, Override())

    def current(self, student: Student, stored: Report | None) -> Report | None:
        """`stored`, unless it is a failure, or of earlier files or an earlier assignment."""
        if not stored or stored.status != "graded" or stored.fingerprint != student.fingerprint:
            return None
        assignment = self.record.assignment
        if assignment and assignment.fingerprint != stored.fingerprint.assignment:
            return None
        return stored

    def points(self, stored: Report | None = None) -> float:
        """What a mark is out of. Only a folder with no one assignment needs `stored`."""
        if self.record.assignment:
            return self.record.assignment.points + sum(self._manual.values())
        return stored.max_score if stored else 0

    def maxima(self, stored: Report | None) -> dict[str, float]:
        """What each part is worth that `points` may set: the report's checks, and the manual."""
        checks = check_totals(stored) if stored else {}
        return {str(id_): round(most, 2) for id_, (_, most) in checks.items()} | self._manual

    def note_rulings(self) -> None:
        """Remember what each new override was written for. Call it before any files change."""
        for student in self.record.students if self.record.assignment else []:
            own = self.override(student)
            sets_checks = bool(own.points.keys() - self._manual.keys())
            stored = self.store.report(student.name) if sets_checks else None
            rulings.note(student, own, self.points(), self.maxima(stored))

    def _problem_with(self, own: Override) -> str:
        """What is wrong with an override, whatever the student's report says."""
        if own.mark is not None and own.mark > self.points():
            return f"{own.mark:g} points, but the assignment has {self.points():g}"
        parts = [*get_args(CheckId), *self._manual]
        if unknown := [part for part in own.points if part not in parts]:
            return (
                f"points for {unknown[0]!r}, but the parts are {', '.join(parts)}. "
                "If it is new under [manual], run the batch again"
            )
        return _excess({p: n for p, n in own.points.items() if p in self._manual}, self._manual)

    def _decide(self, student: Student, stored: Report | None, own: Override) -> Mark:
        report, noted = self.current(student, stored), rulings.Rulings(student, own)
        is_set = own.mark is not None and bool(stored or student.is_absent)
        if not (is_set or report or student.is_absent):
            return _without_report(student, stored)
        total, maxima = self.points(stored), self.maxima(report)
        if doubt := noted.doubt(total, maxima):
            return Mark("needs-review", why=doubt)
        if is_set:
            told = f"Your instructor set your mark to {own.mark:g} of {total:g}."
            outdated = noted.whole_is_outdated
            return Mark("overridden", own.mark, own.reason, told=told, outdated=outdated)
        if excess := _excess(own.points, maxima):
            return Mark("needs-review", why=f"overrides.toml gives {excess}")
        if report is None and not own.points:
            return Mark("unmarked", why="nothing was handed in; give a mark")
        mark = replace(self._sum(report, own), outdated=noted.points_are_outdated)
        if own.reviewed and not noted.whole_is_outdated:
            mark = replace(mark, why=mark.why or "reviewed")
        elif report and (doubt := self._doubt(student, report)):
            if own.reviewed:
                doubt += f"; your review was of earlier files: {rulings.CONFIRM}"
            return Mark("needs-review", why=doubt)
        if self.overrides.late:
            mark = self._with_lateness(mark, student, self.overrides.late, own)
        missing = [part for part in self._manual if part not in own.points]
        if missing and mark.value is not None:
            return Mark("unmarked", why=f"{', '.join(missing)} must still be marked by hand")
        return mark

    def _sum(self, report: Report | None, own: Override) -> Mark:
        """The score, with the checks that the instructor set and the manual points so far."""
        by_hand = sum(own.points.get(part, 0) for part in self._manual)
        if report is None:
            told = f"No code was handed in. Your points are {by_hand:g} of {self.points():g}."
            return Mark("graded", round(by_hand, 4), "no code was handed in", told=told)
        totals = check_totals(report)
        checks = {id_: own.points[id_] for id_ in totals if id_ in own.points}
        change = sum(points - totals[id_][0] for id_, points in checks.items())
        value = report.score or 0
        if by_hand or change:
            value = min(max(0.0, round(value + by_hand + change, 4)), self.points(report))
        why = ", ".join(f"{id_} set to {points:g}" for id_, points in checks.items())
        told = " ".join(
            f"Your instructor set {wording.check_title(id_)} to {points:g} of {totals[id_][1]:g}."
            for id_, points in checks.items()
        )
        return Mark("graded", value, why, told=told, checks=checks)

    def _doubt(self, student: Student, report: Report) -> str:
        """Why a person should look first, if there is a reason."""
        if not student.by_hand and (doubt := student.handin.hold_reason or student.listing.doubt):
            return doubt
        if report.needs_review:
            codes = ", ".join(dict.fromkeys(finding.code for finding in report.findings))
            return f"the grader asks for a review ({codes or 'see the notes'})"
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
        if student.is_absent:
            submitted, late = None, False
        elif self.record.system is None:  # a plain folder has no times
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
        why = f"late: {cost} off"
        if mark.told:
            why, told = f"{mark.why}; {why}", f"{mark.told} {told}"
        return replace(mark, value=value, why=why, late_percent=percent, told=told)


def is_unreadable(report: Report) -> bool:
    """Whether it is a zero because no agent could be read from the files."""
    return report.score == 0 and any(finding.code in UNREADABLE for finding in report.findings)


def _excess(points: dict[str, float], maxima: dict[str, float]) -> str:
    for part, given in points.items():
        if given > (most := maxima.get(part, 0)):
            return f"{given:g} points for {part}, which has {most:g}"
    return ""


def _without_report(student: Student, stored: Report | None) -> Mark:
    kept = " The report is from an earlier grading." if stored and stored.score is not None else ""
    if student.error:
        return Mark("grader-error", why=student.error + kept)
    if student.in_latest_download and not student.by_hand:
        return Mark("not-graded", why=f"Run `qgrade batch` again.{kept}")
    return Mark("not-graded", why=f"Grade these files again.{kept}")
