"""Measures what the reference achieves with given settings. Its seeds are fixed."""

import math
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from grader.calibration.results import HiddenCalibration
from reference.agent import new_run
from reference.algorithms import (
    ALL_MOVES,
    FIRST_TIE,
    LAST_TIE,
    OTHER_MOVES,
    RANDOM_TIE,
    TEXTBOOK,
    WORSE_MOVES,
    Variant,
)
from reference.experiment import Experiment
from reference.mdp import World
from reference.optimum import near_optimal
from reference.policy import Route, Threshold, meets
from reference.run import Run

SEEDS = 12
QUORUM = 4  # what succeeds in 1 run of 3 does so within 10 runs 98% of the time
SEEDS_PER_VARIANT = 6
# How an agent explores and breaks ties decides how long it takes; the other aspects matter less.
MAIN_VARIANTS = [
    Variant(explores, ties)
    for explores in (ALL_MOVES, OTHER_MOVES, WORSE_MOVES)
    for ties in (FIRST_TIE, LAST_TIE, RANDOM_TIE)
]


def variants_for(world: World, algorithm: Algorithm) -> list[Variant]:
    """Return the variants to try.

    Where values can be negative, these include a max over the whole row, since an illegal move's 0
    then changes what is learned.
    """
    has_walls = not world.legal[~world.terminals].all()
    may_see_walls = has_walls and any(variant.whole_row_max for variant in algorithm.variants)
    if may_see_walls and (world.rewards < 0).any():
        return MAIN_VARIANTS + [variant._replace(whole_row_max=True) for variant in MAIN_VARIANTS]
    return MAIN_VARIANTS


def with_minor_aspects(variant: Variant, index: int) -> Variant:
    """Return `variant` with the aspects that matter little set from the low bits of `index`."""
    return variant._replace(
        uniform_when_untouched=bool(index & 1),
        clips_alpha=bool(index & 2),
        random_start=bool(index & 4),
    )


class Attainment(IntEnum):
    FAILED = 0
    FUNCTIONAL = 1
    OPTIMAL = 2


class Thresholds(NamedTuple):
    """The rewards that a policy needs in a hidden world, to be functional and to be optimal."""

    functional: Threshold
    optimal: Threshold

    @classmethod
    def exact(cls, optimum: float, gamma: float) -> "Thresholds":
        """Return thresholds of any path to a goal, and of 99% of the optimum."""
        return cls(Threshold(-math.inf, gamma), Threshold(near_optimal(optimum), gamma))

    @classmethod
    def of(cls, found: HiddenCalibration, gamma: float) -> "Thresholds":
        """Return the thresholds of a calibrated world."""
        exact = cls.exact(found.optimal_total_reward, gamma)
        stored = zip(exact, (found.functional_threshold, found.optimal_threshold), strict=True)
        return cls._make(
            threshold if own is None else Threshold(own, gamma) for threshold, own in stored
        )

    def attainment(self, route: Route) -> Attainment:
        """Return the highest threshold that a route meets."""
        return Attainment(sum(meets(route, threshold) for threshold in self))


@dataclass(frozen=True)
class ReferenceRuns:
    """The reference's runs of one experiment in a hidden world."""

    experiment: Experiment
    algorithm: Algorithm
    thresholds: Thresholds
    step_cap: int

    def measure(self, variant: Variant = TEXTBOOK) -> tuple[Attainment, int | None]:
        """Return what 4 of 12 runs attain, and their median steps to become optimal."""
        runs = [self.play(variant, seed) for seed in range(SEEDS)]
        steps = [math.inf if run.succeeded_at is None else run.succeeded_at for run in runs]
        median = np.median(steps)
        attainments = sorted(self.thresholds.attainment(run.route()) for run in runs)
        return attainments[-QUORUM], int(median) if np.isfinite(median) else None

    def steps_to_learn(self, variant: Variant = TEXTBOOK) -> int | None:
        """Return the median steps to become optimal, or None as soon as half of the runs fail."""
        steps: list[float] = []
        for seed in range(SEEDS):
            run = self.play(variant, seed)
            steps.append(math.inf if run.succeeded_at is None else run.succeeded_at)
            if 2 * steps.count(math.inf) >= SEEDS:
                return None
        return int(np.median(steps))

    def every_variant_reaches(self, attainment: Attainment) -> bool:
        """Return whether every run of every variant attains `attainment`."""
        runs = (
            self.play(with_minor_aspects(variant, 2 * seed), seed)
            for seed in range(SEEDS_PER_VARIANT)
            for variant in variants_for(self.experiment.world, self.algorithm)
        )
        return all(self.thresholds.attainment(run.route()) >= attainment for run in runs)

    def depends_on_luck(self, attainment: Attainment, ties: int) -> bool:
        """Return whether correct agents that break ties so reach `attainment` in only some runs."""
        variants = variants_for(self.experiment.world, self.algorithm)
        results = set()
        for seed, variant in product(range(SEEDS_PER_VARIANT), variants):
            if variant.ties == ties:
                # A random start breaks ties at random, whatever the agent's own rule.
                own = with_minor_aspects(variant, 2 * seed % (8 if ties == RANDOM_TIE else 4))
                results.add(self.thresholds.attainment(self.play(own, seed).route()) >= attainment)
            if len(results) == 2:
                return True
        return False

    def play(self, variant: Variant, seed: int) -> Run:
        """Play one run until it is optimal or reaches the step cap."""
        run = new_run(self.experiment, seed, variant, self.thresholds.optimal)
        return run.until_success(self.step_cap)
