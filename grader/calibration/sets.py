"""Measures how each accepted variant of the reference does in one Task 1 set."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from grader.calibration.reference_runs import with_minor_aspects
from grader.calibration.thresholds import threshold_below
from reference.agent import new_run
from reference.algorithms import Variant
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
    pool: Executor

    def shows_promise(self, least: float) -> bool:
        """Return whether any variant's first run succeeds within its share of the steps."""
        cap = STEPS_PER_VARIANT // RUNS_PER_VARIANT

        def succeeds(variant: Variant) -> bool:
            run = self._new_run(variant, 0, least).until_success(cap)
            return meets(run.route(), run.threshold)

        return any(self.pool.map(succeeds, self.variants))

    def highest_fair_threshold(self, least: float, optimum: float) -> float:
        """Return the worst result of any variant's runs minus a margin, but at least `least`."""

        def poorest_run(variant: Variant) -> float:
            poorest = optimum
            for seed in range(RUNS_PER_VARIANT):
                # A run that has matched the poorest so far has nothing more to tell.
                run = self._new_run(variant, seed, poorest).until_success()
                poorest = min(poorest, worth(run.route()))
                if poorest < least:
                    return -math.inf
            return poorest

        return max(least, threshold_below(min(self.pool.map(poorest_run, self.variants)), optimum))

    def records(self, least: float) -> list[VariantResult]:
        """Run each variant 30 times, or until one of its runs misses the threshold `least`."""

        def record(variant: Variant) -> VariantResult:
            steps: list[int] = []
            while len(steps) < RUNS_PER_VARIANT and sum(steps) < STEPS_PER_VARIANT:
                run = self._new_run(variant, len(steps), least).until_success()
                if not meets(run.route(), run.threshold) or run.ran_away:
                    return VariantResult(steps, failed=True)
                steps.append(run.steps)
            return VariantResult(steps, failed=False)

        return list(self.pool.map(record, self.variants))

    def _new_run(self, variant: Variant, seed: int, least: float) -> Run:
        threshold = Threshold(least, self.experiment.gamma)
        return new_run(self.experiment, seed, with_minor_aspects(variant, seed), threshold)


def slowest(records: list[VariantResult], percentile: float) -> int:
    """Return a percentile of the steps that the slowest variant needs to succeed."""
    by_variant = (np.percentile(record.steps, percentile) for record in records if record.steps)
    return int(max(by_variant, default=0))
