"""What run_autograder runs: grades the submission, and writes results.json if it got a mark."""

import json
import sys
import time

from grader.errors import UserError
from grader.files import write_atomically
from grader.gradescope.container import RESULTS, SUBMISSION, bundled_assignment, check_privacy
from grader.gradescope.results import results
from grader.grading.grade import grade
from grader.intake.read import read_submission
from grader.options import Options
from grader.report.student import for_student
from grader.sandbox.failures import SandboxError


def main() -> None:
    started = time.monotonic()
    try:
        assignment = bundled_assignment()
        check_privacy(assignment)
        submission = read_submission(SUBMISSION, wanted=assignment.wanted)
        report = grade(submission, assignment, Options(sandbox="user"))
    except (UserError, SandboxError) as error:
        sys.exit(f"qgrade gave no mark: {error}")
    if report.score is None:
        sys.exit(f"qgrade gave no mark: {report.error}")
    content = results(
        for_student(report), time.monotonic() - started, assignment.settings.manual_points
    )
    write_atomically(RESULTS, json.dumps(content, indent=1, allow_nan=False))


if __name__ == "__main__":
    main()
