"""The one function that gives a student's mark, or the reason why it is held."""

from dataclasses import replace

from grader.batch.marks import ClassFacts, Mark
from grader.batch.overrides import LatePolicy, Override
from grader.batch.state import Student
from grader.report.cohort import check_totals
from grader.report.models import ManualPart, Report

CONFIRM = "set it anew, or confirm it with a new `reason`"
LOST = "the class record was lost; grade the class again, with its --assignment and gradebook"


def final_mark(student: Student, stored: Report | None, own: Override, facts: ClassFacts) -> Mark:
    """Return the mark that the LMS gets. `stored` is the student's report in the folder."""
    parts = facts.assignment.manual if facts.assignment else {}
    manual = tuple(
        ManualPart(name=name, title=parts[name].title, score=own.points.get(name), max_score=most)
        for name, most in facts.manual.items()
    )
    mark = _decide(student, stored, own, facts)
    return replace(mark, out_of=facts.total(stored), manual=manual, comment=own.comment.strip())


def _decide(student: Student, stored: Report | None, own: Override, facts: ClassFacts) -> Mark:
    report, total = facts.current(student, stored), facts.total(stored)
    if student.is_lost:
        return Mark("needs-review", why=LOST)
    if student.name in facts.removed:
        return Mark("needs-review", why="values have vanished from overrides.toml")
    if own.mark is not None and (stored or student.is_absent):
        if reason := _why_stale(student, "mark", "whole", total):
            return Mark("needs-review", why=f"the mark {reason}; {CONFIRM}", needs_confirming=True)
        explanation = f"Your instructor set your mark to {own.mark:g} of {total:g}."
        return Mark("overridden", own.mark, own.reason, explanation)
    if not (report or student.is_absent):
        return _without_report(student, stored)
    maxima = facts.maxima(report)
    for part, given in own.points.items():
        about, most = "written" if part in facts.manual else "code", maxima.get(part, 0)
        if reason := _why_stale(student, f"points.{part}", about, most):
            why = f"{facts.title(part)} {reason}; {CONFIRM}"
            return Mark("needs-review", why=why, needs_confirming=True)
        if given > most:
            excess = f"overrides.toml gives {given:g} points for {part}, which has {most:g}"
            return Mark("needs-review", why=excess)
    if report is None and not own.points:
        return Mark("unmarked", why="nothing was handed in; give a mark")
    mark = _sum(student, report, own, facts)
    if own.reviewed and not _why_stale(student, "reviewed", "code", None):
        mark = replace(mark, why=mark.why or "reviewed")
    elif report and (reason := _hold_reason(student, report, facts)):
        reason += f"; your review was of earlier files: {CONFIRM}" if own.reviewed else ""
        return Mark("needs-review", why=reason, needs_confirming=own.reviewed)
    if facts.late and mark.value:
        mark = _with_penalty(mark, _late_percent(student, own, facts.late, facts.has_times))
    missing = [facts.title(part) for part in facts.manual if part not in own.points]
    if missing and mark.value is not None:
        return Mark("unmarked", why=f"{', '.join(missing)} must still be marked by hand")
    return mark


def _why_stale(student: Student, key: str, about: str, out_of: float | None) -> str:
    """Say why a value of the override no longer fits. `about` names a field of `Hashes`."""
    if (basis := student.entry.bases.get(key)) is None:
        return ""
    if basis.work is None:
        return "was set before the class record was lost"
    if getattr(basis.work, about) != getattr(student.work, about):
        if not basis.work.whole:
            return "was set before anything was handed in"
        what = {"whole": "files", "code": "code", "written": "written work"}[about]
        return f"was set before the {what} changed"
    return "" if basis.out_of == out_of else f"was set out of {basis.out_of:g}, not {out_of:g}"


def _sum(student: Student, report: Report | None, own: Override, facts: ClassFacts) -> Mark:
    """Add the manual points so far to the score, with the checks that the instructor set."""
    manual, total = sum(own.points.get(part, 0) for part in facts.manual), facts.total(report)
    if report is None:
        explanation = f"No code was handed in. Your points are {manual:g} of {total:g}."
        return Mark("graded", round(manual, 4), "no code was handed in", explanation)
    totals = check_totals(report)
    checks = {id_: own.points[id_] for id_ in totals if id_ in own.points}
    change = sum(points - totals[id_].score for id_, points in checks.items())
    value = report.score or 0
    if manual or change:
        value = min(max(0.0, round(value + manual + change, 4)), total)
    why = ", ".join(f"{id_} set to {points:g}" for id_, points in checks.items())
    explanation = " ".join(
        f"Your instructor set {totals[id_].title} to {points:g} of {totals[id_].max_score:g}."
        for id_, points in checks.items()
    )
    bases = (basis for key, basis in student.entry.bases.items() if key.startswith("points."))
    outdated = any(basis.work and basis.work.code != student.work.code for basis in bases)
    return Mark("graded", value, why, explanation, outdated=outdated, checks=checks)


def _hold_reason(student: Student, report: Report, facts: ClassFacts) -> str:
    """Say why a person should look at the work first, if there is a reason."""
    from_lms = student.handin.hold_reason or student.listing.hold_reason
    if from_lms and not student.by_hand:
        return from_lms
    if report.needs_review:
        reasons = "; ".join(reason.rstrip(".") for reason in report.review_reasons)
        return f"the grader asks for a review: {reasons or 'see the notes'}"
    if facts.most_are_unreadable and report.is_unreadable:
        return "most of the class's work could not be read; is it the right download?"
    return ""


def _late_percent(
    student: Student, own: Override, policy: LatePolicy, has_times: bool
) -> float | str:
    """Return the penalty, or the reason why it is not known."""
    if own.days_late is not None:
        return policy.percent(own.days_late)
    if student.is_absent or not has_times:
        return 0
    if student.by_hand:  # the LMS's time is that of other files
        return "its time is unknown"
    attempt = student.code_attempt or student.handin
    if submitted := attempt.submitted or student.listing.submitted:
        days = policy.days_late(submitted, own.deadline)
        if student.listing.extension and not own.deadline:
            days = min(days, policy.days_late(submitted, student.listing.extension))
        return policy.percent(days)
    if not attempt.late:
        return "its time is unknown" if attempt.late is None else 0
    if not own.deadline and policy.percent(1) == policy.max_percent:
        return policy.max_percent  # a flat penalty needs no time
    return "the LMS calls it late but gives no time"


def _with_penalty(mark: Mark, percent: float | str) -> Mark:
    if isinstance(percent, str):
        return Mark("needs-review", why=f"{percent}; give days_late")
    if not (percent and mark.value):
        return mark
    value, why = round(mark.value * (100 - percent) / 100, 2), f"late: {percent:g}% off"
    text = f"Your mark is {value:g}: the score of {mark.value:g}, less {percent:g}% for lateness."
    if mark.explanation:
        why, text = f"{mark.why}; {why}", f"{mark.explanation} {text}"
    return replace(mark, value=value, why=why, late_percent=percent, explanation=text)


def _without_report(student: Student, stored: Report | None) -> Mark:
    kept = " The report is from an earlier grading." if stored and stored.score is not None else ""
    if student.error:
        return Mark("grader-error", why=student.error + kept)
    advice = "Grade these files again." if student.files is None else "Run `qgrade batch` again."
    return Mark("not-graded", why=advice + kept)
