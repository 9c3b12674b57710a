"""Writes the student's kit. It holds only what follows from the settings and the public matrix."""

import json
import re
import tempfile
from pathlib import Path

from grader.assignment.folder import (
    ADAPTER_FILE,
    GENERATED,
    PUBLIC_FILE,
    SUPPORT_FOLDER,
    TESTS_FOLDER,
)
from grader.assignment.generated import BUILTIN, Generated
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.calibration.results import Task1Calibration
from grader.errors import UserError
from grader.files import require_writable
from grader.kit.documents import documents, has_matrix
from grader.kit.train_files import train_files
from grader.kit.wheel import own_wheel
from grader.options import Progress
from grader.settings.reading import SETTINGS_FILE
from grader.settings.writing import matrix_text, settings_text

SETTINGS_HEADING = "# For `qgrade check`. The grader has its own copy, so leave this as it is.\n"


def write_kit(assignment: Assignment, folder: Path, progress: Progress) -> None:
    """Write the kit into a new folder, or leave nothing if that fails."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists. Remove it, or give another --out.")
    require_writable(folder.parent)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        kit = Path(scratch, "kit")
        kit.mkdir()
        for name, content in _files(assignment).items():
            (kit / name).parent.mkdir(parents=True, exist_ok=True)
            (kit / name).write_bytes(content)
        (kit / GENERATED).mkdir()
        for path in _public_results(assignment, progress):
            (kit / GENERATED / path.name).write_text(_without_answers(path), "utf-8")
        load_assignment(kit, progress, practice=True)  # so that no student waits for calibration
        (kit / ".lock").unlink(missing_ok=True)
        for path in kit.rglob("*.json"):
            path.chmod(0o644)
        kit.replace(folder)


def _files(assignment: Assignment) -> dict[str, bytes]:
    """Return the kit's files by path, except for the generated ones."""
    # A student needs no particular sandbox, and the instructor's comments are private.
    given = assignment.settings
    costs = {code: each.model_copy(update={"hint": None}) for code, each in given.mistakes.items()}
    public = {"sandbox": None, "mistakes": given.mistakes if given.hints else costs}
    settings = settings_text(given.model_copy(update=public))
    wheel_name, wheel = own_wheel(for_students=True)  # they check with the code that grades
    texts = documents(assignment, wheel_name)
    texts[SETTINGS_FILE] = SETTINGS_HEADING + re.sub(r"(?m)^#.*\n", "", settings)
    if has_matrix(assignment):
        texts[PUBLIC_FILE] = matrix_text(assignment.world)
    code = _course_files(assignment)
    code |= {} if assignment.has_own_starter else train_files(assignment)
    return {name: text.encode() for name, text in texts.items()} | code | {wheel_name: wheel}


def _course_files(assignment: Assignment) -> dict[str, bytes]:
    """Return the public tests, and the files that students' code can read in the sandbox."""
    files = {f"{SUPPORT_FOLDER}/{path}": data for path, data in assignment.support.files.items()}
    for path, data in assignment.tests.public_files.items():
        files[f"{TESTS_FOLDER}/{path}"] = data
    if assignment.adapter:
        files[ADAPTER_FILE] = (assignment.folder / ADAPTER_FILE).read_bytes()
    return files


def _public_results(assignment: Assignment, progress: Progress) -> list[Path]:
    """Return the stored results that follow from the public world and are not shipped."""
    generated = Generated(assignment.folder, assignment.settings, progress)
    generated.scene  # noqa: B018  (a Gymnasium world's table)
    for part in assignment.parts:
        if part.task1:
            generated.task1(part.algorithm_name, assignment.world)
    return [path for path in generated.used if BUILTIN not in path.parents]


def _without_answers(path: Path) -> str:
    """Return a stored result without the optimum and the reference's Task 1 table.

    A written report often asks for those, and no mark depends on them.
    """
    text = path.read_text("utf-8")
    if not path.name.startswith("task1-"):
        return text
    stored = Task1Calibration.model_validate_json(text).model_dump()
    for each in stored["sets"]:
        each["optimal_total_reward"] = None
        each["reference"] |= {"goal_reached": 0, "functional": 0}
    return json.dumps(stored | {"optimal_total_reward": 0, "optimal_path": []})
