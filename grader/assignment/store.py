"""An assignment's folder, and loading it.

    assignment.toml   the settings
    task1.csv         the public matrix; without it, the world's own or a generated one
    hidden/           the instructor's Task 2 matrices; without it, three generated ones
    secret            seeds every run and every generated matrix
    generated/        calibrations and generated matrices, each named after its inputs

A stored calibration loads without Numba, so the modules that calibrate are imported late.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from grader.assignment.calibration import (
    CALIBRATION_VERSION,
    Matrices,
    MatrixCalibration,
    Task1Calibration,
)
from grader.assignment.matrix_files import read_matrix
from grader.assignment.model import Assignment, HiddenMatrix, derive_seed
from grader.assignment.settings import SETTINGS_FILE, Settings, read_settings
from grader.assignment.world_settings import Grid
from grader.errors import UserError
from grader.files import write_atomically
from grader.options import Progress, no_progress
from reference.worlds import World

BUILTIN = Path(__file__).with_name("builtin")
PUBLIC_FILE, HIDDEN_FOLDER, SECRET_FILE, GENERATED = "task1.csv", "hidden", "secret", "generated"
GENERATED_MATRICES = 3
MOST_HIDDEN_MATRICES = 20
LARGEST_REWARD = 1e15
PRACTICE_SECRET = b"practice"

Stored = TypeVar("Stored", bound=BaseModel)


def load_assignment(
    folder: Path | None, progress: Progress = no_progress, *, practice: bool = False
) -> Assignment:
    """The assignment in `folder`, or the built-in one, calibrated if its inputs have changed.

    With `practice`, nothing private is read: Task 2 gets practice matrices that anyone can make.
    """
    folder = folder or _builtin_folder()
    settings = read_settings(folder)
    secret = PRACTICE_SECRET if practice else _read_secret(folder)
    world = public_world(folder, settings, progress)
    task1 = _task1_calibration(folder, settings, world, progress)

    own = [] if practice else hidden_files(folder)
    worlds = {path.stem: read_world(path, settings) for path in own}
    if not worlds:
        seeds = [derive_seed(secret, "hidden", index) for index in range(GENERATED_MATRICES)]
        for index, generated in enumerate(_generated(folder, settings, seeds, progress), 1):
            worlds[f"{'practice' if practice else 'hidden'}-{index}"] = generated
    hidden = []
    for done, (name, matrix) in enumerate(worlds.items()):
        progress("Calibrating Task 2", done, len(worlds))
        hidden.append(
            HiddenMatrix(name, matrix, _task2_calibration(folder, settings, matrix, name))
        )

    fingerprint = _key(
        settings.model_dump(exclude={"title", "sandbox"}),
        [matrix.rewards.tolist() for matrix in (world, *worlds.values())],
        derive_seed(secret, "fingerprint"),
    )
    return Assignment(folder, settings, world, task1, tuple(hidden), secret, fingerprint)


def read_world(path: Path, settings: Settings) -> World:
    """The assignment's world with the rewards in `path`."""
    plain = settings.world.build()
    world = plain.with_rewards(read_matrix(path, plain.shape))
    for state, action in np.argwhere(~(np.abs(world.rewards) <= LARGEST_REWARD))[:1]:
        raise UserError(
            f"{path}: row {state + 1}, column {action + 1} is a legal move, so its reward must be "
            f"a number within ±{LARGEST_REWARD:g}; found {world.rewards[state, action]}."
        )
    return world


def public_world(folder: Path, settings: Settings, progress: Progress) -> World:
    if (folder / PUBLIC_FILE).exists():
        return read_world(folder / PUBLIC_FILE, settings)
    if not isinstance(settings.world, Grid):
        return settings.world.build()
    if settings.world == Grid():
        return read_world(BUILTIN / PUBLIC_FILE, settings)
    return _generated(folder, settings, [0], progress)[0]


def hidden_files(folder: Path) -> list[Path]:
    files = sorted((folder / HIDDEN_FOLDER).glob("[!.~]*"))
    if len(files) > MOST_HIDDEN_MATRICES or len({path.stem for path in files}) < len(files):
        raise UserError(
            f"{folder / HIDDEN_FOLDER} may hold up to {MOST_HIDDEN_MATRICES} matrices, with names "
            "that differ in more than their ending."
        )
    return files


