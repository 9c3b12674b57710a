"""Computes and stores an assignment's slow results, each under a hash of its inputs.

A stored result loads without Numba, so the modules that calibrate are imported late.
"""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from grader import algorithms, presets
from grader.assignment.folder import GENERATED, locked
from grader.calibration.results import CALIBRATION_VERSION, HiddenCalibration, Task1Calibration
from grader.errors import UserError
from grader.files import write_atomically
from grader.model import Model
from grader.options import Progress
from grader.settings.environment import Environment, read_environment
from grader.settings.model import Settings
from grader.settings.worlds import Gymnasium, Scene
from reference.mdp import World

if TYPE_CHECKING:
    from grader.calibration.calibrator import Calibrator

BUILTIN = Path(presets.__file__).with_name("builtin")

Stored = TypeVar("Stored", bound=BaseModel)


class Variations(Model):
    """Arrays by world, state and action, and then by outcome where a move has several."""

    rewards: list[list[list[float | list[float]]]]
    chances: list[list[list[list[float]]]] | None = None


class Generated:
    def __init__(self, folder: Path, settings: Settings, progress: Progress) -> None:
        self.used: list[Path] = []  # the files that have been asked for so far
        self._folder, self._settings, self._progress = folder, settings, progress

    @cached_property
    def scene(self) -> Scene:
        """Return the world of the settings, before any matrix replaces its rewards."""
        wanted = self._settings.world
        if not isinstance(wanted, Gymnasium):
            return wanted.scene()
        name = f"world-{key_of(wanted.model_dump())}"
        return self._stored(name, Environment, lambda: read_environment(wanted)).scene()

    def task1(self, algorithm: str, world: World) -> Task1Calibration:
        """Return the calibration of Task 1 for an algorithm."""
        given = self._settings.model_dump()
        inputs = (given["gammas"], given["schedules"], given["runs"], given["points"]["task1"] > 0)
        key = key_of(CALIBRATION_VERSION, self._rules_of_play(algorithm), inputs, numbers_of(world))
        return self._stored(
            f"task1-{key}", Task1Calibration, lambda: self._calibrator(algorithm).public(world)
        )

    def task2(self, world: World, name: str, for_students: bool) -> HiddenCalibration:
        """Return the calibration of one hidden world. Students' copies omit the model answer."""
        algorithm = self._settings.algorithm[0]

        def calibrate() -> HiddenCalibration:
            found = self._calibrator(algorithm).hidden(world, f"the Task 2 matrix {name}")
            secrets = {"model_answer": None, "model_steps": None} if for_students else {}
            return found.model_copy(update=secrets)

        answers = map(str, self._settings.own_answers)
        rules = self._rules_of_play(algorithm)
        key = key_of(CALIBRATION_VERSION, rules, numbers_of(world), *answers)
        return self._stored(f"task2-{key}", HiddenCalibration, calibrate)

    def variations(self, seeds: list[int]) -> list[World]:
        """Return one generated variation of the world for each seed."""
        plain, algorithm = self.scene.world, self._settings.algorithm[0]

        def generate() -> Variations:
            from grader.assignment.generate import generate_world, require_learnable

            calibrator, worlds = self._calibrator(algorithm), []
            require_learnable(calibrator, plain)
            self._progress("Generating rewards", 0, len(seeds))
            with ThreadPoolExecutor(len(seeds)) as pool:
                generators = map(np.random.default_rng, seeds)
                for world in pool.map(partial(generate_world, calibrator, plain), generators):
                    worlds.append(world)
                    self._progress("Generating rewards", len(worlds), len(seeds))
            if plain.n_outcomes == 1:
                return Variations(rewards=list(map(numbers_of, worlds)))
            rewards, chances = zip(*map(numbers_of, worlds), strict=True)
            return Variations(rewards=list(rewards), chances=list(chances))

        # No version in this key: an upgrade must not swap a running assignment's worlds.
        key = key_of(self._rules_of_play(algorithm), seeds)
        stored = self._stored(f"matrices-{key}", Variations, generate)
        chances = np.array(stored.chances) if stored.chances else [plain.chances] * len(seeds)
        pairs = zip(chances, stored.rewards, strict=True)
        return [replace(plain, chances=own).with_rewards(rewards) for own, rewards in pairs]

    def _calibrator(self, algorithm: str) -> "Calibrator":
        from grader.calibration.calibrator import Calibrator

        named = algorithms.named(algorithm)
        return Calibrator(self._settings, named, self.scene.drawing, self._progress)

    def _rules_of_play(self, algorithm: str) -> list[Any]:
        """Return the settings that decide how a run goes, for use in a stored result's name."""
        settings = self._settings
        limits = [
            settings.trials,
            settings.threshold,
            settings.longest_trial,
            settings.scoring_gamma,
        ]
        own = settings.model_copy(update={"algorithm": (algorithm,)}).model_dump()
        return [own["world"], limits, *own.get("algorithm", ())]

    def _stored(self, name: str, model: type[Stored], make: Callable[[], Stored]) -> Stored:
        """Return the result stored as `name`, here or in the package. Make it if need be."""
        path = self._folder / GENERATED / f"{name}.json"
        if (shipped := BUILTIN / GENERATED / path.name).exists():
            path = shipped
        elif not path.exists():
            with locked(self._folder):
                if not path.exists():
                    write_atomically(path, make().model_dump_json() + "\n")
        self.used.append(path)
        try:
            return model.model_validate_json(path.read_bytes())
        except ValidationError:
            raise UserError(f"{path} is damaged. Delete it, and it will be made again.") from None


def numbers_of(world: World) -> list[Any]:
    """Return the rewards and probabilities that tell a world from its variations."""
    if world.n_outcomes == 1:
        return list(world.rewards[:, :, 0].tolist())
    return [world.rewards.tolist(), world.chances.tolist()]


def key_of(*inputs: Any) -> str:
    """Return a short hash of JSON values."""
    return hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()[:16]
