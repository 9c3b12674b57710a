"""Grading one submission, from its source to its report."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grader.assignment.model import Assignment
from grader.checks.failures import failure_finding
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.grading.guests import Guests
from grader.intake.submission import Submission
from grader.options import Options, Progress, no_progress
from grader.report.models import Check, Finding, Report
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.failures import MAX_TEXT, AgentFailure, SandboxError, printable
from grader.sandbox.guest import Sandbox

MOST_LOADER_NOTES = 20


def grade(
    submission: Submission,
    assignment: Assignment,
    options: Options,
    progress: Progress = no_progress,
) -> Report:
    """Any submission gets a report. Raises UserError only where no sandbox can be had."""
    settings = assignment.settings
    fields: dict[str, Any] = {
        "submission": submission.name,
        "title": settings.title,
        "status": "graded",
        "max_score": settings.points.total,
        "needs_review": False,
        "sandbox": None,
        "engine": None,
        "plan": None,
        "fingerprint": fingerprint(submission, assignment),
        "source": submission.files,
    }
    if submission.problem:
        fields |= _nothing_to_run(submission.problem, assignment)
    else:
        sandbox = _sandbox(assignment, options, progress)
        fields["sandbox"] = sandbox.name
        try:
            fields |= _run(sandbox, submission, assignment, options, progress)
        except (SandboxError, OSError, MemoryError) as error:
            reason = str(error) or type(error).__name__
            fields |= {
                "status": "grader-error",
                "error": reason,
                "score": None,
                "needs_review": True,
            }
    fields["notes"] = [*submission.notes, *fields.get("notes", [])]
    return Report(**fields)


def _sandbox(assignment: Assignment, options: Options, progress: Progress) -> Sandbox:
    settings = assignment.settings
    if settings.sandbox and options.sandbox not in (None, settings.sandbox):
        raise UserError(f"This assignment must be graded in the {settings.sandbox} sandbox.")
    name = options.sandbox or settings.sandbox
    return choose_sandbox(name, settings.limits, settings.packages, progress)


def _run(
    sandbox: Sandbox,
    submission: Submission,
    assignment: Assignment,
    options: Options,
    progress: Progress,
) -> dict[str, Any]:
    # The guests close first, which is what ends the pool's threads after Ctrl-C.
    with (
        ThreadPoolExecutor(options.runs_at_once) as pool,
        Guests(sandbox, submission, options.runs_at_once) as guests,
    ):
        # Imported only now, so that Numba loads here while the first guest boots.
        from grader.grading.examination import examine
        from grader.grading.marks import report_fields

        try:
            with guests.lease():
                said = guests.introduction.fields
        except AgentFailure as failure:
            finding = failure_finding(failure, "any", submission.files, assignment.world.shape)
            return _nothing_to_run(finding, assignment)
        exam = examine(guests, assignment, submission.files, options, pool, progress)
    skipped = said["notes"][:MOST_LOADER_NOTES] if isinstance(said.get("notes"), list) else []
    exam.notes[:0] = filter(None, (printable(note, MAX_TEXT) for note in skipped))
    return report_fields(exam, assignment, submission.files, said.get("methods"))


def _nothing_to_run(problem: Finding, assignment: Assignment) -> dict[str, Any]:
    checks = [
        Check(id=name, score=0, max_score=worth, caused_by=problem.code)
        for name, worth in assignment.settings.points.model_dump().items()
    ]
    return {"score": 0, "checks": checks, "findings": [problem]}
