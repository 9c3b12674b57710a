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
    """Any submission gets a report. Raises UserError only where no sandbox can be had."""
    if submission.problem:
        from grader.grading.reporting import unread_report

        return unread_report(submission, submission.problem, assignment)
    reuses = sandbox is None  # `qgrade check` gives its own, to show what each part printed
    sandbox = sandbox or sandbox_for(assignment, options, progress)
    try:
        # The guests close first, which is what ends the threads after Ctrl-C.
        with (
            ThreadPoolExecutor(options.runs_at_once) as threads,
            Guests(sandbox, submission, assignment, options.runs_at_once, reuses) as guests,
        ):
            # Imported only now, so that Numba loads here while the first guest boots.
            from grader.grading.examiner import examine_part
            from grader.grading.reporting import report_on

            exams = [examine_part(guests, p, options, threads, progress) for p in assignment.parts]
    except (SandboxError, OSError, MemoryError) as error:
        report = failure_report(submission, assignment, str(error) or type(error).__name__)
    else:
        report = report_on(submission, assignment, exams, options, guests.doubts())
    return report.model_copy(update={"sandbox": sandbox.name})


def failure_report(submission: Submission, assignment: Assignment, error: str) -> Report:
    """For the grader's own failure, which gives no mark."""
    return Report(
        submission=submission.name,
        title=assignment.settings.title,
        status="grader-error",
        error=error,
        score=None,
        max_score=assignment.settings.points.total,
        needs_review=True,
        sandbox=None,
        engine=None,
        plan=None,
        fingerprint=fingerprint(submission, assignment),
        notes=list(submission.notes),
        source=submission.files,
    )


def sandbox_for(assignment: Assignment, options: Options, progress: Progress) -> Sandbox:
    settings = assignment.settings
    if settings.sandbox and options.sandbox not in (None, settings.sandbox):
        raise UserError(f"This assignment must be graded in the {settings.sandbox} sandbox.")
    name = options.sandbox or settings.sandbox
    return choose_sandbox(name, settings.limits, settings.packages, progress)
