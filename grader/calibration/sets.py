"""Measures how each accepted variant of the reference does in one Task 1 set."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from grader.calibration.reference_runs import with_minor_aspects
from grader.calibration.thresholds import threshold_below
from reference.agent import new_run
from reference.algorithms import FIRST_TIE, Variant
from reference.experiment import Experiment
from reference.policy import Threshold, meets, worth
from reference.run import Run

RUNS_PER_VARIANT = 30  # docs/marks.md derives the budget for bad luck from this
STEPS_PER_VARIANT = 300_000_000  # keeps calibration to a minute or two on the hardest matrices


@dataclass(frozen=True)
class VariantResult:
    """How one variant did."""

    steps: list[int]  # of each run that succeeded
    failed: bool

    @property
    def reliable(self) -> bool:
        return len(self.steps) == RUNS_PER_VARIANT


@dataclass(frozen=True)
class SetRuns:
    """The reference's runs in one set."""

    experiment: Experiment
    variants: list[Variant]
    least: float  # the lowest useful threshold, or infinity if there is none
    pool: Executor

    def shows_promise(self) -> bool:
        """Return whether any variant's first run succeeds within its share of the steps."""
        cap = STEPS_PER_VARIANT // RUNS_PER_VARIANT

        def succeeds(variant: Variant) -> bool:
            run = self._new_run(variant, 0, self.least).until_success(cap)
            return meets(run.route(), run.threshold)

        return self.least < math.inf and any(self.pool.map(succeeds, self.variants))

    def highest_fair_threshold(self, optimum: float) -> float:
        """Return the worst result of any variant's runs minus a margin, but at least `least`."""

        def poorest_run(variant: Variant) -> float:
            poorest = optimum
            for seed in range(RUNS_PER_VARIANT):
                # A run that has matched the poorest so far has nothing more to tell.
                run = self._new_run(variant, seed, poorest).until_success()
                poorest = min(poorest, worth(run.route()))
                if poorest < self.least:
                    return -math.inf
            return poorest

        poorest = min(self.pool.map(poorest_run, self.variants))
        return max(self.least, threshold_below(poorest, optimum))

    def records(self, threshold: float) -> list[VariantResult]:
        """Run each variant 30 times, or until one of its runs misses the threshold.

        A run that breaks no tie is the same under every rule for ties, so it is played only once.
        """
        shared: dict[tuple[Variant, int], int | None] = {}

        def steps_to_succeed(variant: Variant, seed: int) -> int | None:
            key = variant._replace(ties=FIRST_TIE), seed
            if key in shared:
                return shared[key]
            run = self._new_run(variant, seed, threshold).until_success()
            steps = run.steps if meets(run.route(), run.threshold) and not run.ran_away else None
            if not run.agent.broke_tie[0]:
                shared[key] = steps
            return steps

        def record(variant: Variant) -> VariantResult:
            steps: list[int] = []
            while len(steps) < RUNS_PER_VARIANT and sum(steps) < STEPS_PER_VARIANT:
                if (taken := steps_to_succeed(variant, len(steps))) is None:
                    return VariantResult(steps, failed=True)
                steps.append(taken)
            return VariantResult(steps, failed=False)

        # In this order, variants that can share runs seldom play at the same time.
        return list(self.pool.map(record, sorted(self.variants, key=lambda each: each.ties)))

    def _new_run(self, variant: Variant, seed: int, reward: float) -> Run:
        threshold = Threshold(reward, self.experiment.gamma)
        return new_run(self.experiment, seed, with_minor_aspects(variant, seed), threshold)


def slowest(records: list[VariantResult], percentile: float) -> int:
    """Return a percentile of the steps that the slowest variant needs to succeed."""
    by_variant = (np.percentile(record.steps, percentile) for record in records if record.steps)
    return int(max(by_variant, default=0))
