"""Builds the autograder zip."""

import sys
from pathlib import Path

from grader.assignment.folder import OWN_ENTRIES
from grader.assignment.model import Assignment
from grader.errors import UserError
from grader.kit.wheel import own_wheel, zipped
from grader.sandbox.packages import requirements

SCRIPTS = ("setup.sh", "run_autograder")
SPARE_SECONDS = 30


def autograder_zip(assignment: Assignment, minutes: int, memory_mb: int) -> bytes:
    """Return the zip, for an autograder with this time limit and memory."""
    if required := assignment.settings.sandbox:
        raise UserError(
            f'The assignment sets sandbox = "{required}", which Gradescope cannot promise: there, '
            "student code runs as a separate user. Remove that setting to export it."
        )
    settings = {
        "QGRADE_PYTHON": f"{sys.version_info.major}.{sys.version_info.minor}",
        "QGRADE_SECONDS": minutes * 60 - SPARE_SECONDS,
        "QGRADE_MEMORY_MB": memory_mb,
        "QGRADE_FINGERPRINT": assignment.fingerprint,
        "QGRADE_HOME": "/opt/qgrade/home",
        "OPENBLAS_NUM_THREADS": 1,
    }
    texts = {name: Path(__file__).with_name(name).read_text(encoding="utf-8") for name in SCRIPTS}
    texts["settings.sh"] = "".join(f"export {key}={value}\n" for key, value in settings.items())
    texts["requirements.txt"] = "\n".join([*requirements(()), ""])
    files = {name: text.encode() for name, text in texts.items()} | dict([own_wheel()])
    # Not the whole folder: reports, submissions and earlier zips may lie in it.
    for entry in (assignment.folder / name for name in OWN_ENTRIES):
        for path in filter(Path.is_file, [entry, *sorted(entry.rglob("*"))]):
            inside = path.relative_to(assignment.folder)
            if "__pycache__" not in inside.parts:
                files[f"assignment/{inside.as_posix()}"] = path.read_bytes()
    return zipped(files)
