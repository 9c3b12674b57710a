"""Making an assignment's folder, or bringing one up to date."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from grader.assignment.model import Assignment
from grader.assignment.settings import SETTINGS_FILE, Settings, read_settings
from grader.assignment.store import (
    GENERATED,
    HIDDEN_FOLDER,
    PUBLIC_FILE,
    SECRET_FILE,
    load_assignment,
    make_private,
    read_world,
)
from grader.assignment.world_settings import MOST_ROWS, Grid
from grader.assignment.writing import matrix_text, settings_text
from grader.errors import UserError
from grader.files import require_writable, write_atomically
from grader.options import Progress

PRIVATE = f"{SECRET_FILE} {HIDDEN_FOLDER}/ {GENERATED}/ .lock"
SMALL_WORLD = {"gammas": [0.9, 1.0], "schedules": ["0.3", "100/(100+k)"], "longest_trial": 500}
LARGE_GRID_SCHEDULES = ["1/k", "100/(100+k)", "exp(-0.001*k)"]


def create_assignment(
    folder: Path, world: str | None, task1: Path | None, task2: Sequence[Path], progress: Progress
) -> Assignment:
    """Nothing in `folder` changes until the result is known to calibrate, and nothing is lost."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the assignment.")
    require_writable(folder)
    exists = (folder / SETTINGS_FILE).exists()
    if exists and world:
        raise UserError(f"{folder / SETTINGS_FILE} exists. Change [world] there, without --world.")
    settings = read_settings(folder) if exists else _starting_settings(world or "10x10")

    files = {} if exists else {Path(SETTINGS_FILE): settings_text(settings)}
    given = [(Path(PUBLIC_FILE), task1)] if task1 else []
    given += [(Path(HIDDEN_FOLDER, f"{path.stem.lstrip('.~')}.csv"), path) for path in task2]
    for target, source in given:
        if target in files:
            raise UserError(f"Two --task2 files are called {target.stem}. Rename one.")
        files[target] = matrix_text(read_world(source, settings).rewards)
        if (folder / target).exists() and files[target] != matrix_text(
            read_world(folder / target, settings).rewards
        ):
            raise UserError(f"{folder / target} holds another matrix. Remove it to replace it.")

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        for name in (SETTINGS_FILE, PUBLIC_FILE, SECRET_FILE, HIDDEN_FOLDER, GENERATED):
            if (folder / name).exists():
                (shutil.copytree if (folder / name).is_dir() else shutil.copy)(
                    folder / name, draft / name
                )
        for target, text in files.items():
            write_atomically(draft / target, text)
        make_private(draft, "")
        load_assignment(draft, progress)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in sorted(draft.rglob("[!.]*")):
            if path.is_file() and not (kept := folder / path.relative_to(draft)).exists():
                write_atomically(kept, path.read_bytes())
    make_private(folder, PRIVATE)
    return load_assignment(folder)


def _starting_settings(world: str) -> Settings:
    match world.lower():
        case "cheese":
            return Settings.model_validate(
                {"title": "Cheese", "world": {"kind": "map"}} | SMALL_WORLD
            )
        case "graph":
            return Settings.model_validate(
                {"title": "Graph", "world": {"kind": "graph"}} | SMALL_WORLD
            )
    try:
        rows, columns = map(int, re.split("[xX]", world))
        grid = Grid(rows=rows, columns=columns)
    except (ValueError, ValidationError):
        raise UserError(
            f"--world is cheese, graph or a size from 2x2 to {MOST_ROWS}x{MOST_ROWS}."
        ) from None
    larger = {"schedules": LARGE_GRID_SCHEDULES} if rows * columns > 100 else {}
    title = f"Q-learning on a {rows}x{columns} grid"
    return Settings.model_validate({"title": title, "world": grid, **larger})
