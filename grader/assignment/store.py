"""Loads an assignment from its folder."""

from pathlib import Path

import numpy as np

from grader.assignment.adapter import read_adapter
from grader.assignment.folder import (
    PUBLIC_FILE,
    builtin_folder,
    hidden_files,
    read_secret,
    require_own_matrices,
)
from grader.assignment.generated import BUILTIN, Generated, key_of, numbers_of
from grader.assignment.matrix_files import read_matrix
from grader.assignment.model import Assignment, HiddenWorld, Part, derive_seed
from grader.assignment.suites import read_tests
from grader.assignment.support import Support, read_support
from grader.errors import UserError
from grader.options import Progress, no_progress
from grader.settings.model import Settings
from grader.settings.reading import read_settings
from grader.settings.worlds import Grid
from reference.mdp import World

GENERATED_WORLDS = 3
LARGEST_REWARD = 1e15
PRACTICE_SECRET = b"practice"


def load_assignment(
    folder: Path | None, progress: Progress = no_progress, *, practice: bool = False
) -> Assignment:
    """Load the assignment in `folder`, or the built-in one, and calibrate it if it has changed.

    With `practice`, nothing private is read, and Task 2 gets worlds that anyone can generate.

    >>> assignment = load_assignment(None)
    >>> assignment.world.shape, assignment.total
    ((100, 4), 100.0)
    """
    folder = folder or builtin_folder()
    settings = read_settings(folder)
    secret = PRACTICE_SECRET if practice else read_secret(folder)
    if not practice:
        require_own_matrices(folder)
    generated = Generated(folder, settings, progress)
    world = public_world(folder, settings, generated)
    adapter = read_adapter(folder, settings, world) if settings.points.total else None
    support = read_support(folder, settings) if adapter or settings.tests else Support()
    tests = read_tests(folder, settings, support, practice)
    task1 = {
        name: generated.task1(name, world) for name in settings.algorithm if settings.points.task1
    }

    worlds = _hidden_worlds(folder, generated, secret, practice) if settings.points.task2 else {}
    hidden = []
    for done, (name, each) in enumerate(worlds.items()):
        progress("Calibrating Task 2", done, len(worlds))
        hidden.append(HiddenWorld(name, each, generated.task2(each, name, for_students=practice)))

    parts = tuple(
        Part(
            name=name if len(settings.algorithm) > 1 else None,
            algorithm_name=name,
            class_name=settings.class_names[index],
            task1=task1.get(name),
            hidden=tuple(hidden) if name == settings.algorithm[0] else (),
            entry=adapter.entries[index] if adapter else None,
        )
        for index, name in enumerate(settings.algorithm)
        if settings.points.total
    )
    fingerprint = key_of(
        settings.model_dump(exclude={"title", "sandbox", "manual", "covers"}),
        [numbers_of(each) for each in (world, *worlds.values())],
        derive_seed(secret, "fingerprint"),
        *([adapter.files | support.modules] if adapter else []),
        *([support.data] if support.data else []),
        *([tests.files, support.modules] if tests.files else []),
    )
    drawing = generated.scene.drawing
    return Assignment(
        folder, settings, world, drawing, parts, secret, fingerprint, adapter, support, tests
    )


def with_matrix(plain: World, path: Path) -> World:
    """Return the world with the rewards in the file `path`."""
    world = plain.with_rewards(read_matrix(path, plain.shape))
    unusable = np.argwhere(~(np.abs(world.rewards) <= LARGEST_REWARD))  # NaN too
    if len(unusable):
        state, action, _ = unusable[0]
        reward = world.rewards[state, action, 0]
        raise UserError(
            f"{path}: row {state + 1}, column {action + 1} is a legal move, so its reward must be "
            f"a number within ±{LARGEST_REWARD:g}; found "
            f"{'an empty cell or NaN' if np.isnan(reward) else reward}."
        )
    return world


def public_world(folder: Path, settings: Settings, generated: Generated) -> World:
    """Return the world of Task 1, with the instructor's, shipped or generated rewards."""
    plain = generated.scene.world
    if (folder / PUBLIC_FILE).exists():
        return with_matrix(plain, folder / PUBLIC_FILE)
    if settings.world == Grid():
        return with_matrix(plain, BUILTIN / PUBLIC_FILE)
    return generated.variations([0])[0] if isinstance(settings.world, Grid) else plain


def _hidden_worlds(
    folder: Path, generated: Generated, secret: bytes, practice: bool
) -> dict[str, World]:
    if own := [] if practice else hidden_files(folder):
        return {path.stem: with_matrix(generated.scene.world, path) for path in own}
    seeds = [derive_seed(secret, "hidden", index) for index in range(GENERATED_WORLDS)]
    stem = "practice" if practice else "hidden"
    return {f"{stem}-{n}": world for n, world in enumerate(generated.variations(seeds), 1)}
