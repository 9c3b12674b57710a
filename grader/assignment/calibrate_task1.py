"""Which Task 1 sets can be scored fairly, found by playing every accepted variant."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from grader.assignment.calibration import SetCalibration, Task1Calibration
from grader.assignment.settings import Settings
from grader.errors import UserError
from grader.options import Progress
from grader.report import wording
from grader.report.models import ReferenceResult
from grader.report.wording import counted_from_one
from reference.agent import Variant, main_variants, train, with_minor_aspects
from reference.optimum import optimal_route
from reference.policy import Route
from reference.worlds import World

RUNS_PER_VARIANT = 30
STEPS_PER_VARIANT = 300_000_000  # keeps calibration to a minute or two on the hardest matrices
CAP_OVER_SLOWEST = 3
SMALLEST_CAP = 300_000


@dataclass(frozen=True)
class _Record:
    """How one variant fared in one set."""

    steps: list[int]  # of each run that succeeded
    failed: bool

    @property
    def reliable(self) -> bool:
        return len(self.steps) == RUNS_PER_VARIANT


def solvable_route(world: World, gamma: float, name: str) -> Route:
    """The optimal route, or a refusal if even that does not reach a goal."""
    if np.isinf(world.moves_to_goal()[world.start]):
        raise UserError("No correct agent can pass: no path leads from the start to a goal.")
    route = optimal_route(world, gamma)
    if not route.functional:
        states = wording.route(counted_from_one(route.loop or route.path))
        raise UserError(
            f"No correct agent can pass on {name}: at gamma {gamma:g} even the exact optimum never "
            f"reaches a goal ({states}). Raise the goal's reward, or change `gammas`."
        )
    return route


def calibrate_task1(settings: Settings, world: World, progress: Progress) -> Task1Calibration:
    optimum = solvable_route(world, settings.scoring_gamma, "the Task 1 matrix")
    pairs = [(gamma, schedule) for gamma in settings.gammas for schedule in settings.schedules]
    tried = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, (gamma, schedule) in enumerate(pairs):
            progress("Calibrating Task 1", done, len(pairs))
            tried.append(_try_set(settings, world, gamma, schedule, pool))

    fair = [bool(records) and not any(record.failed for record in records) for _, records in tried]
    passable = [any(record.reliable for record in records) for _, records in tried]
    # Where no set suits every variant, those that suit some are scored, and failure is excused.
    scored = [a and b for a, b in zip(fair, passable, strict=True)]
    scored = scored if any(scored) else passable
    if not any(scored) and settings.points.task1:
        raise UserError(
            "No correct agent can be sure to pass Task 1: in no set does the reference reach a "
            f"goal in {RUNS_PER_VARIANT} runs of {RUNS_PER_VARIANT}. Add a schedule that decays "
            'more slowly, such as "exp(-0.001*k)", or raise `trials`.'
        )
    return Task1Calibration(
        optimal_total_reward=optimum.total_reward or 0.0,
        optimal_path=counted_from_one(optimum.path),
        sets=[
            found.model_copy(update={"scored": is_scored})
            for (found, _), is_scored in zip(tried, scored, strict=True)
        ],
    )


def _try_set(
    settings: Settings, world: World, gamma: float, schedule: str, pool: ThreadPoolExecutor
) -> tuple[SetCalibration, list[_Record]]:
    rates, trials = settings.rates(schedule), settings.trials

    def record(variant: Variant) -> _Record:
        steps: list[int] = []
        while len(steps) < RUNS_PER_VARIANT and sum(steps) < STEPS_PER_VARIANT:
            seed = len(steps)
            aspects = with_minor_aspects(variant, seed)
            run = train(
                world, gamma, rates, rates, seed, variant=aspects, trials=trials, until_settled=True
            )
            if not run.succeeded or run.ran_away:
                return _Record(steps, failed=True)
            steps.append(run.steps)
        return _Record(steps, failed=False)

    runs = list(
        pool.map(
            lambda seed: train(world, gamma, rates, rates, seed, trials=trials),
            range(settings.runs),
        )
    )
    optimum_loops = not optimal_route(world, gamma).functional
    records = [] if optimum_loops else list(pool.map(record, main_variants(world)))

    def slowest(percentile: float) -> int:
        by_variant = (np.percentile(r.steps, percentile) for r in records if r.steps)
        return int(max(by_variant, default=0))

    found = SetCalibration(
        gamma=gamma,
        schedule=schedule,
        longest_trial=len(rates),
        optimum_loops=optimum_loops,
        reference=ReferenceResult(
            runs=len(runs),
            goal_reached=sum(run.goal_reached for run in runs),
            functional=sum(run.succeeded for run in runs),
            mean_steps_per_trial=round(sum(run.steps for run in runs) / len(runs) / trials, 1),
        ),
        scored=False,
        step_cap=max(SMALLEST_CAP, CAP_OVER_SLOWEST * slowest(100)),
        step_cap_after_a_mistake=max(SMALLEST_CAP, slowest(90)),
        favours_variants=not all(record.reliable for record in records),
    )
    return found, records
