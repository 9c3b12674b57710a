"""Writes the student's kit. It holds only what follows from the settings and the public matrix."""

import re
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import jinja2

from grader.assignment.folder import GENERATED, PUBLIC_FILE
from grader.assignment.generated import BUILTIN, Generated
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.assignment.summary import EXCUSED, excuse_for
from grader.errors import UserError
from grader.files import require_writable
from grader.kit.trainer import trainer_files
from grader.kit.wheel import own_wheel
from grader.options import Progress
from grader.settings.model import title_of
from grader.settings.reading import SETTINGS_FILE
from grader.settings.writing import matrix_text, settings_text

SETTINGS_HEADING = "# For `qgrade check`. The grader has its own copy, so leave this as it is.\n"


def write_kit(assignment: Assignment, folder: Path, progress: Progress) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists. Remove it, or give another --out.")
    require_writable(folder.parent)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        kit = Path(scratch, "kit")
        kit.mkdir()
        wheel_name, wheel = own_wheel()  # so that students check with the qgrade that grades
        files = {name: text.encode() for name, text in _texts(assignment, wheel_name).items()}
        for name, content in (files | trainer_files(assignment) | {wheel_name: wheel}).items():
            (kit / name).parent.mkdir(exist_ok=True)
            (kit / name).write_bytes(content)
        (kit / GENERATED).mkdir()
        for path in _public_results(assignment, progress):
            shutil.copy(path, kit / GENERATED)
        load_assignment(kit, progress, practice=True)  # so that no student waits for calibration
        (kit / ".lock").unlink(missing_ok=True)
        for path in kit.rglob("*.json"):
            path.chmod(0o644)
        kit.replace(folder)


def _texts(assignment: Assignment, wheel_name: str) -> dict[str, str]:
    # A student needs no particular sandbox, and the instructor's comments are private.
    settings, world = assignment.settings.model_copy(update={"sandbox": None}), assignment.world
    # Otherwise the settings give the rewards, which in a random world no matrix could.
    has_matrix = settings.world.kind == "grid" or (assignment.folder / PUBLIC_FILE).exists()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("grader.kit", "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["excuse_for"] = excuse_for
    templates.globals.update(
        settings=settings,
        subject=title_of(settings.algorithm),
        parts=assignment.parts,
        drawing=assignment.drawing,
        shape=world.shape,
        has_matrix=has_matrix,
        has_illegal_moves=not world.legal[~world.terminals].all(),
        symbols=re.findall(r"\w+", " ".join(map(str, settings.schedules)).lower()),
        wheel=wheel_name,
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        numpy=".".join(version("numpy").split(".")[:2]),
        EXCUSED=EXCUSED,
    )
    return {
        "HANDOUT.md": templates.get_template("handout.md.jinja").render(),
        "agent.py": templates.get_template("agent.py.jinja").render(),
        SETTINGS_FILE: SETTINGS_HEADING + re.sub(r"(?m)^#.*\n", "", settings_text(settings)),
        **({PUBLIC_FILE: matrix_text(world)} if has_matrix else {}),
    }


def _public_results(assignment: Assignment, progress: Progress) -> list[Path]:
    """The stored files that follow from the public world alone, and that qgrade does not ship."""
    generated = Generated(assignment.folder, assignment.settings, progress)
    generated.scene  # noqa: B018  (a Gymnasium world's table)
    for part in assignment.parts:
        if part.task1:
            generated.task1(part.algorithm_name, assignment.world)
    return [path for path in generated.used if BUILTIN not in path.parents]
