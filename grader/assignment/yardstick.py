"""What the reference achieves with given Task 2 settings. Its seeds are fixed, so luck is out."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from reference.agent import TEXTBOOK, Variant, main_variants, train, with_minor_aspects
from reference.policy import Route
from reference.run import Run, Target, meets
from reference.worlds import Table, World

SEEDS = 12
QUORUM = 4  # what succeeds in 1 run of 3 does so within 10 runs 98% of the time
SEEDS_PER_VARIANT = 6


class Level(IntEnum):
    FAILED = 0
    FUNCTIONAL = 1
    OPTIMAL = 2


def level_of(route: Route, target: Target) -> Level:
    return Level(route.functional + meets(route, target))


class Choices(NamedTuple):
    """Task 2 settings, with the rates tabulated over the longest trial."""

    gamma: float
    alphas: Table
    epsilons: Table


@dataclass(frozen=True)
class Yardstick:
    world: World
    target: Target
    trials: int
    step_cap: int

    def measure(self, choices: Choices, variant: Variant = TEXTBOOK) -> tuple[Level, int | None]:
        """The level that a quorum of runs reach, and their median steps until it stays optimal."""
        runs = [self._play(choices, variant, seed) for seed in range(SEEDS)]
        median = np.median([np.inf if run.settled_at is None else run.settled_at for run in runs])
        levels = sorted(level_of(run.route(), self.target) for run in runs)
        return levels[-QUORUM], int(median) if np.isfinite(median) else None

    def every_variant_reaches(self, level: Level, choices: Choices) -> bool:
        runs = (
            self._play(choices, with_minor_aspects(variant, 2 * seed), seed)
            for seed in range(SEEDS_PER_VARIANT)
            for variant in main_variants(self.world)
        )
        return all(level_of(run.route(), self.target) >= level for run in runs)

    def _play(self, choices: Choices, variant: Variant, seed: int) -> Run:
        return train(
            self.world,
            *choices,
            seed,
            variant=variant,
            trials=self.trials,
            target=self.target,
            step_cap=self.step_cap,
            until_settled=True,
        )
