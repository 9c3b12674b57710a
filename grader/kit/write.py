"""Writes the student's kit. Its files are made from public values, never copied."""

import tempfile
from importlib import resources
from pathlib import Path

import jinja2

from grader.assignment.model import Assignment
from grader.assignment.settings import SETTINGS_FILE
from grader.assignment.store import PUBLIC_FILE, keep_task1_calibration, load_assignment
from grader.assignment.writing import matrix_text, settings_text
from grader.errors import UserError
from grader.files import require_writable
from grader.options import Progress


def write_kit(assignment: Assignment, folder: Path, progress: Progress) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists. Remove it, or give another --out.")
    require_writable(folder.parent)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        kit = Path(scratch, "kit")
        kit.mkdir()
        # A student needs no particular sandbox, and the instructor's comments are private.
        settings = assignment.settings.model_copy(update={"sandbox": None})
        for name, text in {
            "HANDOUT.md": _handout(assignment),
            "agent.py": _resource("agent.py.txt"),
            SETTINGS_FILE: settings_text(settings),
            PUBLIC_FILE: matrix_text(assignment.world.rewards),
        }.items():
            (kit / name).write_text(text, encoding="utf-8")
        keep_task1_calibration(assignment, kit)
        load_assignment(kit, progress, practice=True)  # so that no student waits for calibration
        (kit / ".lock").unlink(missing_ok=True)
        for path in kit.rglob("*.json"):
            path.chmod(0o644)
        kit.replace(folder)


def _handout(assignment: Assignment) -> str:
    template: jinja2.Template = jinja2.Template(
        _resource("handout.md.jinja"), trim_blocks=True, keep_trailing_newline=True
    )
    settings = assignment.settings
    return template.render(
        settings=settings,
        world=settings.world,
        drawing=settings.world.drawing(),
        sets=assignment.task1.sets,
    )


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
