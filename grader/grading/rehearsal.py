"""Tests an assignment before any student meets it."""

from dataclasses import replace
from pathlib import Path

from grader.assignment.model import Assignment
from grader.errors import UserError
from grader.grading.grade import grade, sandbox_for
from grader.grading.pool import GuestPool, Guests
from grader.intake.read import read_submission
from grader.intake.submission import Submission
from grader.options import Options, Progress, SandboxName
from grader.sandbox.failures import AgentFailure, SandboxError


def rehearse(
    assignment: Assignment, solution: Path | None, sandbox: SandboxName | None, progress: Progress
) -> None:
    """Raise UserError if the adapter does not load, or the instructor's answer loses points."""
    options = Options("quick", sandbox)
    if assignment.adapter:
        _load_the_adapter(assignment, options, progress)
    if solution is None:
        if assignment.tests.suites:
            _run_the_tests(assignment, options, progress)
        return
    report = grade(
        read_submission(solution, wanted=assignment.wanted), assignment, options, progress
    )
    if report.error:
        raise UserError(f"{solution} could not be graded. {report.error}")
    if report.score != round(report.max_score, 2):
        explained = [*report.findings, *report.hidden_findings]
        findings = "".join(f"\n  {finding.message}" for finding in explained)
        raise UserError(
            f"{solution} earns {report.score:g} of {report.max_score:g}, so either it or the "
            f"assignment is at fault.{findings}"
        )


def _run_the_tests(assignment: Assignment, options: Options, progress: Progress) -> None:
    """Run the tests on an empty file. They will fail, but one that is broken is found now."""
    blank = Submission("blank", {"blank.py": ""}, "blank.py")
    if error := grade(blank, replace(assignment, parts=()), options, progress).error:
        raise UserError(error)


def _load_the_adapter(assignment: Assignment, options: Options, progress: Progress) -> None:
    """Load the adapter around a file in which each of the student's names is an empty class."""
    sandbox = sandbox_for(assignment, options, progress)
    names = [name for part in assignment.parts for name in part.student_names]
    source = "".join(f"class {name}: ...\n" for name in names)
    blank = Submission("blank", {"blank.py": source}, "blank.py")
    try:
        with (
            Guests(sandbox, blank, assignment, 1) as guests,
            GuestPool(guests, assignment.parts[0]).lease(),
        ):
            pass
    except (AgentFailure, SandboxError) as failure:
        raise UserError(f"The adapter does not load: {failure}") from None