def make_private(folder: Path, ignored: str) -> None:
    """Make `folder` its owner's alone, with a secret, and keep `ignored` out of git."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock(folder):
        if not (folder / SECRET_FILE).exists():
            write_atomically(folder / SECRET_FILE, secrets.token_hex(32) + "\n")
        ignore = folder / ".gitignore"
        lines = ignore.read_text(encoding="utf-8").splitlines() if ignore.exists() else []
        write_atomically(ignore, "\n".join(dict.fromkeys(lines + ignored.split())) + "\n")


def _builtin_folder() -> Path:
    import platformdirs

    folder = Path(os.environ.get("QGRADE_HOME") or platformdirs.user_data_dir("qgrade")) / "builtin"
    if not (folder / SETTINGS_FILE).exists():
        make_private(folder, "*")
        write_atomically(folder / SETTINGS_FILE, "version = 1\n")
    return folder


def _read_secret(folder: Path) -> bytes:
    path = folder / SECRET_FILE
    if not path.is_file() or not (secret := path.read_bytes().strip()):
        raise UserError(
            f"{path} is missing or empty. Restore it, since marks depend on it, or remove it and "
            f"make a new one with `qgrade init {folder}`. A student's kit has none: use "
            "`qgrade check` there."
        )
    return secret


def _task1_calibration(
    folder: Path, settings: Settings, world: World, progress: Progress
) -> Task1Calibration:
    def calibrate() -> Task1Calibration:
        from grader.assignment.calibrate_task1 import calibrate_task1

        return calibrate_task1(settings, world, progress)

    return _stored(folder, _task1_name(settings, world), Task1Calibration, calibrate)


def keep_task1_calibration(assignment: Assignment, folder: Path) -> None:
    """Spare another folder with the same public half from calibrating it again."""
    name = _task1_name(assignment.settings, assignment.world)
    _stored(folder, name, Task1Calibration, lambda: assignment.task1)


def _task1_name(settings: Settings, world: World) -> str:
    inputs = (settings.gammas, settings.schedules, settings.runs, settings.points.task1 > 0)
    key = _key(CALIBRATION_VERSION, _rules_of_play(settings), inputs, world.rewards.tolist())
    return f"task1-{key}"


def _task2_calibration(
    folder: Path, settings: Settings, world: World, name: str
) -> MatrixCalibration:
    def calibrate() -> MatrixCalibration:
        from grader.assignment.calibrate_task2 import calibrate_matrix

        return calibrate_matrix(settings, world, f"the Task 2 matrix {name}")

    key = _key(CALIBRATION_VERSION, _rules_of_play(settings), world.rewards.tolist())
    return _stored(folder, f"task2-{key}", MatrixCalibration, calibrate)


def _generated(
    folder: Path, settings: Settings, seeds: list[int], progress: Progress
) -> list[World]:
    def generate() -> Matrices:
        from grader.assignment.calibrate_task2 import generate_matrices

        return generate_matrices(settings, seeds, progress)

    # No version in this key: an upgrade must not swap a running assignment's matrices.
    key = _key(_rules_of_play(settings), seeds)
    matrices = _stored(folder, f"matrices-{key}", Matrices, generate)
    return [settings.world.build().with_rewards(rewards) for rewards in matrices.rewards]


def _rules_of_play(settings: Settings) -> list[Any]:
    limits = [settings.trials, settings.threshold, settings.longest_trial, settings.scoring_gamma]
    return [settings.world.model_dump(), limits]


def _key(*inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]


def _lock(folder: Path) -> AbstractContextManager[Any]:
    from filelock import FileLock

    return FileLock(folder / ".lock")


def _stored(folder: Path, name: str, model: type[Stored], make: Callable[[], Stored]) -> Stored:
    """What is stored as `name` here or in the package, made first if it is in neither."""
    path = folder / GENERATED / f"{name}.json"
    if (shipped := BUILTIN / GENERATED / path.name).exists():
        path = shipped
    elif not path.exists():
        with _lock(folder):
            if not path.exists():
                write_atomically(path, make().model_dump_json() + "\n")
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged. Delete it, and it will be made again.") from None
