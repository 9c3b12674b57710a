"""Grades the submission in Gradescope's container, and writes results.json if it got a mark."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

from grader.assignment.folder import SECRET_FILE
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.errors import UserError
from grader.files import write_atomically
from grader.gradescope.results import results
from grader.grading.grade import grade
from grader.intake.read import read_submission
from grader.kit.wheel import PACKAGE_FOLDERS
from grader.options import Options
from grader.report.models import for_student
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.doctor import gets_through
from grader.sandbox.failures import SandboxError
from grader.sandbox.limits import LEAST_MEMORY_MB

ROOT = Path("/autograder")
ASSIGNMENT = ROOT / "source" / "assignment"
SUBMISSION = ROOT / "submission"
RESULTS = ROOT / "results" / "results.json"
GRADER_MEMORY_MB = 256
SHARED_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/run/lock")
OPEN_ANY = """
for path, mode in attempts:
    try:
        open(path, mode).close()
        break
    except OSError:
        pass
else:
    raise PermissionError
"""


def bundled_assignment() -> Assignment:
    """Load the assignment, with the student's memory limit cut to fit the container.

    Code that uses too much memory then gets a finding, and the container is not killed.
    """
    assignment = load_assignment(ASSIGNMENT)
    if assignment.fingerprint != os.environ["QGRADE_FINGERPRINT"]:
        raise UserError("This is not the assignment that was exported. Export it again.")
    settings = assignment.settings
    room = max(LEAST_MEMORY_MB, int(os.environ["QGRADE_MEMORY_MB"]) - GRADER_MEMORY_MB)
    limits = settings.limits.model_copy(update={"memory_mb": min(settings.limits.memory_mb, room)})
    return replace(assignment, settings=settings.model_copy(update={"limits": limits}))


def check_privacy(assignment: Assignment) -> None:
    """Raise UserError if student code could reach files outside its working folder.

    Without Landlock, only file modes confine the student's user, so they are tested each time.
    """
    private = [ASSIGNMENT / SECRET_FILE, *(folder / "__init__.py" for folder in PACKAGE_FOLDERS)]
    sandbox = choose_sandbox("user", assignment.settings.limits, assignment.settings.packages)
    attempts = [(str(path), "r") for path in private]
    attempts += [(f"{folder}/qgrade-probe", "w") for folder in SHARED_FOLDERS]
    if gets_through(sandbox.start(0, "selftest"), OPEN_ANY, {"attempts": attempts}):
        raise UserError("Student code could reach files outside its folder, so none was run.")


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
