"""The homework's public world and settings, as they are stored in a kit."""

import inspect
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grader.settings.formula import rates_of
from reference.loop import Conditions
from reference.mdp import World
from reference.schedules import Rates, Schedule, by_episode, tabulate

SETTINGS_FILE, WORLD_FILE = "homework.json", "world.npz"

Rate = str | float | Callable[[int], float]  # a formula, a constant, or a function as in Task 2


@dataclass(frozen=True)
class Part:
    """One algorithm. Most homeworks have only one."""

    name: str
    title: str
    class_name: str
    parameters: list[str]  # of `update`
    looks_ahead: bool
    settles: bool  # otherwise the best of several evaluations of the policy counts
    thresholds: list[float | None]  # by set
    usual_set: int  # from 1: the scored one that is quickest to play


@dataclass(frozen=True)
class Picture:
    """How people see the world. Its states and actions count from 0."""

    first: int  # the number that the handout gives state 0
    names: list[str]  # by state
    cells: list[list[int]]  # a grid's states, row by row; empty for any other world
    directions: list[str]  # a grid's, by action
    cliffs: list[int]


@dataclass(frozen=True)
class Homework:
    world: World
    picture: Picture
    parts: list[Part]
    sets: list[tuple[float, str, str]]  # gamma, alpha and epsilon
    trials: int
    longest_trial: int
    threshold: float
    has_task2: bool
    has_rates_by_episode: bool

    @classmethod
    def load(cls, folder: Path = Path(__file__).parent) -> "Homework":
        stored = json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
        with np.load(folder / WORLD_FILE) as arrays:
            stored["world"] = World(**arrays)
        stored["picture"] = Picture(**stored["picture"])
        stored["parts"] = [Part(**part) for part in stored["parts"]]
        return cls(**stored)

    def conditions(
        self, part: Part, alpha: Rate, epsilon: Rate, episodes: int, seed: int
    ) -> Conditions:
        """Return the inputs of one run as plain lists, which are faster than arrays in CPython."""
        alphas = self._rates(alpha, self.threshold, self.longest_trial, episodes)
        longest = self.longest_trial if alphas.by_episode else len(alphas.values)
        if not longest:
            raise ValueError(f"alpha(1) is below {self.threshold}, so an episode has no steps")
        epsilons = self._rates(epsilon, -math.inf, longest, episodes)
        schedule = Schedule(alphas, epsilons, episodes, longest)
        arrays = schedule.conditions(self.world, part.looks_ahead, seed)
        return Conditions._make(np.asarray(field).tolist() for field in arrays)

    def _rates(self, rate: Rate, least: float, longest: int, episodes: int) -> Rates:
        """Evaluate a formula, a constant or a function for each step or episode."""
        if not callable(rate):
            return rates_of(str(rate), least, longest, episodes)
        if self.has_rates_by_episode and [*inspect.signature(rate).parameters][:1] == ["episode"]:
            rates = by_episode(rate, episodes)
        else:
            rates = tabulate(rate, least, longest)
        return rates._replace(values=rates.values.clip(0, 1))
