"""Grading one submission, from its source to its report."""

from concurrent.futures import ThreadPoolExecutor

from grader.assignment.model import Assignment
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.grading.pool import Guests
from grader.intake.submission import Submission
from grader.options import Options, Progress, no_progress
from grader.report.models import Report
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.failures import SandboxError
from grader.sandbox.guest import Sandbox


def grade(
    submission: Submission,
    assignment: Assignment,
    options: Options,
    progress: Progress = no_progress,
    sandbox: Sandbox | None = None,
) -> Report:
    """Grade a submission, and return its report. Raises UserError only if there is no sandbox.

    >>> from pathlib import Path
    >>> from grader.assignment.store import load_assignment
    >>> from grader.intake.read import read_submission
    >>> submission = read_submission(Path("submissions/wrong_update"))
    >>> report = grade(submission, load_assignment(None), Options("quick", "native"))
    >>> report.score < report.max_score, report.findings[0].check
    (True, 'update')
    """
    if submission.problem:
        from grader.checks.marks import unread_marks, whole_marks
        from grader.report.building import build_report

        marks = whole_marks(submission, assignment, [unread_marks(submission.problem, assignment)])
        return build_report(submission, assignment, fingerprint(submission, assignment), marks)
    reuses = sandbox is None  # `qgrade check` gives its own, to show what each part printed
    sandbox = sandbox or sandbox_for(assignment, options, progress)
    try:
        # The guests close first, which is what ends the threads after Ctrl-C.
        with (
            ThreadPoolExecutor(options.runs_at_once) as threads,
            Guests(sandbox, submission, assignment, options.runs_at_once, reuses) as guests,
        ):
            # Imported only now, so that Numba loads here while the first guest boots.
            from grader.checks.marks import Marks, marks_for, whole_marks
            from grader.grading.examiner import examine_part
            from grader.report.building import build_report

            exams = [examine_part(guests, p, options, threads, progress) for p in assignment.parts]
            parts: list[Marks] = [marks_for(exam, assignment, submission.files) for exam in exams]
            if assignment.tests.suites:
                from grader.grading.suites.marks import grade_suites

                earlier = [finding for part in parts for finding in part.findings]
                parts.append(grade_suites(guests, progress, earlier))
    except (SandboxError, OSError, MemoryError) as error:
        report = failure_report(submission, assignment, str(error) or type(error).__name__)
    else:
        marks = whole_marks(submission, assignment, parts, guests.hold_reasons())
        stamp = fingerprint(submission, assignment)
        report = build_report(submission, assignment, stamp, marks, exams, options.plan)
    return report.model_copy(update={"sandbox": sandbox.name})


def failure_report(submission: Submission, assignment: Assignment, error: str) -> Report:
    """Return the report of the grader's own failure, which gives no mark."""
    from grader.report.building import build_report

    report = build_report(submission, assignment, fingerprint(submission, assignment), None)
    return report.model_copy(update={"error": error})


def sandbox_for(assignment: Assignment, options: Options, progress: Progress) -> Sandbox:
    settings = assignment.settings
    if settings.sandbox and options.sandbox not in (None, settings.sandbox):
        raise UserError(f"This assignment must be graded in the {settings.sandbox} sandbox.")
    name = options.sandbox or settings.sandbox
    return choose_sandbox(name, settings.limits, settings.packages, progress)
