"""Gradescope's container: where things are, and the sandbox that can be had there."""

import os
from dataclasses import replace
from pathlib import Path

from grader.assignment.folder import SECRET_FILE
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.errors import UserError
from grader.kit.wheel import PACKAGE_FOLDERS
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.escapes import gets_through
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
    """The student's memory is cut to fit, so a flood is a finding and not a killed container."""
    assignment = load_assignment(ASSIGNMENT)
    if assignment.fingerprint != os.environ["QGRADE_FINGERPRINT"]:
        raise UserError("This is not the assignment that was exported. Export it again.")
    settings = assignment.settings
    room = max(LEAST_MEMORY_MB, int(os.environ["QGRADE_MEMORY_MB"]) - GRADER_MEMORY_MB)
    limits = settings.limits.model_copy(update={"memory_mb": min(settings.limits.memory_mb, room)})
    return replace(assignment, settings=settings.model_copy(update={"limits": limits}))


def check_privacy(assignment: Assignment) -> None:
    """Without Landlock, only file modes confine the student's user, so try them before grading."""
    private = [ASSIGNMENT / SECRET_FILE, *(folder / "__init__.py" for folder in PACKAGE_FOLDERS)]
    sandbox = choose_sandbox("user", assignment.settings.limits, assignment.settings.packages)
    attempts = [(str(path), "r") for path in private]
    attempts += [(f"{folder}/qgrade-probe", "w") for folder in SHARED_FOLDERS]
    if gets_through(sandbox.start(0, "selftest"), OPEN_ANY, {"attempts": attempts}):
        raise UserError("Student code could reach files outside its folder, so none was run.")
