"""Puts the parts of a graded submission together as its report."""

from collections.abc import Sequence
from dataclasses import replace

from grader.assignment.model import Assignment
from grader.checks.examination import Examination
from grader.checks.marks import marks_for
from grader.findings import Check, Finding
from grader.grading.fingerprint import fingerprint
from grader.grading.task_tables import task1_table, task2_table
from grader.intake.other_python import needs_other_library
from grader.intake.submission import Submission
from grader.options import Options
from grader.report.models import REVIEW_NOTE, Report


def report_on(
    submission: Submission,
    assignment: Assignment,
    exams: Sequence[Examination],
    options: Options,
    doubts: Sequence[str],
) -> Report:
    """Build the report. `doubts` are further reasons to hold the mark if it loses points."""
    parts = [marks_for(exam, assignment, submission.files) for exam in exams]
    report = _marked(
        replace(submission, doubts=(*submission.doubts, *doubts)),
        assignment,
        [check for marks in parts for check in marks.checks],
        [finding for marks in parts for finding in marks.findings],
        [reason for marks in parts for reason in marks.review_reasons],
        [note for marks in parts for note in marks.notes],
    )
    if not (loaded := [exam for exam in exams if not (exam.load_failure or exam.missing)]):
        return report
    is_full = all(exam.every_run for exam in loaded)
    was_tried = any(exam.task1 for exam in loaded)
    played = {
        "engine": "compiled" if any(exam.compiled for exam in loaded) else "interpreted",
        "plan": "full" if is_full or (options.plan == "full" and not was_tried) else "quick",
        "task1": task1_table(assignment, exams),
        "task2": task2_table(assignment, exams[0]),
    }
    return report.model_copy(update=played)


def unread_report(submission: Submission, problem: Finding, assignment: Assignment) -> Report:
    """For an upload in which there is nothing to run."""
    checks = [
        Check(id=name, part=part.name, score=0, max_score=worth, caused_by=problem.code)
        for part in assignment.parts
        for name, worth in assignment.points(part).items()
    ]
    return _marked(submission, assignment, checks, [problem], [], [])


def _marked(
    submission: Submission,
    assignment: Assignment,
    checks: list[Check],
    findings: list[Finding],
    reasons: list[str],
    notes: list[str],
) -> Report:
    if any(check.score < check.max_score for check in checks):
        crashes = (finding.message for finding in findings if finding.code != "syntax-error")
        reasons = [*submission.doubts, *filter(None, map(needs_other_library, crashes)), *reasons]
        # Another course's students were never told which packages the grader has.
        lacks_module = any("ModuleNotFoundError" in each.message for each in findings)
        if lacks_module and assignment.wanted.for_a_course:
            reasons.append("it needs a module that was neither handed in nor among `packages`.")
    reasons = list(dict.fromkeys([*submission.hold_reasons, *reasons]))
    hints = {
        code: {"hint": m.hint}
        for code, m in assignment.settings.mistakes.items()
        if m.hint is not None
    }
    notes = [*submission.notes, *(REVIEW_NOTE + reason for reason in reasons), *notes]
    return Report(
        submission=submission.name,
        title=assignment.settings.title,
        status="graded",
        score=round(sum(check.score for check in checks), 2),
        max_score=assignment.settings.points.total,
        needs_review=bool(reasons),
        review_reasons=reasons,
        sandbox=None,
        engine=None,
        plan=None,
        fingerprint=fingerprint(submission, assignment),
        checks=checks,
        findings=[
            _in_its_cell(f, submission).model_copy(update=hints.get(f.code)) for f in findings
        ],
        hides_hints=not assignment.settings.hints,
        notes=list(dict.fromkeys(notes)),
        source=submission.files,
    )


def _in_its_cell(finding: Finding, submission: Submission) -> Finding:
    """Add the cell and the line in it, if the finding's file was made from a notebook."""
    if not (found := submission.locate(finding.file or "", finding.line or 0)):
        return finding
    return finding.model_copy(update={"cell": found[1], "cell_line": found[2]})
