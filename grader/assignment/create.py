"""Creates an assignment's folder, or brings one up to date."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from grader.assignment.folder import (
    GENERATED,
    HIDDEN_FOLDER,
    MATRIX_LIST,
    OWN_ENTRIES,
    PUBLIC_FILE,
    SECRET_FILE,
    copy_entries,
    make_private,
    require_own_matrices,
)
from grader.assignment.generated import Generated
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment, with_matrix
from grader.errors import UserError
from grader.files import require_writable, write_atomically
from grader.options import Progress, no_progress
from grader.presets.starting import course_folder, starting_settings
from grader.settings.reading import SETTINGS_FILE, read_settings
from grader.settings.writing import matrix_text, settings_text
from reference.mdp import World

PRIVATE = f"{SECRET_FILE} {HIDDEN_FOLDER}/ {GENERATED}/ .lock"


def create_assignment(
    folder: Path,
    world: str | None = None,
    algorithms: Sequence[str] = (),
    task1: Path | None = None,
    task2: Sequence[Path] = (),
    progress: Progress = no_progress,
    course: str | None = None,
    try_out: Callable[[Assignment], None] | None = None,
) -> Assignment:
    """Create or update an assignment, and return it.

    Nothing in `folder` changes until the result calibrates and passes `try_out`.
    """
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the assignment.")
    require_writable(folder)
    exists = (folder / SETTINGS_FILE).exists()
    if exists and (world or algorithms or course):
        raise UserError(
            f"{folder / SETTINGS_FILE} exists. Change [world] or algorithm there, without "
            "--world, --algorithm or --course."
        )
    if course and (world or algorithms):
        raise UserError("--course brings its own world and algorithms. Change them afterwards.")
    preset = course_folder(course) if course else None
    if exists or preset:
        settings = read_settings(preset or folder)
    else:
        settings = starting_settings(world or "10x10", algorithms, bool(task2))
    if exists and not (task1 or task2):
        require_own_matrices(folder)

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for source in filter(None, [preset, folder]):
            copy_entries(source, draft, OWN_ENTRIES)
        if not (exists or preset):
            write_atomically(draft / SETTINGS_FILE, settings_text(settings))
        plain = Generated(draft, settings, progress).scene.world
        for name, text in _given_matrices(folder, plain, task1, task2).items():
            write_atomically(draft / name, text)
        require_own_matrices(draft, known_as=folder)
        make_private(draft, "")
        try:
            assignment = load_assignment(draft, progress)
        except UserError as error:
            raise UserError(str(error).replace(str(draft), str(folder))) from None
        if try_out:
            try_out(assignment)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in sorted(draft.rglob("[!.]*")):
            kept = folder / path.relative_to(draft)
            if path.is_file() and (path.name == MATRIX_LIST or not kept.exists()):
                write_atomically(kept, path.read_bytes())
    make_private(folder, PRIVATE)
    return load_assignment(folder)


def _given_matrices(
    folder: Path, plain: World, task1: Path | None, task2: Sequence[Path]
) -> dict[Path, str]:
    """Return the instructor's matrices as CSV, by their path in the assignment's folder."""
    given = [(Path(PUBLIC_FILE), task1)] if task1 else []
    given += [(Path(HIDDEN_FOLDER, f"{path.stem.lstrip('.~')}.csv"), path) for path in task2]
    texts: dict[Path, str] = {}
    for name, source in given:
        if name in texts:
            raise UserError(f"Two --task2 files are called {name.stem}. Rename one.")
        texts[name], kept = matrix_text(with_matrix(plain, source)), folder / name
        if kept.exists() and texts[name] != matrix_text(with_matrix(plain, kept)):
            raise UserError(f"{kept} holds another matrix. Remove it to replace it.")
    return texts
